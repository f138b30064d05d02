"""The registry when its bucket answers badly, or a promotion is killed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from botocore.exceptions import ClientError
from fsspec.implementations.memory import MemoryFileSystem
from s3fs.errors import translate_boto_error

from nhg_core.errors import InputError
from nhg_core.models.format import MODEL as MODEL_FORMAT
from nhg_core.registry import promotion
from nhg_core.registry.store import Registry, model_digest
from nhg_core.storage.folders import file_system
from tests.registries import MODEL, add


def s3_error(status, code):
    """As s3fs raises it."""
    response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
    return translate_boto_error(ClientError(response, "PutObject"))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Version 3 is live."""
    monkeypatch.setattr(time, "sleep", lambda _: None)
    registry = Registry(f"memory://{tmp_path}/models [1]", create=True)
    for _ in range(3):
        add(registry)
    return registry


def fail_to_read_the_rollback(patch, times):
    read, left = MemoryFileSystem.cat_file, iter(range(times))

    def cat_file(fs, path):
        if path.endswith("000004.json") and next(left, None) is not None:
            raise s3_error(503, "ServiceUnavailable")
        return read(fs, path)

    patch.setattr(MemoryFileSystem, "cat_file", cat_file)


def lose_the_answer(patch, error):
    write = MemoryFileSystem.pipe_file

    def pipe_file(*arguments, **options):
        write(*arguments, **options)
        raise error

    patch.setattr(MemoryFileSystem, "pipe_file", pipe_file)


def test_a_rollback_that_was_written_succeeds_though_it_cannot_be_read_back(registry):
    with pytest.MonkeyPatch.context() as patch:
        fail_to_read_the_rollback(patch, times=1_000)
        assert promotion.roll_back(registry) == 2
    assert Registry(registry.url).history().live == 2


@pytest.mark.parametrize("error", [s3_error(412, "PreconditionFailed"), RuntimeError("timed out")])
def test_a_rollback_whose_answer_was_lost_is_looked_for_until_found(registry, error, monkeypatch):
    lose_the_answer(monkeypatch, error)
    fail_to_read_the_rollback(monkeypatch, times=3)
    assert promotion.roll_back(registry) == 2
    assert registry.history().live == 2


def test_a_rollback_whose_fate_is_unknown_says_so(registry, monkeypatch):
    lose_the_answer(monkeypatch, RuntimeError("timed out"))
    fail_to_read_the_rollback(monkeypatch, times=1_000)
    with pytest.raises(InputError, match=r"cannot tell whether .* before you repeat"):
        promotion.roll_back(registry)


def test_a_conflict_is_tried_again_but_not_for_ever(registry, monkeypatch):
    write, conflicts = MemoryFileSystem.pipe_file, iter(range(3))

    def pipe_file(*arguments, **options):
        if next(conflicts, None) is not None:
            raise s3_error(409, "ConditionalRequestConflict")
        write(*arguments, **options)

    monkeypatch.setattr(MemoryFileSystem, "pipe_file", pipe_file)
    assert promotion.roll_back(registry) == 2
    conflicts = iter(range(1_000))
    with pytest.raises(InputError, match="ConditionalRequestConflict"):
        promotion.roll_back(registry)
    assert registry.history().live == 2


def test_a_discarded_upload_goes_though_the_registrys_name_is_like_a_glob(registry):
    fs, path = file_system(registry.url)
    before = fs.find(path)
    registry.discard(registry.upload(MODEL, b""))
    assert fs.find(path) == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the remains wait for a day")
def test_a_killed_upload_is_cleared_by_the_next_and_no_other_folder_is(tmp_path):
    registry = Registry(str(tmp_path / "models"), create=True)
    unlogged = Path(add(registry)).parent.name
    (tmp_path / "models/log/000001.json").unlink()  # as after restoring an older log
    registry = Registry(registry.url)
    running = Registry(registry.url).upload(MODEL, b"")
    code = (
        "import os, pathlib, sys; from nhg_core.registry.store import Registry\n"
        "Registry(sys.argv[1]).upload(pathlib.Path(sys.argv[2]), b''); os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", code, registry.url, MODEL])
    assert killed.returncode == -signal.SIGKILL
    new = Path(add(registry)).parent.name
    left = set(os.listdir(tmp_path / "models/versions"))
    assert left == {unlogged, new, running, f".upload-{running}"}


def test_a_models_digest_is_of_its_network_and_settings_alone(tmp_path):
    def digest_with(files, **fields):
        with MODEL_FORMAT.publishing(url := str(tmp_path / "model")) as folder:
            shutil.copytree(MODEL, folder, dirs_exist_ok=True)
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text("[]")
            manifest = json.loads((MODEL / "manifest.json").read_text())
            MODEL_FORMAT.write_manifest(folder, manifest | fields)
        return model_digest(url)

    stored = Registry(str(MODEL.parent / "registry-1")).history().versions[1].digest
    assert model_digest(str(MODEL)) == stored
    assert digest_with(["trained-on.bin", "tensorboard/events", ".DS_Store"], origin={}) == stored
    assert digest_with([], tuning_recipe="other trials, and the same choice") == stored
    assert stored not in (digest_with(["vocabulary.json"]), digest_with([], decode={}))
