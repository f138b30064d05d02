"""Building a folder out of sight, then putting it in place of an earlier one.

Each job stages under a root of its own. Jobs take turns to publish, and each first finishes or
clears what killed ones left. docs/storage.md has the steps.
"""

import ctypes
import json
import os
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage import scratch
from nhg_core.storage.inventory import (
    FILES,
    MANIFEST,
    find_damage,
    names_on_disk,
    own_files,
    parse_manifest,
)

__all__ = ["MANIFEST", "Staging", "destination", "published_files", "staging_on_disk"]

_PREFIX = ".partial-"

# In a job's root.
_NEW, _SCRATCH = "new", "scratch"
_CLAIM = "claim"  # while the job has, or asks for, the turn to publish; holds its lease in seconds
_JOURNAL = "journal.json"  # while files are replaced one by one; lists those to delete
_OWNER = "owner"  # in a bucket: the job's process
_CLOCK = "clock"  # in a bucket: written to learn the store's time
_EARLIER = "earlier"  # on disk: the folder that was swapped out

# How long a job may take to publish in a bucket before another counts it as dead.
_LEASE_SECONDS, _LEASE_SECONDS_PER_FILE, _LEASE_BYTES_PER_SECOND = 20, 0.5, 10e6
_SECONDS_BETWEEN_TRIES = 0.2

ManifestCheck = Callable[[dict[str, Any]], None]


class Staging(NamedTuple):
    """Two URLs in the destination's storage: the folder to fill, and room for working files."""

    folder: str
    scratch: str


