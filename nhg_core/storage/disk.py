"""Publishing a folder on disk, by renames, with file locks to tell live jobs from dead ones."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from nhg_core.storage import scratch
from nhg_core.storage.inventory import (
    MANIFEST,
    find_damage,
    names_on_disk,
    own_files,
    parse_manifest,
)
from nhg_core.storage.listing import (
    STAGING_PREFIX,
    is_staged,
)
from nhg_core.storage.publishing import NEW, SCRATCH, Destination, Staging, name_clashes

_EARLIER = "earlier"  # in a job's root: the folder that was swapped out


class DiskDestination(Destination):
    """A folder on disk.

    Jobs' roots lie beside it, or inside it if it cannot be renamed, as a mount point cannot.
    """

    def __init__(self, target: Path) -> None:
        super().__init__(LocalFileSystem(), str(target))
        self._target, self._beside = target, f".{target.name}{STAGING_PREFIX}"

    def names(self, folder: str) -> list[str]:
        return [name for name in names_on_disk(Path(folder)) if not is_staged(name)]

    @contextmanager
    def _new_root(self) -> Iterator[str]:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        root = self._target.parent / scratch.new_name(self._beside)
        if self._target.exists():
            # Only a rename tells a bind mount from a plain folder.
            (probe := self._target / scratch.new_name(STAGING_PREFIX)).mkdir()
            try:
                probe.rename(root)
            except OSError:
                root = probe
            with suppress(FileNotFoundError):
                root.rmdir()
        with scratch.locked_folder(root):
            try:
                (root / NEW).mkdir()
                (root / SCRATCH).mkdir()
                yield str(root)
            finally:
                if self._interrupted_root() != str(root):
                    self._discard(root)

    def _roots(self) -> list[str]:
        beside = scratch.folders_named(self._target.parent, self._beside)
        return list(map(str, beside + scratch.folders_named(self._target, STAGING_PREFIX)))

    def _is_dead(self, root: str) -> bool:
        return scratch.has_lost_its_owner(Path(root))

    def _remove_root(self, root: str) -> None:
        if self._is_dead(root):  # a living job removes its own
            self._discard(Path(root))

    def _altered(self, files: Mapping[str, Mapping[str, Any]]) -> set[str]:
        return {name for name, record in files.items() if find_damage(self._target, {name: record})}

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        new, earlier = Path(root, NEW), Path(root, _EARLIER)
        with suppress(OSError):  # there is no folder yet, or its group is not ours to give
            shutil.copymode(self._target, new)
            os.chown(new, -1, self._target.stat().st_gid)
        if names != own or scratch.folders_named(self._target, STAGING_PREFIX):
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
        free_names = dict(name_clashes(foreign, self.names(self.path)))
        for name in foreign:
            self._put(f"{earlier}/{name}", free_names.get(name, name))
            if name in free_names:
                self._say_kept(name, free_names[name])
        earlier.rename(root / "discarded")


def staging_on_disk(target: Path) -> AbstractContextManager[Staging]:
    """Stage and publish a folder that has no manifest. Nothing that is at `target` is deleted."""
    return DiskDestination(target).staging()


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system and the file system can."""
    if sys.platform != "linux" or not hasattr(libc := ctypes.CDLL(None), "renameat2"):
        return False
    at_fdcwd, rename_exchange = -100, 2
    paths = at_fdcwd, os.fsencode(first), at_fdcwd, os.fsencode(second)
    return bool(libc.renameat2(*paths, rename_exchange) == 0)
