"""Downloading a pretrained model, from a stand-in hub on loopback."""

import errno
import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.source import (
    DEFAULT_BACKBONE,
    is_downloaded,
    pinned,
    pretrained_folder,
)

COMMIT = "c" * 40
FILES = {"config.json": b"{}", "tokenizer.json": b"[]", "model.safetensors": b"w" * 2_000_000}


class StandInHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server, file = self.server, self.path.rpartition("/")[2]
        server.requests.append((self.command, file))
        content = server.files.get(file)
        status, code = server.refusal or ((200, "") if content else (404, "EntryNotFound"))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", str(len(content) if status == 200 else 0))
        self.end_headers()
        if self.command == "GET" and status == 200:
            self.wfile.write(content)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def point_at(monkeypatch, port):
    monkeypatch.setattr(constants, "ENDPOINT", url := f"http://127.0.0.1:{port}")
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited to try again"))
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.files, server.requests, server.refusal, server.said = dict(FILES), [], None, []
        monkeypatch.setattr(log, "warning", server.said.append)
        point_at(monkeypatch, server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetched(name="team/net", **options):
    with pretrained_folder(name, **options) as folder:
        return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_model_is_announced_and_fetched_once_and_then_needs_no_network(hub):
    hub.files |= {"pytorch_model.bin": b"the same again", "modeling.py": b"code"}
    assert not is_downloaded("team/net")
    assert fetched() == FILES
    hub.requests.clear()
    assert is_downloaded("team/net")
    assert fetched() == fetched(f"team/net@{COMMIT}") == FILES
    assert hub.requests == []
    [line] = hub.said
    assert f"downloading the backbone team/net (2 MB) to {constants.HF_HUB_CACHE}" in line


def test_a_download_that_lacks_a_shard_is_finished_by_the_next(hub):
    index = json.dumps({"weight_map": {"a": "1.bin", "b": "2.bin"}}).encode()
    del hub.files["model.safetensors"]
    hub.files |= {"pytorch_model.bin.index.json": index, "1.bin": b"1", "2.bin": b"2"}
    with pretrained_folder("team/net") as folder:
        (folder / "2.bin").resolve().unlink()
        (folder / "2.bin").unlink()
    assert not is_downloaded("team/net")
    assert fetched() == hub.files


def test_a_model_of_the_wrong_kind_is_refused_before_its_weights_are_fetched(hub):
    def refuse(folder):
        raise InputError((folder / "config.json").read_text())

    with pytest.raises(InputError, match=r"^{}$"):
        fetched(check=refuse)
    assert {file for _, file in hub.requests} == {"config.json"}


@pytest.mark.parametrize(
    ("refusal", "remedy"),
    [
        ((401, "RepoNotFound"), "Check the spelling, and HF_TOKEN"),
        ((403, "GatedRepo"), "it is gated.*HF_TOKEN"),
        ((404, "RevisionNotFound"), "no such revision"),
        ((503, ""), "HTTP 503.*HF_ENDPOINT.*models--run--model.*--model FOLDER"),
    ],
)
def test_a_refusal_says_first_that_there_is_no_such_folder_and_is_not_retried(hub, refusal, remedy):
    hub.refusal = refusal
    with pytest.raises(InputError, match=f"^there is no folder run/model, .*{remedy}"):
        fetched("run/model")
    assert len(hub.requests) == 1


def test_without_a_network_a_cached_commit_serves_and_another_model_says_what_to_do(
    hub, monkeypatch
):
    fetched()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, closed.getsockname()[1])
        assert pinned("team/net") == f"team/net@{COMMIT}"
        remedies = "HTTPS_PROXY.*HF_ENDPOINT.*copy models--google--flan-t5-base.*--model FOLDER"
        with pytest.raises(InputError, match=f"^cannot download the backbone .*{remedies}"):
            fetched(DEFAULT_BACKBONE)


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"HF_HUB_OFFLINE is set.*--no-entailment"):
        fetched(role="entailment model")
    assert hub.requests == []


def test_a_disk_without_room_is_refused_before_the_weights_are_fetched(hub, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match=r"needs 2 MB.*1 MB free.*HF_HOME"):
        fetched()
    assert ("GET", "model.safetensors") not in hub.requests


def test_a_disk_that_fills_or_cannot_be_written_names_another_cache(hub, tmp_path, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(file_download, "http_get", fill)
    with pytest.raises(InputError, match=r"No space left on device.*HF_HOME"):
        fetched()
    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "file" / "hub"))
    with pytest.raises(InputError, match=r"cannot write .*file/hub.*HF_HOME"):
        fetched()