class Destination(ABC):
    """The place of a folder. Subclasses supply what a disk and a bucket do differently."""

    def __init__(self, fs: Any, path: str) -> None:
        self.fs, self.path = fs, path

    @contextmanager
    def staging(self, check: ManifestCheck = lambda _: None) -> Iterator[Staging]:
        """Yield a folder to fill, and publish it. `check` may refuse the manifest in its way."""
        with self.own_root() as root:
            yield Staging(self.url(f"{root}/{_NEW}"), self.url(f"{root}/{_SCRATCH}"))
            with self._turn(root):
                if earlier := parse_manifest(self.read(f"{self.path}/{MANIFEST}")):
                    check(earlier)
                names = set(self.names(self.path))
                self._publish(root, names, self._unaltered(earlier, own_files(earlier, names)))

    @contextmanager
    def own_root(self) -> Iterator[str]:
        """Yield a new hidden folder for this job, having dealt with those of killed jobs."""
        with self._new_root() as root:
            others = (other for other in self._roots() if other != root)
            if self.interrupted() or any(map(self._is_dead, others)):
                with self._turn(root):
                    pass
            yield root

    def interrupted(self) -> str | None:
        """The staged folder that is, or was when its job stopped, halfway into place, if any."""
        root = self._interrupted_root()
        return root and f"{root}/{_NEW}"

    def read(self, file: str) -> bytes | None:
        self.fs.invalidate_cache()
        try:
            return bytes(self.fs.cat_file(file))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None

    def url(self, path: str) -> str:
        return path

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """All that `folder` holds at any depth, relative to it, without what is being staged."""

    @abstractmethod
    def _new_root(self) -> AbstractContextManager[str]: ...

    @abstractmethod
    def _roots(self) -> list[str]: ...

    @abstractmethod
    def _is_dead(self, root: str) -> bool: ...

    @abstractmethod
    def _remove_root(self, root: str) -> None: ...

    @abstractmethod
    def _put(self, source: str, name: str) -> None:
        """Make the file `source`, which may or may not remain, the destination's `name`."""

    @abstractmethod
    def _delete(self, name: str) -> None: ...

    @abstractmethod
    def _check_staged(self, root: str) -> None:
        """Raise if another job has counted this one dead. No deletion may follow that."""

    def _lease(self, root: str) -> float:
        return 0

    def _has_lapsed(self, rival: str, root: str) -> bool:
        return self._is_dead(rival)

    def _interrupted_root(self) -> str | None:
        halfway = (root for root in self._roots() if self._has(root, _JOURNAL))
        root = next((root for root in halfway if self._has(root, f"{_NEW}/{MANIFEST}")), None)
        return None if root and self._has(self.path, MANIFEST) else root

    def _has(self, folder: str, name: str) -> bool:
        return self.read(f"{folder}/{name}") is not None

    @contextmanager
    def _turn(self, root: str) -> Iterator[None]:
        """Keep other jobs from publishing, by Lamport's one-bit algorithm.

        Each claim has a name of its own, so a job that was counted dead can undo nobody else's.
        """
        claim, lease = f"{root}/{_CLAIM}", str(self._lease(root)).encode()
        try:
            gives_way = False
            while True:
                if not gives_way:
                    self.fs.pipe_file(claim, lease)
                rivals = [it for it in self._roots() if it != root and self._has(it, _CLAIM)]
                living = [rival for rival in rivals if not self._has_lapsed(rival, root)]
                if not (living or gives_way):
                    break
                if gives_way := any(rival < root for rival in living):
                    remove_files(self.fs, [claim])
                time.sleep(_SECONDS_BETWEEN_TRIES)
            self._settle(root, rivals)
            yield
        finally:
            with suppress(Exception):  # the store may be what failed; then the claim lapses
                self.fs.rm_file(claim)

    def _settle(self, root: str, lapsed: Collection[str]) -> None:
        """Without its staged files, a job that was only slow can copy nothing more into place."""
        interrupted = self._interrupted_root()
        for other in set(self._roots()) - {root, interrupted}:
            if other in lapsed or self._is_dead(other) or self._has(other, _JOURNAL):
                self._remove_root(other)
        if interrupted:
            self._finish(interrupted)
            self._remove_root(interrupted)

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        """Replace the files one by one, which leaves those of others where they are."""
        new = set(self.names(f"{root}/{_NEW}"))
        self._check_staged(root)
        for name, free_name in _clashes(names - own, new):
            self._put(f"{self.path}/{name}", free_name)
            self._delete(name)
            self._say_kept(name, free_name)
        self.fs.pipe_file(f"{root}/{_JOURNAL}", json.dumps(sorted(own - new)).encode())
        # The manifest marks a folder as whole, so it is the first to go and the last to arrive.
        if MANIFEST in own:
            self._check_staged(root)
            self._delete(MANIFEST)
        self._finish(root)

    def _finish(self, root: str) -> None:
        """May be repeated, by any job, after a stop at any point."""
        names = self.names(f"{root}/{_NEW}")
        for name in json.loads(self.read(f"{root}/{_JOURNAL}") or b"[]"):
            self._check_staged(root)
            self._delete(name)
        self._check_staged(root)
        for name in sorted(names, key=lambda name: name == MANIFEST):
            self._put(f"{root}/{_NEW}/{name}", name)
        with suppress(Exception):  # the folder is whole, and the root goes next
            self.fs.rm_file(f"{root}/{_JOURNAL}")

    def _unaltered(self, manifest: Mapping[str, Any] | None, own: set[str]) -> set[str]:
        """A file of NHG's that somebody has written over is theirs, and so is a model around it."""
        listed = (manifest or {}).get(FILES, {})
        altered = self._altered({name: listed[name] for name in own if name in listed})
        inner = tuple(it.removesuffix(MANIFEST) for it in altered if it.endswith(f"/{MANIFEST}"))
        return {name for name in own - altered if not name.startswith(inner)}

    def _altered(self, files: Mapping[str, Mapping[str, Any]]) -> set[str]:
        """By size alone, since a checksum would mean a download."""
        sizes = file_sizes(self.fs, self.path) if files else {}
        return {name for name, record in files.items() if sizes.get(name) != record["size"]}

    def _say_kept(self, name: str, free_name: str) -> None:
        log.warning(
            "%s was not written by NHG, which now needs its name: it is kept as %s",
            self.url(f"{self.path}/{name}"),
            free_name,
        )


