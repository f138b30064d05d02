"""Replacing a folder beside users' files, other writers, kills, mount points and full disks."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from data_prep.scratch import write_file
from nhg_core.corpus.format import CORPUS
from nhg_core.errors import InputError
from nhg_core.evaluation.format import RUN, STUDY
from nhg_core.models.format import MODEL
from nhg_core.reports.publish import publish_run, publish_study
from nhg_core.storage import disk, publishing
from nhg_core.storage.folders import FolderFormat, file_system, local_copy
from nhg_core.storage.scratch import scratch_folder

NOTES = FolderFormat("notes", version=1, entries=frozenset({"pages"}))
STORED = Path(__file__).parents[2] / "stored"
PAGES = {"first": "ab", "second": "bc", "third": "acd"}


on_s3_too = pytest.mark.parametrize(
    "url", ["disk", "memory", pytest.param("s3", marks=pytest.mark.slow)], indirect=True
)


@pytest.fixture(params=["disk", "memory"])
def url(request, tmp_path):
    if request.param == "s3":
        bucket = request.getfixturevalue("s3_bucket")
        for name in "ab":  # a new SeaweedFS stalls on its second write, which then lands twice
            put(bucket, name)
        return f"{bucket}/notes [2026]"
    return f"{'memory://' * (request.param == 'memory')}{tmp_path}/notes [2026]"


def fill(folder, author):
    (folder / "pages").mkdir()
    for page in PAGES[author]:
        (folder / "pages" / page).write_text(author)
    NOTES.write_manifest(folder, {"author": author})


def publish(url, author):
    with NOTES.publishing(url) as folder:
        fill(folder, author)


def put(url, name, text="mine"):
    write_file(f"{url}/{name}", text.encode())


def contents(url):
    """Of every file, hidden or not. A manifest counts as its author."""
    fs, path = file_system(url)
    files = (name for name, item in fs.find(path, detail=True).items() if item["type"] == "file")
    actual = {name.removeprefix(f"{path}/"): fs.cat_file(name).decode() for name in files}
    if "manifest.json" in actual:
        actual["manifest.json"] = json.loads(actual["manifest.json"]).get("author")
    return actual


def whole(author):
    return {"manifest.json": author} | {f"pages/{page}": author for page in PAGES[author]}


def run_python(code, *arguments, **options):
    code = f"from tests.nhg_core.storage.test_publishing import *\n{code}"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd=STORED.parents[1], capture_output=True, text=True, **options)


@on_s3_too
def test_a_users_files_outlive_a_replacement_at_any_depth(url):
    publish(url, "first")
    mine = dict.fromkeys(["todo.txt", "pages/todo.txt", "pages/drafts/a", ".DS_Store"], "mine")
    for name in mine:
        put(url, name)
    for author in ("second", "third"):
        publish(url, author)
        assert contents(url) == whole(author) | mine


@pytest.mark.parametrize("is_new", [True, False])
def test_a_file_that_comes_during_the_work_is_kept_and_so_is_the_work(url, is_new):
    if not is_new:
        publish(url, "first")
    with NOTES.publishing(url) as folder:
        put(url, "pages/late.txt")
        fill(folder, "second")
    assert contents(url) == whole("second") | {"pages/late.txt": "mine"}


@pytest.mark.parametrize(
    ("kind", "name", "publish_copy"),
    [(RUN, "run-1", lambda it, out: publish_run(it, None, out)), (STUDY, "study-1", publish_study)],
)
def test_a_file_that_comes_during_a_pipeline_does_not_stop_it(kind, name, publish_copy, url):
    kind.check_destination(url)
    put(url, "late.txt")
    publish_copy(str(STORED / name), url)
    with kind.reading(url), local_copy(url) as folder:
        assert (folder / "late.txt").read_text() == "mine"


def test_a_file_that_comes_at_the_moment_of_the_swap_is_kept(tmp_path, monkeypatch):
    publish(url := str(tmp_path / "notes"), "first")
    exchange = disk._exchange
    monkeypatch.setattr(disk, "_exchange", lambda *two: put(url, "pages/late") or exchange(*two))
    publish(url, "second")
    assert contents(url) == whole("second") | {"pages/late": "mine"}


@pytest.mark.parametrize("name", ["pages/c", "pages/c/inside"])
def test_a_users_file_whose_name_is_needed_is_kept_under_another(url, name):
    publish(url, "first")
    put(url, name)
    publish(url, "second")
    [(kept, text)] = contents(url).items() - whole("second").items()
    assert (kept.startswith("pages/c.kept-"), text) == (True, "mine")
    assert contents(url) == whole("second") | {kept: text}


def test_links_and_empty_folders_are_kept_and_not_followed(tmp_path):
    publish(url := str(tmp_path / "notes"), "first")
    Path(url, "pages").rename(tmp_path / "elsewhere")
    Path(url, "pages").symlink_to(tmp_path / "elsewhere")
    Path(url, "empty").mkdir()
    publish(url, "second")
    assert contents(str(tmp_path / "elsewhere")) == {"a": "first", "b": "first"}
    assert [file.is_symlink() for file in Path(url).glob("pages.kept-*")] == [True]
    assert Path(url, "empty").is_dir()


def test_what_file_managers_leave_refuses_nothing(url):
    litter = dict.fromkeys([".DS_Store", "Thumbs.db", "desktop.ini", "lost+found/1"], "mine")
    for name in litter:
        put(url, name)
    publish(url, "first")
    assert contents(url) == whole("first") | litter


@pytest.mark.parametrize(
    ("kind", "name", "mine"),
    [
        (CORPUS, "corpus-1", "train/extra.parquet"),
        (MODEL, "model-1-backbone", "backbone/notes.json"),
        (MODEL, "model-1-copynet", "tensorboard/mle/plot.png"),
        (RUN, "run-1", "headlines/ours.test.txt"),
        (RUN, "run-1", "analysis/labels.jsonl"),
        (STUDY, "study-1", "headlines/ours.test.txt"),
    ],
)
def test_of_a_folder_that_lists_no_files_only_nhgs_own_names_go(kind, name, mine, tmp_path):
    url = str(shutil.copytree(STORED / name, tmp_path / name))
    put(url, mine)
    with kind.publishing(url) as folder:
        kind.write_manifest(folder, {})
    assert contents(url) == {"manifest.json": None, mine: "mine"}


def test_a_folder_of_another_kind_that_comes_during_the_work_is_left_whole(url):
    other = FolderFormat("letters", 1, NOTES.entries)
    with pytest.raises(InputError, match="is a notes folder"), other.publishing(url) as folder:  # noqa: PT012
        other.write_manifest(folder, {})
        publish(url, "first")
    assert contents(url) == whole("first")


@on_s3_too
def test_writers_at_once_all_succeed_and_leave_one_whole_folder(url):
    barrier = Barrier(len(PAGES))

    def write(author):
        with NOTES.publishing(url) as folder:
            fill(folder, author)
            barrier.wait(60)

    for mine in ({}, {"todo.txt": "mine"}):
        for name in mine:
            put(url, name)
        with ThreadPoolExecutor(len(PAGES)) as pool:
            list(pool.map(write, PAGES))
        assert contents(url) in [whole(author) | mine for author in PAGES]


def test_a_writer_that_stalls_at_any_copy_cannot_spoil_the_next_ones_folder(monkeypatch):
    for name in ("_LEASE_SECONDS", "_LEASE_SECONDS_PER_FILE"):
        monkeypatch.setattr(f"nhg_core.storage.bucket.{name}", 0)
    monkeypatch.setattr(publishing, "_SECONDS_BETWEEN_TRIES", 0)
    copy = MemoryFileSystem.cp_file

    def stall_and_copy(*arguments):
        if next(calls) == stall_at:
            publish(url, "third")
        copy(*arguments)

    for stall_at in range(3):  # noqa: B007
        publish(url := f"memory://{uuid.uuid4().hex}/notes", "first")
        calls = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(MemoryFileSystem, "cp_file", stall_and_copy)
            with pytest.raises(InputError, match="another took its place"):
                publish(url, "second")
        assert contents(url) == whole("third")


def test_a_copy_that_the_first_release_left_halfway_is_finished():
    url = f"memory://{uuid.uuid4().hex}/corpus"
    manifest = '{"kind": "corpus", "format_version": 1, "author": "new"}'
    put(url, ".partial-0123abcd/new/manifest.json", manifest)
    put(url, ".partial-0123abcd/new/train/part-00000.parquet", "new")
    put(url, "train/part-00001.parquet", "old")
    with pytest.raises(ZeroDivisionError), CORPUS.staging(url):
        raise ZeroDivisionError
    assert contents(url) == {"manifest.json": "new", "train/part-00000.parquet": "new"}


def test_a_download_never_mixes_two_folders(monkeypatch):
    publish(url := f"memory://{uuid.uuid4().hex}/notes", "first")
    download = MemoryFileSystem.get_file
    monkeypatch.setattr(
        MemoryFileSystem, "get_file", lambda *it: download(*it) or publish(url, "third")
    )
    with pytest.raises(InputError, match="replaced while it was being read"), local_copy(url):
        pass


def test_a_reader_on_disk_hears_of_a_replacement_unless_it_has_its_own_copy(tmp_path):
    publish(url := str(tmp_path / "notes"), "first")
    with NOTES.reading(url, private=True) as notes:
        publish(url, "second")
        assert contents(str(notes.path)) == whole("first")
    with pytest.raises(InputError, match="replaced while it was being read"), NOTES.reading(url):
        publish(url, "third")


def test_what_workers_wrote_in_a_bucket_is_held_to_its_size():
    with NOTES.staging(url := f"memory://{uuid.uuid4().hex}/notes") as new:
        put(new.folder, "pages/a", "four")
        NOTES.write_manifest(new.folder, {})
    put(url, "pages/a", "cut")
    with pytest.raises(InputError, match="pages/a has 3 bytes, and not 4"), NOTES.reading(url):
        pass


_KILLED_AT_EACH_CHANGE = """
def count(event, arguments):
    global left
    if event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)

