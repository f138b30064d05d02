import re
import shutil
import socket
import tomllib
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from typer.testing import CliRunner

from nhg_core import __version__
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import DEFAULT_BACKBONE
from nhg_core.models.entailment import DEFAULT_ENTAILMENT
from pipelines import doctor
from pipelines.cli.main import app
from pipelines.cluster import diagnosis


def call(*arguments):
    result = CliRunner().invoke(app, arguments)
    assert isinstance(result.exception, InputError | None), result.exception
    return result.exit_code, result.stdout


@pytest.fixture
def no_networks(monkeypatch):
    monkeypatch.setattr(doctor, "_networks", lambda *_: [])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def test_the_version_is_printed():
    assert call("--version") == (0, f"nhg {__version__}\n")


def test_a_sound_machine_passes_offline_and_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    status, said = call("doctor")
    assert status == 0, said
    [names] = re.findall("ok +networks +forward and backward: (.*)", said)
    assert {"small", "paper", "abs", "ssnt", "asc-fsc", "a T5 backbone"} <= {*names.split(", ")}
    assert list(tmp_path.iterdir()) == []


def test_a_broken_backward_pass_fails_with_its_cause(monkeypatch):
    def broken(*_):
        raise RuntimeError("Failed to find\nC compiler")

    monkeypatch.setattr(torch.Tensor, "backward", broken)
    status, said = call("doctor", "--device=cpu")
    assert status == 1
    assert re.search(r"FAILED networks .*small.*\(Failed to find C compiler\): install", said)


@pytest.mark.usefixtures("no_networks")
def test_missing_extras_and_gpus_are_notes_unless_a_gpu_is_asked_for(monkeypatch):
    monkeypatch.setattr(doctor, "find_spec", lambda _: None)
    status, said = call("doctor")
    assert status == 0
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"].keys() - {"dev"}
    assert set(re.findall("note +extras .*`(.*)`", said)) == extras
    status, said = call("doctor", "--device=cuda")
    assert status == 1
    assert re.search("FAILED gpu .*finds no GPU", said)


@pytest.mark.usefixtures("no_networks")
def test_an_unwritable_or_full_disk_fails_with_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "file" / "cache"))
    usage = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    status, said = call("doctor")
    assert status == 1
    assert re.search("FAILED cache +cannot write .*NHG_CACHE_DIR", said)
    assert re.search("FAILED temporary +only 0.1 GB .*TMPDIR", said)


@pytest.mark.usefixtures("no_networks")
def test_each_default_model_is_said_to_be_cached_or_not_and_none_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / f"models--{DEFAULT_BACKBONE.replace('/', '--')}"
    (snapshot := repository / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(snapshot.name)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (snapshot / name).touch()
    status, said = call("doctor")
    assert status == 0
    assert re.search(f"ok +models +{DEFAULT_BACKBONE} is cached", said)
    assert re.search(f"note +models +{DEFAULT_ENTAILMENT} is not cached", said)
    assert re.search("note +models +google/flan-t5-large is not cached", said)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(snapshot / "config.json" / "hub"))
    status, said = call("doctor")
    assert status == 1
    assert re.search("FAILED models +cannot write .*HF_HOME", said)


@pytest.mark.usefixtures("no_networks")
def test_a_containers_small_memory_is_a_note(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "small").write_text("500000000\n")
    monkeypatch.setattr(doctor, "_MEMORY_LIMITS", [tmp_path / "none", tmp_path / "small"])
    status, said = call("doctor")
    assert status == 0
    assert re.search("note +memory +0.5 GB.*--preset small", said)


@pytest.mark.usefixtures("no_networks")
def test_a_servers_failed_check_fails_the_command(monkeypatch):
    def check_server(*given):
        return [("version", True, "2.17"), ("token", False, repr(given))]

    monkeypatch.setattr(diagnosis, "check_server", check_server)
    status, said = call("doctor", "--host=here", "--token=t", "--namespace=news")
    assert status == 1
    assert re.search(r"ok +version +2.17\nFAILED token +\('here', 't', None, 'news'\)", said)
