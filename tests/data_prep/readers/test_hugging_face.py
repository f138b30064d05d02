"""Data sets: saved to a disk or a bucket, and on a stand-in for the hub."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

import datasets
import huggingface_hub
import pytest
import s3fs

from data_prep.config import DataConfig
from data_prep.corpora.articles import open_archive
from data_prep.readers import hugging_face
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.shards import find_input_shards, read_archive, shard_name
from nhg_core.errors import InputError

OPTIONS = ArchiveOptions()
FIRST, SECOND = "a" * 40, "b" * 40


def splits(src):
    shards = find_input_shards(str(src), OPTIONS)
    return {row.headline: row.split for shard in shards for row in read_archive(shard, OPTIONS)}


def dataset(*names, rows=1):
    columns = {name: {"document": ["Some text"] * rows, "summary": [name] * rows} for name in names}
    return datasets.DatasetDict({n: datasets.Dataset.from_dict(c) for n, c in columns.items()})


def test_saved_data_sets(tmp_path):
    dataset("train", "valid").save_to_disk(tmp_path)
    assert splits(tmp_path) == {"train": "train", "valid": "validation"}
    assert splits(tmp_path / "valid") == {"valid": None}
    assert shard_name(find_input_shards(str(tmp_path), OPTIONS)[1]) == f"{tmp_path}, split valid"


def test_a_split_is_held_out_without_one_named_train(tmp_path):
    dataset("archive", "test_iid", "eval").save_to_disk(tmp_path)
    assert splits(tmp_path) == {"archive": None, "test_iid": "test", "eval": "validation"}


def test_a_table_added_to_a_saved_data_set_is_not_passed_over(tmp_path):
    dataset("train").save_to_disk(tmp_path)
    (tmp_path / "may.csv").write_text("title,text\nA,a\n")
    with pytest.raises(InputError, match=r"may\.csv lies in a saved"):
        splits(tmp_path)


@pytest.mark.slow
def test_a_data_set_in_a_bucket_is_downloaded_once(s3_bucket, monkeypatch):
    dataset("train", "test", rows=600).save_to_disk(f"{s3_bucket}/news", num_shards={"train": 2})
    downloads, call = Counter(), s3fs.S3FileSystem._call_s3

    async def counted(self, method, *arguments, **keywords):
        if method == "get_object":
            downloads[keywords["Key"]] += 1
        return await call(self, method, *arguments, **keywords)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    source = open_archive(f"{s3_bucket}/news", DataConfig())
    rows = Counter(row.split for shard in source.input_shards for row in source.read(shard))
    assert rows == {"train": 600, "test": 600}
    assert sum(key.endswith(".arrow") for key in downloads) == 3
    assert set(downloads.values()) == {1}

    monkeypatch.setattr(hugging_face, "_OPENING_BYTES", 100)  # each file is now longer than that
    dataset("valid", "test").save_to_disk(f"{s3_bucket}/news")
    assert splits(f"{s3_bucket}/news") == {"valid": "validation", "test": "test"}


class Hub(BaseHTTPRequestHandler):
    """One data set, acme/news, whose `main` moves on once it has been asked where it stands."""

    def files(self, commit):
        return {f"{n}.csv": f"title,text\n{n} {commit[0]},Some text\n" for n in ("train", "test")}

    def listed(self, commit):
        return [
            {"type": "file", "path": path, "size": len(text), "oid": commit}
            for path, text in self.files(commit).items()
        ]

    def do_GET(self):
        route = r"(/api)?/datasets/acme/news(?:/(revision|tree|paths-info|resolve)/(\w+)/?(.*))?"
        if not (actual := re.fullmatch(route, unquote(urlsplit(self.path).path))):
            return self.answer("", 404, **{"X-Error-Code": "RepoNotFound"})
        _, action, revision, path = actual.groups()
        commit = self.server.main if revision in (None, "main") else revision
        if commit not in (FIRST, SECOND):
            return self.answer("", 404, **{"X-Error-Code": "RevisionNotFound"})
        if action in (None, "revision"):
            self.server.main = SECOND
            return self.answer(json.dumps({"id": "acme/news", "sha": commit}))
        if action == "paths-info":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            return self.answer(json.dumps([f for f in self.listed(commit) if f["path"] in asked]))
        if action == "tree" and not path:
            return self.answer(json.dumps(self.listed(commit)))
        if action == "resolve" and path in self.files(commit):
            return self.answer(self.files(commit)[path], ETag=commit, **{"X-Repo-Commit": commit})
        return self.answer("", 404, **{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})

    do_HEAD = do_POST = do_GET

    def answer(self, text, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())


_READ_THE_HUB = """
import json
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.shards import *
options = ArchiveOptions()
shards = find_input_shards("hf:acme/news", options)
rows = {row.headline: row.split for shard in shards for row in read_archive(shard, options)}
print(json.dumps([rows, list(map(shard_revision, shards))]))
"""


@pytest.mark.slow
def test_the_hub_is_read_at_one_commit_and_no_local_folder_in_its_place(tmp_path):
    (tmp_path / "acme/news").mkdir(parents=True)
    (tmp_path / "acme/news/train.csv").write_text("title,text\nlocal,Some text\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main = FIRST
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        settings = {  # the libraries read these as they are imported
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
        }
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", _READ_THE_HUB], cwd=tmp_path, env=others | settings
            )
        finally:
            server.shutdown()
    assert json.loads(printed) == [{"train a": "train", "test a": "test"}, [FIRST, FIRST]]


@pytest.mark.parametrize(("src", "configuration"), [("acme/news", None), ("hf:acme/news:v2", "v2")])
def test_a_name_on_the_hub_may_give_a_configuration(monkeypatch, src, configuration):
    def load_dataset(path, name, *, revision, streaming):
        assert (path, name, revision) == ("hf://datasets/acme/news", configuration, FIRST)
        return dataset("train", "test")

    info = huggingface_hub.DatasetInfo(id="acme/news", sha=FIRST)
    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda name, timeout: info)
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert splits(src) == {"train": "train", "test": "test"}


def test_an_unreachable_hub_gives_one_line(monkeypatch):
    def dataset_info(name, timeout):
        raise ConnectionError("no route\nand a long story")

    monkeypatch.setattr(huggingface_hub, "dataset_info", dataset_info)
    with pytest.raises(InputError, match=r"acme/news does not exist as a file.*hub: no route$"):
        splits("acme/news")