for point in itertools.count(1):
    publish(url := f"{sys.argv[1]}/{point}/notes", "first")
    for name in sys.argv[2:]:
        put(url, name)
    if not os.fork():
        left = point
        sys.addaudithook(count)
        publish(url, "second")
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""


@pytest.mark.parametrize("mine", [{}, {"pages/todo.txt": "mine"}])
def test_a_kill_at_any_change_on_disk_loses_nothing_and_the_next_job_clears_up(mine, tmp_path):
    run_python(_KILLED_AT_EACH_CHANGE, tmp_path, *mine, check=True)
    authors = set()
    for folder in tmp_path.iterdir():
        actual = contents(url := str(folder / "notes"))
        assert mine.items() <= actual.items()
        if "manifest.json" in actual:
            assert actual == whole(actual["manifest.json"]) | mine
        for remnant in folder.rglob(".*partial-*"):
            os.utime(remnant, (0, 0))  # one that is still empty is given a minute
        with suppress(ZeroDivisionError), NOTES.publishing(url):
            raise ZeroDivisionError
        authors.add(author := NOTES.read_manifest(url)["author"])
        assert contents(url) == whole(author) | mine
        assert not list(folder.rglob(".*"))
    assert authors == {"first", "second"}


@on_s3_too
def test_a_bucket_name_like_a_glob_is_left_without_scratch(url):
    put(neighbour := url.replace("[2026]", "2"), ".partial-00000000/new/pages/a")
    with NOTES.staging(url) as new:
        put(new.scratch, "work")
        NOTES.write_manifest(new.folder, {})
    assert contents(url) == {"manifest.json": None}
    assert contents(neighbour)


