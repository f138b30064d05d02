"""The protocol that builds a folder out of sight, then puts it in place of an earlier one.

Each job stages under a hidden root of its own. Jobs take turns to publish, and each first finishes
or clears what killed ones left. `disk` and `bucket` supply the operations. The steps are under
"Stored folders" in docs/pipeline.md.
"""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from nhg_core.logs import log
from nhg_core.storage import scratch
from nhg_core.storage.inventory import (
    FILES,
    MANIFEST,
    own_files,
    parse_manifest,
)
from nhg_core.storage.listing import (
    file_sizes,
    remove_files,
)

# In a job's root.
NEW, SCRATCH = "new", "scratch"
CLAIM = "claim"  # while the job has, or asks for, the turn to publish; holds its lease in seconds
_JOURNAL = "journal.json"  # while files are replaced one by one; lists those to delete

_SECONDS_BETWEEN_TRIES = 0.2

ManifestCheck = Callable[[dict[str, Any]], None]


class Staging(NamedTuple):
    """Two URLs in the destination's storage: the folder to fill, and room for working files."""

    folder: str
    scratch: str


class Destination(ABC):
    """Where a folder is published. Subclasses supply what a disk and a bucket do differently."""

    def __init__(self, fs: Any, path: str) -> None:
        self.fs, self.path = fs, path

    @contextmanager
    def staging(self, check: ManifestCheck = lambda _: None) -> Iterator[Staging]:
        """Yield a folder to fill, and publish it. `check` may refuse the manifest in its way."""
        with self.own_root() as root:
            yield Staging(self.url(f"{root}/{NEW}"), self.url(f"{root}/{SCRATCH}"))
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
        return root and f"{root}/{NEW}"

    def read(self, file: str) -> bytes | None:
        """The file's present content, or None if there is no such file."""
        self.fs.invalidate_cache()
        try:
            return bytes(self.fs.cat_file(file))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None

    def url(self, path: str) -> str:
        """The URL of a path in this store."""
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
        root = next((root for root in halfway if self._has(root, f"{NEW}/{MANIFEST}")), None)
        return None if root and self._has(self.path, MANIFEST) else root

    def _has(self, folder: str, name: str) -> bool:
        return self.read(f"{folder}/{name}") is not None

    @contextmanager
    def _turn(self, root: str) -> Iterator[None]:
        """Keep other jobs from publishing, by Lamport's one-bit algorithm.

        Each claim has a name of its own, so a job that was counted dead can undo nobody else's.
        """
        claim, lease = f"{root}/{CLAIM}", str(self._lease(root)).encode()
        try:
            gives_way = False
            while True:
                if not gives_way:
                    self.fs.pipe_file(claim, lease)
                others = (other for other in self._roots() if other != root)
                rivals = [other for other in others if self._has(other, CLAIM)]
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
        """Finish an interrupted job's folder, and remove the roots of dead and lapsed jobs.

        Without its staged files, a job that was only slow can copy nothing more into place.
        """
        interrupted = self._interrupted_root()
        for other in set(self._roots()) - {root, interrupted}:
            if other in lapsed or self._is_dead(other) or self._has(other, _JOURNAL):
                self._remove_root(other)
        if interrupted:
            self._finish(interrupted)
            self._remove_root(interrupted)

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        """Replace the files one by one, which leaves those of others where they are."""
        new = set(self.names(f"{root}/{NEW}"))
        self._check_staged(root)
        for name, free_name in name_clashes(names - own, new):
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
        """Move the staged files into place. Any job may repeat this, after a stop at any point."""
        names = self.names(f"{root}/{NEW}")
        for name in json.loads(self.read(f"{root}/{_JOURNAL}") or b"[]"):
            self._check_staged(root)
            self._delete(name)
        self._check_staged(root)
        for name in sorted(names, key=lambda name: name == MANIFEST):
            self._put(f"{root}/{NEW}/{name}", name)
        with suppress(Exception):  # the folder is whole, and the root goes next
            self.fs.rm_file(f"{root}/{_JOURNAL}")

    def _unaltered(self, manifest: Mapping[str, Any] | None, own: set[str]) -> set[str]:
        """Those of NHG's `own` files that are as it wrote them, and so may be deleted.

        A file that somebody has written over is theirs, and so is a model around it.
        """
        listed = (manifest or {}).get(FILES, {})
        altered = self._altered({name: listed[name] for name in own if name in listed})
        manifests = (name for name in altered if name.endswith(f"/{MANIFEST}"))
        inner = tuple(name.removesuffix(MANIFEST) for name in manifests)
        return {name for name in own - altered if not name.startswith(inner)}

    def _altered(self, files: Mapping[str, Mapping[str, Any]]) -> set[str]:
        """The files whose size differs from their record. A checksum would mean a download."""
        sizes = file_sizes(self.fs, self.path) if files else {}
        return {name for name, record in files.items() if sizes.get(name) != record["size"]}

    def _say_kept(self, name: str, free_name: str) -> None:
        log.warning(
            "%s was not written by NHG, which now needs its name: it is kept as %s",
            self.url(f"{self.path}/{name}"),
            free_name,
        )


def name_clashes(foreign: Iterable[str], new: Collection[str]) -> Iterator[tuple[str, str]]:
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
