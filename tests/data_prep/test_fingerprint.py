import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest

from data_prep.fingerprint import data_fingerprint
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system


@pytest.mark.parametrize("store", ["disk", pytest.param("s3", marks=pytest.mark.slow)])
def test_new_changed_and_renamed_files_at_one_address_change_it(store, request, tmp_path):
    url = f"{request.getfixturevalue('s3_bucket') if store == 's3' else tmp_path}/news"
    fs, path = file_system(url)
    fs.makedirs(f"{path}/2026", exist_ok=True)
    actual = []
    for name, content in [("a.csv", b"one"), ("2026/b.csv", b"two"), ("a.csv", b"eno")]:
        fs.pipe_file(f"{path}/{name}", content)
        actual.append(data_fingerprint(url))
    fs.mv(f"{path}/a.csv", f"{path}/test.csv")
    actual.append(data_fingerprint(url))
    assert len(set(actual)) == 4
    fs.pipe_file(f"{path}/test.csv", b"eno")
    fs.pipe_file(f"{path}/.hidden", b"")
    assert data_fingerprint(url) == data_fingerprint(f"{url}/*") == actual[-1]


def test_a_change_that_keeps_size_and_time_is_seen(tmp_path):
    actual = set()
    for content in ("one", "two"):
        (tmp_path / "a.csv").write_text(content)
        os.utime(tmp_path / "a.csv", (0, 0))
        actual.add(data_fingerprint(str(tmp_path / "a.csv")))
    assert len(actual) == 2


@pytest.mark.parametrize(("tag", "downloads"), [('"{}"', 0), ('W/"same"', 3), ("", 3)])
def test_a_web_address_is_downloaded_only_without_a_strong_tag(tag, downloads):
    state = SimpleNamespace(content="", downloads=0)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", "3")
            if tag:
                self.send_header("ETag", tag.format(state.content))
            self.end_headers()

        def do_GET(self):
            state.downloads += 1
            self.do_HEAD()
            self.wfile.write(state.content.encode())

    actual = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            for state.content in ("one", "one", "two"):
                actual.append(data_fingerprint(f"http://127.0.0.1:{server.server_port}/a.csv?v=1"))
        finally:
            server.shutdown()
    assert actual[0] == actual[1] != actual[2]
    assert state.downloads == downloads


def test_a_data_set_on_the_hub_goes_by_its_commit(monkeypatch):
    commits = {"owner/news": iter("aab")}

    def info(name, timeout):
        return SimpleNamespace(sha=next(commits[name]))

    monkeypatch.setattr(huggingface_hub, "dataset_info", info)
    first, same, later = map(data_fingerprint, ["hf:owner/news:en", *["owner/news:en"] * 2])
    assert first == same != later
    with pytest.raises(InputError, match="cannot be read from the Hugging Face hub"):
        data_fingerprint("hf:owner/other")


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match="gone does not exist"):
        data_fingerprint(str(tmp_path / "gone"))
