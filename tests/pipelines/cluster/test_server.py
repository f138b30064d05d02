"""Servers that are away, refuse, or are not Kubeflow; and what the client keeps to itself."""

import json
import socket
import subprocess
import sys
import time

import kfp
import pytest

from pipelines.cluster import client
from tests.pipelines.cluster.kubeflow_server import API, DROP, HANG, JOB, WEEKLY, Kubeflow, refusal

LIST = ("schedule", "list")
COMMANDS = [
    ("submit", *JOB),
    ("schedule", "create", *WEEKLY),
    *(("schedule", verb) for verb in ("list", "pause", "resume", "delete")),
]
TOKEN = "t0ps3cret"


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[1])
@pytest.mark.parametrize("is_healthy", [True, False])  # healthz often needs no rights
def test_every_command_reports_a_refusal_and_never_the_token(cli, kubeflow, command, is_healthy):
    for status, remedy in {401: "NHG_TOKEN", 403: "--namespace", 500: "try again"}.items():
        answer = refusal(status, f"bad\nBearer {TOKEN} " + "at length " * 500)
        kubeflow.intercept = lambda r, a=answer: None if is_healthy and r.path == "healthz" else a
        error = cli(*command, "--token", TOKEN).error
        assert f"answered {status} (bad Bearer <token>" in error
        assert remedy in error
        assert len(error) < 550


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (HANG, "did not answer in time"),
        (DROP, "closed the connection"),
        ((200, b"<html>Sign in</html>"), "not that of Kubeflow"),
        ((200, b"\xff\xfe"), "not that of Kubeflow"),
        ((200, [1, 2]), "not that of Kubeflow"),
        ((200, {"status": "ok"}), "not that of Kubeflow"),
        ((200, {"recurringRuns": 3, "experiments": 3}), "not that of Kubeflow"),
        ((404, b"<html>\xff</html>"), "ends in /pipeline"),
        ((502, b"<html>Bad Gateway</html>"), "answered 502;"),
    ],
)
@pytest.mark.parametrize("command", [LIST, ("submit", *JOB)], ids=["list", "submit"])
def test_an_odd_server_is_asked_once(cli, kubeflow, monkeypatch, command, answer, reason):
    if answer == HANG:
        monkeypatch.setattr(client, "READ_SECONDS", 0.1)
    kubeflow.intercept = lambda request: answer
    assert reason in cli(*command).error
    paths = [request.path for request in kubeflow.requests]
    assert len(paths) == len(set(paths))


def test_a_server_that_agrees_to_everything_starts_no_run(cli, kubeflow):
    kubeflow.intercept = lambda request: (200, {})
    assert "no id came back" in cli("submit", *JOB).error


def test_a_closed_port_fails_at_once(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        start = time.monotonic()
        error = cli(*LIST, "--host", f"http://127.0.0.1:{unused.getsockname()[1]}").error
    assert "connection refused" in error
    assert time.monotonic() - start < 5


def test_https_to_a_plain_port_names_tls(cli, kubeflow):
    assert "TLS failed" in cli(*LIST, "--host", kubeflow.url.replace("http", "https")).error


def test_a_redirect_is_reported_and_not_followed(cli, kubeflow):
    login = Kubeflow()
    kubeflow.intercept = lambda request: (302, b"", {"Location": f"{login.url}{API}auth?state=1"})
    error = cli(*LIST, "--token", TOKEN).error
    login.close()
    assert f"redirects to {login.url}{API}auth; if that is a login page" in error
    assert login.requests == []


@pytest.mark.parametrize("host", ["127.0.0.1", "ftp://127.0.0.1", "http://", "http://127.0.0.1:x"])
def test_a_host_must_be_a_url(cli, host):
    assert "http or https URL" in cli(*LIST, "--host", host).error


def test_a_host_may_be_copied_from_the_browser(cli, kubeflow):
    assert cli(*LIST, "--host", f"{kubeflow.url}/#/runs").code == 0


def test_a_misplaced_or_damaged_secret_is_not_repeated(cli, kubeflow):
    with_password = kubeflow.url.replace("//", f"//me:{TOKEN}@")
    assert TOKEN not in cli(*LIST, "--host", with_password).error
    assert TOKEN not in cli(*LIST, "--token", f"{TOKEN}\nmore").error
    assert kubeflow.requests == []


def test_the_token_may_come_from_the_environment(cli, kubeflow, monkeypatch):
    kubeflow.token = TOKEN
    assert "401" in cli(*LIST).error
    monkeypatch.setenv("NHG_TOKEN", f"{TOKEN}\n")
    results = [cli("schedule", "create", *WEEKLY), cli("submit", "--help")]
    assert [result.code for result in results] == [0, 0]
    assert TOKEN not in repr(results) + json.dumps(kubeflow.schedules)


def test_a_server_with_several_users_needs_a_namespace(cli, kubeflow):
    kubeflow.multi_user = True
    assert "--namespace" in cli(*LIST).error


def test_kfps_own_credentials_and_settings_are_left_alone(cli, kubeflow, monkeypatch, tmp_path):
    context = tmp_path / "context.json"
    context.write_text(json.dumps({"namespace": "old", "client_authentication_cookie": "old"}))
    monkeypatch.setattr(kfp.Client, "_LOCAL_KFP_CONTEXT", str(context))
    monkeypatch.setenv("KF_PIPELINES_IAP_OAUTH2_CLIENT_ID", "old")
    monkeypatch.setattr("kfp.client.auth.get_auth_token", lambda *_: pytest.fail("logged in"))
    assert cli("submit", *JOB).code == 0
    assert not any({"cookie", "authorization"} & r.headers.keys() for r in kubeflow.requests)
    assert kubeflow.sent("POST", "experiments") == [{"display_name": "nhg"}]


def test_help_imports_nothing_heavy():
    code = "import sys, pipelines.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"kfp", "urllib3", "fsspec", "pydantic", "cronsim"} & set(modules)