class _Disk(Destination):
    """Roots lie beside the folder, or inside it if it cannot be renamed, as a mount point."""

    def __init__(self, target: Path) -> None:
        super().__init__(LocalFileSystem(), str(target))
        self._target, self._beside = target, f".{target.name}{_PREFIX}"

    def names(self, folder: str) -> list[str]:
        return [name for name in names_on_disk(Path(folder)) if not _is_staged(name)]

    @contextmanager
    def _new_root(self) -> Iterator[str]:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        root = self._target.parent / scratch.new_name(self._beside)
        if self._target.exists():
            # Only a rename tells a bind mount from a plain folder.
            (probe := self._target / scratch.new_name(_PREFIX)).mkdir()
            try:
                probe.rename(root)
            except OSError:
                root = probe
            with suppress(FileNotFoundError):
                root.rmdir()
        with scratch.locked_folder(root):
            try:
                (root / _NEW).mkdir()
                (root / _SCRATCH).mkdir()
                yield str(root)
            finally:
                if self._interrupted_root() != str(root):
                    self._discard(root)

    def _roots(self) -> list[str]:
        beside = scratch.folders_named(self._target.parent, self._beside)
        return list(map(str, beside + scratch.folders_named(self._target, _PREFIX)))

    def _is_dead(self, root: str) -> bool:
        return scratch.has_lost_its_owner(Path(root))

    def _remove_root(self, root: str) -> None:
        if self._is_dead(root):  # a living job removes its own
            self._discard(Path(root))

    def _altered(self, files: Mapping[str, Mapping[str, Any]]) -> set[str]:
        return {name for name, record in files.items() if find_damage(self._target, {name: record})}

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        new, earlier = Path(root, _NEW), Path(root, _EARLIER)
        with suppress(OSError):  # there is no folder yet, or its group is not ours to give
            shutil.copymode(self._target, new)
            os.chown(new, -1, self._target.stat().st_gid)
        if names != own or scratch.folders_named(self._target, _PREFIX):
            super()._publish(root, names, own)
        elif not names:
            try:
                new.rename(self._target)  # takes the place of an empty folder, and of no other
            except OSError:
                super()._publish(root, set(self.names(self.path)), own)
        else:
            new.rename(earlier)
            if not _exchange(earlier, self._target):
                earlier.rename(new)
                self._target.rename(earlier)
                new.rename(self._target)
            self._clear_earlier(Path(root))

    def _check_staged(self, root: str) -> None:
        """A lock never lapses."""

    def _put(self, source: str, name: str) -> None:
        (self._target / name).parent.mkdir(parents=True, exist_ok=True)
        if not (name.endswith("/") and (self._target / name).is_dir()):
            os.replace(source, self._target / name)

    def _delete(self, name: str) -> None:
        with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
            (self._target / name).unlink()
        with suppress(OSError):  # not empty
            for folder in PurePosixPath(name).parents[:-1]:
                (self._target / folder).rmdir()

    def _discard(self, root: Path) -> None:
        self._clear_earlier(root)
        for finished in root.glob(f"*/{MANIFEST}"):  # first, so that no remnant looks whole
            finished.unlink(missing_ok=True)
        shutil.rmtree(root, ignore_errors=True)

    def _clear_earlier(self, root: Path) -> None:
        """Bring back what others put in the folder at the moment of the swap."""
        if not (earlier := root / _EARLIER).exists():
            return
        if not self._target.exists():  # stopped between the two renames
            earlier.rename(self._target)
            return
        names = set(self.names(str(earlier)))
        foreign = names - own_files(parse_manifest(self.read(f"{earlier}/{MANIFEST}")), names)
        free_names = dict(_clashes(foreign, self.names(self.path)))
        for name in foreign:
            self._put(f"{earlier}/{name}", free_names.get(name, name))
            if name in free_names:
                self._say_kept(name, free_names[name])
        earlier.rename(root / "discarded")


