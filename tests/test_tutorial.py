"""Runs the commands of docs/tutorial.md, and checks the output that the page shows after each."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)
PORT = "8000"


def shows(expected, output):
    """Whether the output is the expected text, in which `...` stands for anything."""
    pattern = ".*".join(map(re.escape, expected.strip().split("...")))
    return re.fullmatch(pattern, output.strip(), re.DOTALL) is not None


@contextmanager
def serving(command, log):
    """Runs the server's command on a free port of loopback, yields that port, and sends Ctrl-C."""
    with log.open("w") as file:
        on_any_port = command.replace(f"--port {PORT}", "--port 0")
        server = subprocess.Popen(["sh", "-c", f"exec {on_any_port}"], stderr=file)
    try:
        deadline = time.monotonic() + 200
        while not (address := re.search(r"http://127\.0\.0\.1:(\d+)\s", log.read_text())):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield address[1]
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == 0, log.read_text()
    finally:
        server.kill()
        server.wait()


def test_every_command_of_the_tutorial_is_followed_by_its_output():
    assert len(STEPS) == PAGE.count("```sh") > 0


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorials_commands_print_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NHG_SERVE_TOKEN", raising=False)
    log, port = tmp_path / "server.log", None
    with ExitStack() as stack:
        for command, expected in STEPS:
            if command.startswith("nhg serve"):
                port = stack.enter_context(serving(command, log))
                output = log.read_text().replace(f":{port}", f":{PORT}")
            else:
                assert port or f":{PORT}" not in command, "no server of ours is listening yet"
                result = subprocess.run(
                    ["sh", "-ec", command.replace(f":{PORT}", f":{port}")],
                    capture_output=True,
                    encoding="utf-8",
                    timeout=500,
                )
                assert result.returncode == 0, f"{command}\n{result.stderr}"
                output = result.stdout
            assert shows(expected, output), f"{command}\n{output}"
    assert "Venn sells mill" in (tmp_path / "runs/first/report.html").read_text(encoding="utf-8")
