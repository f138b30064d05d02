"""The log, on a disk and on a real S3 server."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from nhg_core.errors import InputError
from nhg_core.registry import promotion
from nhg_core.registry.format import Event
from nhg_core.registry.store import Registry
from tests.registries import MODEL, add, checked_live_url


def test_each_rollback_goes_further_back_and_skips_what_never_was_live(registry):
    with pytest.raises(InputError, match=r"no version of .* is live"):
        registry.live()
    urls = [add(registry, action) for action in ("promoted", "promoted", "turned down", "promoted")]
    assert checked_live_url(registry.url) == urls[3]
    assert [promotion.roll_back(registry) for _ in range(2)] == [2, 1]
    with pytest.raises(InputError, match="no version to go back to"):
        promotion.roll_back(registry)
    assert checked_live_url(registry.url) == urls[0]
    promotion.promote(registry, 3)
    statuses = list(map(registry.history().status, range(1, 5)))
    assert statuses == ["replaced", "rolled back", "live", "rolled back"]
    assert promotion.roll_back(registry) == 1


def test_a_version_that_was_rolled_back_does_not_return_by_another_rollback(on_disk):
    for _ in range(3):
        add(on_disk)
    promotion.promote(on_disk, 2)
    assert [promotion.roll_back(on_disk) for _ in range(2)] == [3, 1]


def test_of_writers_at_once_exactly_one_succeeds(registry):
    add(registry)
    barrier = Barrier(8)

    def write(history):
        event = Event(action="promoted", version=1)
        barrier.wait()
        return event.id if registry.append(event, history) else None

    with ThreadPoolExecutor(8) as pool:
        for _ in range(2):
            winners = list(filter(None, pool.map(write, [registry.history()] * 8)))
            assert winners == [registry.history().events[-1].id]
    assert len(registry.history().events) == 3


def test_a_disk_without_hard_links_still_has_one_winner(on_disk, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    add(on_disk)
    history = on_disk.history()
    events = [Event(action="promoted", version=1) for _ in range(2)]
    assert [on_disk.append(event, history) for event in events] == [True, False]


def test_a_write_that_is_sent_twice_is_known_as_ones_own(on_disk):
    add(on_disk)
    history, event = on_disk.history(), Event(action="promoted", version=1)
    assert [on_disk.append(event, history) for _ in range(2)] == [True, True]


def test_two_rollbacks_at_once_go_back_one_version(on_disk, monkeypatch):
    for _ in range(3):
        add(on_disk)
    monkeypatch.setattr(
        on_disk, "check_model", lambda _: promotion.roll_back(Registry(on_disk.url))
    )
    with pytest.raises(InputError, match="version 2 went live meanwhile"):
        promotion.roll_back(on_disk)
    assert on_disk.history().live == 2


_KILLED_AT_A_WRITE = """
import os, signal, sys
from nhg_core.registry.store import Registry
from tests.registries import add

def count(event, arguments):
    global left
    if event in ("open", "os.mkdir", "os.link", "os.remove") and url in str(arguments[0]):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)

for point in range(1, 200):
    url, left = f"{sys.argv[1]}-{point}", 0
    add(Registry(url, create=True))
    if not os.fork():
        left = point
        sys.addaudithook(count)
        add(Registry(url, create=True))
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(url, status, flush=True)
    if status != -signal.SIGKILL:
        break
"""


def test_a_kill_at_any_file_operation_leaves_the_old_or_the_new_version_live(tmp_path):
    command = [sys.executable, "-c", _KILLED_AT_A_WRITE, tmp_path / "r"]
    lines = subprocess.check_output(command, text=True, cwd=MODEL.parents[2]).splitlines()
    outcomes = set()
    for url, status in (line.rsplit(" ", 1) for line in lines):
        registry = Registry(url, create=True)
        history = registry.history()
        registry.check_model(history.versions[history.live])
        outcomes.add((int(status), history.live))
        assert add(registry) == checked_live_url(url)
    assert outcomes == {(-signal.SIGKILL, 1), (-signal.SIGKILL, 2), (0, 2)}


def test_a_changed_model_is_never_made_live(on_disk):
    first, _ = add(on_disk), add(on_disk)
    Path(first, "weights.safetensors").write_bytes(b"cut")
    for change in (promotion.roll_back, lambda registry: promotion.promote(registry, 1)):
        with pytest.raises(InputError, match="not as it was stored"):
            change(on_disk)
    assert on_disk.history().live == 2


@pytest.mark.parametrize("harm", [Path.unlink, lambda file: file.write_text("{")])
def test_a_damaged_log_is_named(on_disk, harm):
    add(on_disk), add(on_disk)
    harm(Path(on_disk.url, "log", "000001.json"))
    with pytest.raises(InputError, match=r"000001\.json is missing or damaged"):
        checked_live_url(on_disk.url)


def test_a_folder_with_other_things_is_not_made_a_registry(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        Registry(str(tmp_path), create=True)
    shutil.copytree(MODEL, tmp_path / "model")
    with pytest.raises(InputError, match="is a model folder"):
        Registry(str(tmp_path / "model"), create=True)
    assert json.loads((tmp_path / "model" / "manifest.json").read_text())["kind"] == "model"


def test_a_server_that_ignores_conditional_writes_is_refused(monkeypatch, tmp_path):
    pipe = MemoryFileSystem.pipe_file
    monkeypatch.setattr(
        MemoryFileSystem, "pipe_file", lambda fs, to, content, mode: pipe(fs, to, content)
    )
    with pytest.raises(InputError, match="ignores conditional writes"):
        Registry(f"memory://{tmp_path.name}", create=True)