_KILLED_WHILE_STAGING = """
with NOTES.staging(sys.argv[1]) as new:
    put(new.scratch, "work")
    os.kill(os.getpid(), signal.SIGKILL)
"""
_KILLED_WHILE_COPYING = """
from nhg_core.storage.bucket import BucketDestination
BucketDestination._put = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
publish(sys.argv[1], "second")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the remains wait for a day")
@pytest.mark.parametrize(
    "code", [_KILLED_WHILE_STAGING, _KILLED_WHILE_COPYING], ids=["staging", "copying"]
)
def test_what_a_killed_job_left_in_a_bucket_is_cleared_by_the_next(code, s3_bucket):
    publish(url := f"{s3_bucket}/notes [2026]", "first")
    assert run_python(code, url).returncode == -signal.SIGKILL
    assert any(name.startswith(".partial-") for name in contents(url))
    publish(url, "third")
    assert contents(url) == whole("third")


def test_a_killed_jobs_temporary_files_are_cleared_and_a_living_ones_are_not(tmp_path, monkeypatch):
    code = (
        "publish('memory://notes', 'first')\n"
        "with local_copy('memory://notes'): os.kill(os.getpid(), signal.SIGKILL)"
    )
    run_python(code, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert list(tmp_path.rglob("pages"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder() as first, scratch_folder() as second:
        assert set(tmp_path.iterdir()) == {first.parent, second.parent}
    assert not list(tmp_path.iterdir())


def test_a_mount_point_is_written_and_replaced(tmp_path, monkeypatch):
    (mount := tmp_path / "volume").mkdir()

    def like_the_kernel(rename):
        def call(*paths):
            if mount in map(Path, paths):
                raise OSError(errno.EBUSY, "Device or resource busy")
            if len({mount in Path(path).parents for path in paths}) == 2:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            rename(*paths)

        return call

    monkeypatch.setattr(os, "rename", like_the_kernel(os.rename))
    monkeypatch.setattr(os, "replace", like_the_kernel(os.replace))
    monkeypatch.setattr(disk, "_exchange", lambda *_: False)
    for author in PAGES:
        publish(str(mount), author)
        assert not list(tmp_path.rglob(".*"))
        assert contents(str(mount)) == whole(author)


_WRITES_TO_A_FULL_DISK = """
import resource, numpy, pyarrow, pyarrow.parquet, safetensors.numpy
from nhg_core.errors import exit_on_input_error

