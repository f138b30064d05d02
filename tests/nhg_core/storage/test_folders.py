import itertools
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import fsspec
import pytest

from nhg_core.errors import InputError
from nhg_core.storage import disk
from nhg_core.storage.folders import FolderFormat, local_copy

NOTES = FolderFormat("notes", version=2, entries=frozenset({"pages"}))

KILLED_BETWEEN_RENAMES = """
import os, pathlib, signal, sys
from nhg_core.storage import disk
rename = pathlib.Path.rename
def rename_and_die(self, target):
    rename(self, target)
    if str(self) == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
disk._exchange = lambda first, second: False
pathlib.Path.rename = rename_and_die
with disk.staging_on_disk(pathlib.Path(sys.argv[1])):
    pass
"""


@pytest.fixture
def bucket():
    return f"memory://{uuid.uuid4().hex}/notes"


@pytest.fixture(params=["disk", "bucket"])
def url(request, tmp_path, bucket):
    return str(tmp_path / "notes") if request.param == "disk" else bucket


def publish(url, *pages, fail=False):
    with NOTES.publishing(url) as folder:
        (folder / "pages").mkdir()
        for page in pages:
            (folder / "pages" / page).write_text(page)
        NOTES.write_manifest(folder, {"pages": pages})
        if fail:
            raise ZeroDivisionError


def pages(url):
    with local_copy(url) as folder:
        assert sorted(os.listdir(folder)) == ["manifest.json", "pages"]
        names = sorted(os.listdir(folder / "pages"))
    assert NOTES.read_manifest(url)["pages"] == names
    return names


def test_a_new_folder_replaces_all_of_the_earlier_one(url):
    publish(url, "a", "b")
    publish(url, "b", "c")
    assert pages(url) == ["b", "c"]


def test_a_failure_leaves_the_earlier_folder_and_no_remnant(url, tmp_path):
    publish(url, "a")
    with pytest.raises(ZeroDivisionError):
        publish(url, "b", fail=True)
    assert pages(url) == ["a"]
    assert not list(tmp_path.glob(".*"))


def test_other_peoples_files_are_never_replaced(url):
    with fsspec.open(f"{url}/thesis.tex", "w") as file:
        file.write("years of work")
    with pytest.raises(InputError, match=r"holds thesis\.tex"):
        publish(url, "a")


def test_another_kind_or_a_newer_version_is_refused(url):
    publish(url, "a")
    with pytest.raises(InputError, match="is a notes folder, not a model folder"):
        FolderFormat("model", 2, NOTES.entries).check_destination(url)
    with pytest.raises(InputError, match="upgrade NHG"):
        FolderFormat("notes", 1, NOTES.entries).read_manifest(url)


def test_a_running_jobs_staging_folder_is_left_alone(url):
    with NOTES.staging(url) as running:
        with fsspec.open(f"{running.scratch}/work", "w") as file:
            file.write("in progress")
        publish(url, "a")
        with fsspec.open(f"{running.scratch}/work", "r") as file:
            assert file.read() == "in progress"
        NOTES.write_manifest(running.folder, {})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems need two renames")
def test_on_linux_the_earlier_folder_is_never_moved_away(tmp_path, monkeypatch):
    url = str(tmp_path / "notes")
    publish(url, "a")
    (tmp_path / "one").mkdir(), (tmp_path / "two").mkdir()
    if not disk._exchange(tmp_path / "one", tmp_path / "two"):
        pytest.skip("this file system cannot exchange two folders")
    moved, rename = [], Path.rename
    monkeypatch.setattr(Path, "rename", lambda self, to: moved.append(self) or rename(self, to))
    publish(url, "b")
    assert Path(url) not in moved
    assert pages(url) == ["b"]


def test_a_kill_between_two_renames_is_undone_by_the_next_job(tmp_path):
    url = str(tmp_path / "notes")
    publish(url, "a")
    killed = subprocess.run([sys.executable, "-c", KILLED_BETWEEN_RENAMES, url])
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(ZeroDivisionError):
        publish(url, "b", fail=True)
    assert pages(url) == ["a"]
    assert os.listdir(tmp_path) == ["notes"]


@pytest.mark.parametrize("copies", range(3))
def test_a_stopped_replacement_in_a_bucket_never_looks_whole_and_is_finished_later(
    bucket, monkeypatch, copies
):
    publish(bucket, "a")
    store = type(fsspec.filesystem("memory"))
    copy, allowed = store.cp_file, iter(range(copies))

    def copy_until_stopped(self, *paths):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        copy(self, *paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(store, "cp_file", copy_until_stopped)
        publish(bucket, "b", "c")
    with pytest.raises(InputError, match="the new notes is whole at") as error:
        NOTES.read_manifest(bucket)
    assert pages(str(error.value).split()[-1]) == ["b", "c"]

    with pytest.raises(ZeroDivisionError):
        publish(bucket, "d", fail=True)
    assert pages(bucket) == ["b", "c"]


def test_a_day_old_staging_prefix_is_cleared(bucket, monkeypatch):
    fs, left = fsspec.filesystem("memory"), f"{bucket}/.partial-00000000/scratch/work"
    fs.pipe_file(left, b"")
    publish(bucket, "a")
    assert fs.exists(left)
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    publish(bucket, "a")
    assert not fs.exists(left)


def test_a_bucket_that_goes_away_at_any_moment_gives_one_line(bucket, monkeypatch):
    class OutageError(Exception):
        """Like botocore's, no OSError."""

    def failing(method):
        def call(*arguments, **options):
            if next(calls) >= lasts_for:
                raise OutageError("no connection")
            return method(*arguments, **options)

        return call

    store = type(fsspec.filesystem("memory"))
    for name in ("ls", "cat_file", "get_file", "put_file", "cp_file", "rm_file", "rm"):
        monkeypatch.setattr(store, name, failing(getattr(store, name)))
    said = []
    for lasts_for in itertools.count():
        calls = itertools.count()
        try:
            publish(url := f"{bucket}-{lasts_for}", "a")
            publish(url, "b")
            assert pages(url) == ["b"]
            break
        except InputError as error:
            said.append(str(error))
    assert len(said) > 10
    assert all("no connection" in line for line in said)
