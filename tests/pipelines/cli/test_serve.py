"""`nhg serve`, as a process."""

import json
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from benchmarks.serving import server_process
from nhg_core.errors import InputError
from nhg_core.registry import promotion
from nhg_core.registry.store import Registry
from pipelines.cli.main import app
from tests.nhg_core.serving.running import (
    ARTICLE,
    ARTICLES,
    HEADLINE,
    MODEL,
    STORED,
    ask,
    client_of,
    metric,
    wait_until,
)


def run(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False).stdout


def test_sixteen_clients_get_generates_headlines_through_a_promotion_and_a_rollback(tmp_path):
    registry = Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))
    expected = {}
    for number, version in registry.history().versions.items():
        arguments = ("--model", registry.model_url(version), "--max-bytes", 15)
        expected[number] = run("generate", *arguments, stdin="\n".join(ARTICLES)).splitlines()
    assert expected[1] != expected[2]
    seen, stopped = [[] for _ in ARTICLES], threading.Event()

    def keep_asking(row):
        while not stopped.is_set():
            response = ask(client, ARTICLES[row], max_bytes=15)
            assert response.status_code == 200
            version = response.json()["version"]
            assert response.json()["headlines"] == [expected[version][row]]
            if seen[row][-1:] != [version]:
                seen[row].append(version)

    def all_have_seen(*versions):
        return any(item.done() for item in clients) or all(item == list(versions) for item in seen)

    with (
        server_process("--registry", registry.url, "--poll-seconds", "1") as (_, url),
        client_of(url) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        clients = [pool.submit(keep_asking, row) for row in range(16)]
        try:
            wait_until(lambda: all_have_seen(1))
            promotion.promote(registry, 2)
            wait_until(lambda: all_have_seen(1, 2))
            promotion.roll_back(registry)
            wait_until(lambda: all_have_seen(1, 2, 1))
        finally:
            stopped.set()
        for each in clients:
            each.result()
        assert url.startswith("http://127.0.0.1:")
        assert metric(client, "nhg_batch_articles_sum") > metric(client, "nhg_batch_articles_count")


@pytest.mark.slow
def test_a_server_under_a_prefix_waits_for_a_registry_that_does_not_exist_yet(tmp_path):
    arguments = "--registry", str(tmp_path / "new"), "--poll-seconds", "1", "--path-prefix", "nhg/"
    with server_process(*arguments) as (_, url), client_of(f"{url}/nhg") as client:
        assert client.get("/v2/health/live").status_code == 200
        assert client.get("/v2/health/ready").status_code == 503
        shutil.copytree(STORED / "registry-1", tmp_path / "whole").rename(tmp_path / "new")
        wait_until(lambda: client.get("/v2/health/ready").status_code == 200)
        assert ask(client, ARTICLE).json()["headlines"] == [HEADLINE]


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_an_accepted_request_finish(sent, monkeypatch, capsys):
    monkeypatch.setenv("NHG_SERVE_TOKEN", "s3cret")
    body = json.dumps({"articles": [ARTICLE]}).encode()
    head = f"POST /v1/headlines HTTP/1.1\r\nHost: h\r\nContent-Length: {len(body)}\r\n"
    with server_process("--model", MODEL) as (process, url), client_of(url) as client:
        assert ask(client, ARTICLE).status_code == 401
        address = client.base_url.host, client.base_url.port

        def is_closed():
            with socket.socket() as probe:
                return probe.connect_ex(address) != 0

        with socket.create_connection(address) as raw, raw.makefile("rb") as reply:
            raw.sendall(f"{head}Authorization: Bearer s3cret\r\n".encode())
            raw.sendall(b"Expect: 100-continue\r\n\r\n")
            assert b" 100 " in reply.readline()
            process.send_signal(sent)
            wait_until(is_closed)
            raw.sendall(body)
            assert HEADLINE.encode() in reply.read()
        assert process.wait() == 0
    assert capsys.readouterr().err == "nhg: stopped\n"


def test_a_port_in_use_is_named_before_the_model_is_opened():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=rf"port {port} \(Address already in use\)"):
            run("serve", "--model", "no-such-model", "--port", port)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", MODEL, "--registry", "r"], "give --model or --registry, not both"),
        (["--model", ""], "--model cannot be empty"),
        (["--model", "./missing"], "missing (does not exist|is not a folder)"),
        (["--registry", MODEL], "is a model folder, not a registry folder"),
        (["--registry", "."], "holds empty, and is no registry"),
        (["--model", MODEL, "--token-file", "missing"], "cannot read the token file missing"),
    ],
)
def test_a_mistake_is_one_line(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Registry("empty", create=True)
    with pytest.raises(InputError, match=message):
        run("serve", "--port", 0, *arguments)


class Listening(Exception):
    """Raised in place of binding, so that no test opens a port beyond loopback."""


@pytest.fixture
def unbound(monkeypatch):
    def create_server(*_, **__):
        raise Listening

    monkeypatch.setattr(socket, "create_server", create_server)
    monkeypatch.delenv("NHG_SERVE_TOKEN", raising=False)


@pytest.mark.usefixtures("unbound")
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
@pytest.mark.parametrize("token", [None, "", " \n"])
def test_other_machines_are_let_in_without_a_token_only_on_request(host, token, monkeypatch):
    if token is not None:
        monkeypatch.setenv("NHG_SERVE_TOKEN", token)
    with pytest.raises(InputError, match=r"NHG_SERVE_TOKEN.*--no-token"):
        run("serve", "--model", MODEL, "--host", host)
    with pytest.raises(Listening):
        run("serve", "--model", MODEL, "--host", host, "--no-token")


@pytest.mark.usefixtures("unbound")
def test_loopback_needs_no_token_and_a_token_opens_any_host(monkeypatch):
    for host in ("localhost", "127.0.0.2", "::1"):
        with pytest.raises(Listening):
            run("serve", "--model", MODEL, "--host", host)
    monkeypatch.setenv("NHG_SERVE_TOKEN", "s3cret")
    with pytest.raises(Listening):
        run("serve", "--model", MODEL, "--host", "0.0.0.0")
    with pytest.raises(InputError, match="--no-token cannot go with the token"):
        run("serve", "--model", MODEL, "--host", "0.0.0.0", "--no-token")
