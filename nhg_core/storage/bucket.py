"""Publishing a folder in a bucket, file by file, with leases to tell live jobs from dead ones."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nhg_core.errors import InputError
from nhg_core.storage import scratch
from nhg_core.storage.inventory import (
    MANIFEST,
    own_files,
    parse_manifest,
)
from nhg_core.storage.listing import (
    STAGING_PREFIX,
    file_sizes,
    is_staged,
    published_files,
    remove_files,
)
from nhg_core.storage.publishing import CLAIM, NEW, Destination

# In a job's root.
_OWNER = "owner"  # the job's process
_CLOCK = "clock"  # written to learn the store's time

# How long a job may take to publish before another counts it as dead.
_LEASE_SECONDS, _LEASE_SECONDS_PER_FILE, _LEASE_BYTES_PER_SECOND = 20, 0.5, 10e6


class BucketDestination(Destination):
    """A folder in a bucket. Jobs' roots lie inside it, so a job needs no rights outside it."""

    def url(self, path: str) -> str:
        return str(self.fs.unstrip_protocol(path))

    def names(self, folder: str) -> list[str]:
        return published_files(self.fs, folder)

    @contextmanager
    def _new_root(self) -> Iterator[str]:
        root = f"{self.path}/{scratch.new_name(STAGING_PREFIX)}"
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
        return [entry for entry in entries if is_staged(entry.rpartition("/")[2])]

    def _is_dead(self, root: str) -> bool:
        if scratch.has_ended(self.read(f"{root}/{_OWNER}") or b""):
            return True
        limit = time.time() - scratch.ABANDONED_AFTER_SECONDS
        with suppress(FileNotFoundError):  # its job is removing it
            files = [f"{root}/{name}" for name in file_sizes(self.fs, root)]
            return bool(files) and all(self._modified(file) < limit for file in files)
        return False

    def _lease(self, root: str) -> float:
        sizes = file_sizes(self.fs, f"{root}/{NEW}")
        for_files = len(sizes) * _LEASE_SECONDS_PER_FILE
        return _LEASE_SECONDS + for_files + sum(sizes.values()) / _LEASE_BYTES_PER_SECOND

    def _has_lapsed(self, rival: str, root: str) -> bool:
        if self._is_dead(rival):
            return True
        self.fs.pipe_file(f"{root}/{_CLOCK}", b"now")
        try:
            age = self._modified(f"{root}/{_CLOCK}") - self._modified(f"{rival}/{CLAIM}")
            return age > float(self.fs.cat_file(f"{rival}/{CLAIM}"))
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
        whole = (root for root in older if self._has(root, f"{NEW}/{MANIFEST}"))
        return super()._interrupted_root() or next(whole, None)

    def _publish(self, root: str, names: set[str], own: set[str]) -> None:
        try:
            self.fs.cat_file(f"{root}/{_OWNER}")  # gone if the root was cleared, then written to
            super()._publish(root, names, own)
        except FileNotFoundError:
            if self._has(root, f"{NEW}/{MANIFEST}") and self._has(root, _OWNER):
                raise
            raise InputError(
                f"this job stalled, and another took its place in writing {self.url(self.path)}: "
                "look at what is there, and repeat the command if need be"
            ) from None

    def _check_staged(self, root: str) -> None:
        self.fs.invalidate_cache()
        self.fs.info(f"{root}/{NEW}/{MANIFEST}")

    def _finish(self, root: str) -> None:
        if not self._has(root, _OWNER):  # the first release's, unless it was just cleared
            manifest = parse_manifest(self.fs.cat_file(f"{root}/{NEW}/{MANIFEST}"))
            stale = own_files(manifest, self.names(self.path)) - set(self.names(f"{root}/{NEW}"))
            for name in stale:
                self._delete(name)
        super()._finish(root)

    def _remove_root(self, root: str) -> None:
        with suppress(FileNotFoundError):  # first, so that no remnant looks whole
            self.fs.rm_file(f"{root}/{NEW}/{MANIFEST}")
        names = file_sizes(self.fs, root)
        remove_files(self.fs, (f"{root}/{name}" for name in names if name != _OWNER))
        remove_files(self.fs, [f"{root}/{_OWNER}"])

    def _put(self, source: str, name: str) -> None:
        self.fs.cp_file(source, f"{self.path}/{name}")

    def _delete(self, name: str) -> None:
        remove_files(self.fs, [f"{self.path}/{name}"])
