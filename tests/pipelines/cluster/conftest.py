"""Runs `nhg` in this process against the loopback server."""

import signal
import sys
from dataclasses import dataclass

import pytest

from nhg_core import console
from nhg_core.logs import log
from pipelines import headline_pipeline
from pipelines.cli.main import main
from tests.pipelines.cluster import releases
from tests.pipelines.cluster.kubeflow_server import Kubeflow


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def error(self):
        """The one line of a command that failed before it had any result."""
        assert (self.code, self.out) == (1, "")
        [line] = self.err.splitlines()
        assert line.startswith("error: ")
        return line


@pytest.fixture(scope="session")
def _protos():
    """Before any request, which a first download could make time out."""
    releases.load_all()


@pytest.fixture
def kubeflow(_protos):
    server = Kubeflow()
    yield server
    server.close()
    assert server.faults == []


@pytest.fixture
def cli(kubeflow, capsys, monkeypatch):
    """`--host` is the server's, unless a test gives its own."""
    monkeypatch.delenv("NHG_TOKEN", raising=False)
    monkeypatch.setenv("GOMP_SPINCOUNT", "2000")  # main() changes these for the whole process
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for attribute in ("handlers", "level", "propagate"):
        monkeypatch.setattr(log, attribute, getattr(log, attribute))
    for attribute in ("_masks", "_url_parts"):
        monkeypatch.setattr(console, attribute, {})
    monkeypatch.setattr(headline_pipeline, "compile_pipeline", _compile_once)

    def call(*arguments):
        host = () if "--host" in arguments else ("--host", kubeflow.url)
        monkeypatch.setattr(sys, "argv", ["nhg", *arguments, *host])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return call


_compile = headline_pipeline.compile_pipeline
_compiled = {}


def _compile_once(file, settings, *others):
    """Compiling takes most of a command's time, and most tests ask for the same pipeline."""
    key = (settings.model_dump_json(), *others)
    if key not in _compiled:
        _compile(file, settings, *others)
        _compiled[key] = file.read_bytes()
    file.write_bytes(_compiled[key])
