"""Servers that misbehave. tests/pipelines/test_mlflow.py has the real one."""

import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

import pytest

from nhg_core import console
from nhg_core.tracking import mlflow_run
from nhg_core.tracking.mlflow_run import TrackedRun, start_tracking

RUN = TrackedRun("key", {"seed": 1}, {})


@pytest.fixture
def warning_from(monkeypatch):
    monkeypatch.setattr(console, "_masks", {})

    def start(uri, **variables):
        with (
            patch.dict(os.environ, MLFLOW_TRACKING_URI=uri, **variables),
            patch.object(mlflow_run.log, "warning") as warn,
        ):
            start_tracking(RUN)
        [(form, *values)] = (call.args for call in warn.call_args_list)
        return form % tuple(values)

    return start


def test_a_server_that_hangs_is_given_up(warning_from, monkeypatch):
    monkeypatch.setattr(mlflow_run, "_SECONDS_TO_ANSWER", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer" in warning_from(f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_a_database_that_is_slow_to_open_is_not_given_up(warning_from, monkeypatch):
    monkeypatch.setattr(mlflow_run, "_SECONDS_TO_ANSWER", 0)
    monkeypatch.setattr(mlflow_run, "_fault_of", lambda _: time.sleep(0.1) or "it is locked")
    assert "it is locked" in warning_from("sqlite:///mlflow.db")


def test_a_refusal_that_quotes_the_token_does_not_show_it(warning_from, monkeypatch):
    monkeypatch.setattr(mlflow_run, "_SECONDS_TO_ANSWER", 120)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401, explain=f"unknown: {self.headers['Authorization']}")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Handler.error_message_format = "%(explain)s"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        uri = f"http://127.0.0.1:{server.server_port}"
        warning = warning_from(uri, MLFLOW_TRACKING_TOKEN="opensesame")
        server.shutdown()
    assert "unknown: Bearer ***" in warning


def test_without_a_server_mlflow_is_not_imported():
    script = (
        "import sys; from nhg_core.tracking.mlflow_run import *\n"
        "start_tracking(TrackedRun('', {}, {})); assert 'mlflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
