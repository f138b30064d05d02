"""Stopping a server's process while its threads are stuck."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from nhg_core.serving.config import ServeConfig
from tests.nhg_core.serving.running import (
    ARTICLE,
    HEADLINE,
    PATIENCE,
    POST,
    STORED,
    client_of,
    connect,
    metric,
    wait_until,
)

# `nhg serve` with short limits, a registry that hangs once it is followed, and an endless search.
STUCK_SERVER = """
import threading
from nhg_core.serving import config
class Quick(config.ServeConfig):
    stale_seconds: float = 0.1
    finish_seconds: float = 3
    exit_seconds: float = 0.1
config.ServeConfig = Quick

from nhg_core.generation.predictor import Predictor
from nhg_core.serving import model_provider
write, forever = Predictor.generate, threading.Event().wait
def held(it, articles, options):
    return forever() if "hold" in articles else write(it, articles, options)
Predictor.generate = held
model_provider._read_live = lambda *_: forever()

from pipelines.cli.main import main
main()
"""

STOPPING = """
import os, re, signal, tempfile, threading
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.shutdown import stopping_in_time
def stuck():
    with tempfile.TemporaryDirectory(dir="."):
        print(flush=True)
        {work}
signal.signal(signal.SIGTERM, signal.default_int_handler)
with stopping_in_time(ServeConfig({limits})):
    threading.Thread(target=stuck).start()
    threading.Event().wait()
"""


@contextmanager
def program(*arguments, **options):
    with subprocess.Popen(
        [sys.executable, "-P", "-c", *arguments], text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_stages_of_a_stop_fit_into_the_time_that_kubernetes_gives():
    config = ServeConfig()
    assert config.finish_seconds + config.exit_seconds < config.kill_seconds < 30


def test_a_thread_that_hangs_delays_no_exit_and_leaves_nothing_behind(tmp_path):
    code = STOPPING.format(work="threading.Event().wait()", limits="exit_seconds=0.1")
    with program(code, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.readline()
        [watchdog] = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert not list(tmp_path.iterdir())

    def has_ended():
        try:
            return watchdog.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)


def test_a_thread_that_never_lets_python_handle_the_signal_is_killed(tmp_path):
    code = STOPPING.format(work="re.match('(a+)+b', 'a' * 99)", limits="kill_seconds=0.1")
    with program(code, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGKILL


@pytest.mark.slow
def test_sigterm_ends_a_stuck_server_and_every_accepted_request_gets_an_answer():
    def begin(article):
        body, raw = json.dumps({"articles": [article]}).encode(), connect(client)
        raw.sendall(f"{POST}Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b" 100 " in raw.recv(4096)
        return raw, body

    def reply(raw):
        with raw, raw.makefile("rb") as stream:
            return stream.read().decode()

    arguments = ("serve", "--registry", STORED / "registry-1", "--port", "0", "--poll-seconds", "1")
    with program(STUCK_SERVER, *arguments, stderr=subprocess.PIPE) as process:
        with client_of(process.stderr.readline().split()[-1]) as client:
            wait_until(lambda: metric(client, "nhg_model_stale"))
            headers_only = connect(client)
            headers_only.sendall(POST.encode())
            (half_sent, _), (answered, body), (endless, hold) = map(begin, ("", ARTICLE, "hold"))
        process.terminate()
        assert reply(headers_only) == ""
        answered.sendall(body)
        assert HEADLINE in reply(answered)
        endless.sendall(hold)
        assert reply(endless).startswith("HTTP/1.1 503")
        assert reply(half_sent).startswith("HTTP/1.1 503")
        assert process.wait(PATIENCE) == 0
        assert "Traceback" not in process.stderr.read()