numbers = numpy.random.rand(50_000)
(source := Path(sys.argv[2])).mkdir()
numpy.save(source / "numbers", numbers)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
for write in (
    lambda to: safetensors.numpy.save_file({"numbers": numbers}, to),
    lambda to: pyarrow.parquet.write_table(pyarrow.table({"numbers": numbers}), to),
    lambda to: shutil.copytree(source, to),
):
    with suppress(SystemExit), exit_on_input_error(), NOTES.publishing(sys.argv[1]) as folder:
        write(folder / "pages")
"""


def test_each_librarys_error_for_lack_of_room_is_one_line_and_spares_the_folder(tmp_path):
    publish(url := str(tmp_path / "notes"), "first")
    lines = run_python(_WRITES_TO_A_FULL_DISK, url, tmp_path / "source").stderr.splitlines()
    assert len(lines) == 3
    assert all(f"cannot write {url} (File too large): make room" in line for line in lines)
    assert contents(url) == whole("first")
    assert sorted(os.listdir(tmp_path)) == ["notes", "source"]


def test_a_file_that_the_user_wrote_over_is_theirs(url):
    def publish(page):
        with NOTES.publishing(url) as folder:
            (folder / "pages").mkdir()
            (folder / "pages" / page).write_text("ours")
            NOTES.write_manifest(folder, {})

    publish("a")
    fs, path = file_system(url)
    fs.pipe_file(f"{path}/pages/a", b"a day's work")
    publish("b")
    assert fs.cat_file(f"{path}/pages/a") == b"a day's work"


def test_a_private_folder_stays_private(tmp_path):
    (folder := tmp_path / "notes").mkdir(mode=0o700)
    for _ in range(2):
        with NOTES.publishing(str(folder)) as new:
            NOTES.write_manifest(new, {})
        assert folder.stat().st_mode & 0o777 == 0o700


def test_an_error_that_quotes_a_headline_is_no_full_disk():
    with pytest.raises(InputError, match=r"^the headline is"), scratch_folder():
        raise InputError('the headline is "File too large"')