class _Bucket(Destination):
    """Roots lie inside the folder, which needs no rights outside it."""

    def url(self, path: str) -> str:
        return str(self.fs.unstrip_protocol(path))

    def names(self, folder: str) -> list[str]:
        return published_files(self.fs, folder)

    @contextmanager
    def _new_root(self) -> Iterator[str]:
        root = f"{self.path}/{scratch.new_name(_PREFIX)}"
        try:
            self.fs.pipe_file(f"{root}/{_OWNER}", scratch.this_process())
            yield root
        finally:
            with suppress(Exception):  # the bucket may be what failed; a later job clears up
                if self._interrupted_root() != root:  # else it holds the only whole folder
                    self._remove_root(root)

    def _roots(self) -> list[str]:
        self.fs.invalidate_cache()
        try:
            entries = [entry.rstrip("/") for entry in self.fs.ls(self.path, detail=False)]
        except FileNotFoundError:
            return []
        return [entry for entry in entries if _is_staged(entry.rpartition("/")[2])]

    def _is_dead(self, root: str) -> bool:
        if scratch.has_ended(self.read(f"{root}/{_OWNER}") or b""):
            return True
        limit = time.time() - scratch.ABANDONED_AFTER_SECONDS
        with suppress(FileNotFoundError):  # its job is removing it
            files = file_sizes(self.fs, root)
            return bool(files) and all(self._modified(f"{root}/{it}") < limit for it in files)
        return False

    def _lease(self, root: str) -> float:
        sizes = file_sizes(self.fs, f"{root}/{_NEW}")
        for_files = len(sizes) * _LEASE_SECONDS_PER_FILE
        return _LEASE_SECONDS + for_files + sum(sizes.values()) / _LEASE_BYTES_PER_SECOND

    def _has_lapsed(self, rival: str, root: str) -> bool:
        if self._is_dead(rival):
            return True
        self.fs.pipe_file(f"{root}/{_CLOCK}", b"now")
        try:
            age = self._modified(f"{root}/{_CLOCK}") - self._modified(f"{rival}/{_CLAIM}")
            return age > float(self.fs.cat_file(f"{rival}/{_CLAIM}"))
        except FileNotFoundError:
            return False

    def _modified(self, file: str) -> float:
        self.fs.invalidate_cache()
        return float(self.fs.modified(file).timestamp())

    def _interrupted_root(self) -> str | None:
        if self._has(self.path, MANIFEST):
            return None
        # The first release's roots have no owner and no journal.
        older = (root for root in self._roots() if not self._has(root, _OWNER))
        whole = (root for root in older if self._has(root, f"{_NEW}/{MANIFEST}"))
        return super()._interrupted_root() or next(whole, None)

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        try:
            self.fs.cat_file(f"{root}/{_OWNER}")  # gone if the root was cleared, then written to
            super()._publish(root, names, own)
        except FileNotFoundError:
            if self._has(root, f"{_NEW}/{MANIFEST}") and self._has(root, _OWNER):
                raise
            raise InputError(
                f"this job stalled, and another took its place in writing {self.url(self.path)}: "
                "look at what is there, and repeat the command if need be"
            ) from None

    def _check_staged(self, root: str) -> None:
        self.fs.invalidate_cache()
        self.fs.info(f"{root}/{_NEW}/{MANIFEST}")

    def _finish(self, root: str) -> None:
        if not self._has(root, _OWNER):  # the first release's, unless it was just cleared
            manifest = parse_manifest(self.fs.cat_file(f"{root}/{_NEW}/{MANIFEST}"))
            stale = own_files(manifest, self.names(self.path)) - set(self.names(f"{root}/{_NEW}"))
            for name in stale:
                self._delete(name)
        super()._finish(root)

    def _remove_root(self, root: str) -> None:
        with suppress(FileNotFoundError):  # first, so that no remnant looks whole
            self.fs.rm_file(f"{root}/{_NEW}/{MANIFEST}")
        remove_files(self.fs, (f"{root}/{it}" for it in file_sizes(self.fs, root) if it != _OWNER))
        remove_files(self.fs, [f"{root}/{_OWNER}"])

    def _put(self, source: str, name: str) -> None:
        self.fs.cp_file(source, f"{self.path}/{name}")

    def _delete(self, name: str) -> None:
        remove_files(self.fs, [f"{self.path}/{name}"])


def destination(fs: Any, path: str) -> Destination:
    return _Disk(Path(path).resolve()) if isinstance(fs, LocalFileSystem) else _Bucket(fs, path)


def staging_on_disk(target: Path) -> AbstractContextManager[Staging]:
    """For a folder without a manifest. Nothing that is at `target` is deleted."""
    return _Disk(target).staging()


def published_files(fs: Any, path: str) -> list[str]:
    """The files of a folder, relative to it, without what is being staged inside it."""
    return [name for name in file_sizes(fs, path) if not _is_staged(name)]


def file_sizes(fs: Any, path: str) -> dict[str, int]:
    """Of the files under `path`, by their relative names."""
    fs.invalidate_cache()
    found = fs.find(path, detail=True)
    # Some S3 servers keep listing a prefix whose objects are gone.
    files = (name for name, info in found.items() if info["type"] == "file" and name[-1] != "/")
    return {name.removeprefix(f"{path}/"): found[name]["size"] for name in files}


def remove_files(fs: Any, files: Iterable[str]) -> None:
    """Unlike fsspec's `rm`, this reads no path as a glob. A file that is gone is no fault."""

    def remove(file: str) -> None:
        with suppress(FileNotFoundError):
            fs.rm_file(file)

    with ThreadPoolExecutor(16) as pool:  # a bucket answers slowly
        list(pool.map(remove, files))


def _is_staged(name: str) -> bool:
    return scratch.has_prefix(name.partition("/")[0], _PREFIX)


def _clashes(foreign: Iterable[str], new: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each of the `foreign` names that is in the way of a `new` one, with a name that is free."""
    suffix = scratch.new_name(".kept-")
    files = {PurePosixPath(name) for name in new if not name.endswith("/")}
    folders = {folder for name in new for folder in PurePosixPath(f"{name}_").parents}
    for name in sorted(foreign):
        path = PurePosixPath(name)
        taken = next((part for part in (path, *path.parents) if part in files), None)
        if taken is None and path in folders and not name.endswith("/"):
            taken = path
        if taken is not None:
            yield name, f"{taken}{suffix}{name.removeprefix(str(taken))}"


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system and the file system can."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "renameat2"):
        return False
    at_fdcwd, rename_exchange = -100, 2
    paths = at_fdcwd, os.fsencode(first), at_fdcwd, os.fsencode(second)
    return bool(libc.renameat2(*paths, rename_exchange) == 0)
