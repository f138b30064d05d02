"""Folders with a versioned manifest, which are written and read whole or not at all."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.redaction import logins
from nhg_core.storage.bucket import BucketDestination
from nhg_core.storage.disk import DiskDestination
from nhg_core.storage.inventory import (
    FILES,
    MANIFEST,
    describe_files,
    find_damage,
    is_litter,
    parse_manifest,
)
from nhg_core.storage.listing import file_sizes, published_files
from nhg_core.storage.paths import check_outside_registry
from nhg_core.storage.publishing import Destination, Staging
from nhg_core.storage.scratch import reporting_full_disk, scratch_folder


def file_system(url: str) -> tuple[Any, str]:
    """The file system of a path or URL, and the path within it."""
    if any(re.search("[/?#]", login) for login in logins(url)):  # it would pass for a host's name
        raise InputError(f"cannot open {url}: percent-encode any /, ? or # in its password")
    try:
        fs, path = url_to_fs(url)
    except (ImportError, ValueError) as error:  # a driver is missing, or the scheme is unknown
        raise InputError(f"cannot open {url}: {error}") from None
    fs.invalidate_cache()  # other processes write here too
    return fs, path.rstrip("/") or path


def destination(fs: Any, path: str) -> Destination:
    """The publisher of the folder at `path`, for a disk or a bucket."""
    if isinstance(fs, LocalFileSystem):
        return DiskDestination(Path(path).resolve())
    return BucketDestination(fs, path)


@contextmanager
def reaching(verb: str, url: str) -> Iterator[None]:
    """Turn any error into "cannot VERB URL". Each store has its own, and many are no OSError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot {verb} {url}: {error}") from error


class DamagedFolderError(InputError):
    """A folder's files are not those that its manifest lists."""


class OpenFolder(NamedTuple):
    """A stored folder on disk. `files` are the manifest's records of the files that were read.

    A record is empty if the folder is older than such lists.
    """

    path: Path
    manifest: dict[str, Any]
    files: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class FolderFormat:
    """One kind of stored folder.

    `entries` are the top-level names that belong to it. Those that are also `extras` are read only
    on request, and a copy of the folder may lack them.
    """

    kind: str
    version: int
    entries: frozenset[str]
    extras: frozenset[str] = frozenset()

    def write_manifest(self, folder: Path | str, fields: Mapping[str, Any]) -> None:
        """Write a manifest with these fields. Publishing adds the list of the folder's files."""
        manifest = {"kind": self.kind, "format_version": self.version, **fields}
        text = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
        fs, path = file_system(str(folder))
        fs.pipe_file(f"{path}/{MANIFEST}", text.encode("utf-8"))

    def read_manifest(self, url: str) -> dict[str, Any]:
        """The folder's manifest. A folder of another kind or a newer format is refused."""
        return self._parse(self._manifest_bytes(url), url)

    @contextmanager
    def reading(
        self, url: str, entries: Collection[str] | None = None, *, private: bool = False
    ) -> Iterator[OpenFolder]:
        """Yield the folder on disk, with `entries` (by default all but the extras) checked.

        A folder on disk is read where it lies, so leaving the context raises if it was replaced
        meanwhile. `private` gives a copy instead, which suits a reader that stays for long.
        """
        content = self._manifest_bytes(url)
        manifest = self._parse(content, url)
        fs, path = file_system(url)
        wanted = self.entries - self.extras if entries is None else entries
        with ExitStack() as stack:
            with _unchanged(url, content), reaching("read", url):
                files = manifest.get(FILES)
                if files is None:
                    files = {name: {} for name in published_files(fs, path) if not is_litter(name)}
                files = {name: files[name] for name in files if name.split("/")[0] in wanted}
                folder = Path(path)
                if is_copy := private or not isinstance(fs, LocalFileSystem):
                    folder = stack.enter_context(scratch_folder())
                    with reporting_full_disk(str(folder.parents[1])):
                        (folder / MANIFEST).write_bytes(content)
                        with suppress(FileNotFoundError):  # named below
                            fetch_files(fs, path, files, folder)
                if damage := find_damage(folder, files):
                    raise DamagedFolderError(
                        f"the {self.kind} folder {url} is damaged: {damage}. "
                        "Restore it, or make it again"
                    )
            if not is_copy:
                stack.enter_context(_unchanged(url, content))
            yield OpenFolder(folder, manifest, files)

    def check_destination(self, url: str) -> None:
        """Refuse, before any work is done, a `url` that is unwritable or holds something else."""
        fs, path = file_system(url)
        check_outside_registry(url, only_records=True)
        with reaching("write", url):
            if fs.isfile(path):
                raise InputError(f"{url} is a file: name a folder for the {self.kind}")
            if isinstance(fs, LocalFileSystem):
                target = Path(path).resolve()
                nearest = next(filter(Path.exists, (target, *target.parents)))
                if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                    raise InputError(f"cannot write {url}: {nearest} is not a writable folder")
            publisher = destination(fs, path)
            for _ in range(3):  # between these looks, another job may start or end publishing
                content = publisher.read(f"{publisher.path}/{MANIFEST}")
                if content is None and (staged := publisher.interrupted()):
                    content = publisher.read(f"{staged}/{MANIFEST}")
                if content is not None:
                    self._parse(content, url)
                    return
                names = [name for name in publisher.names(publisher.path) if name[-1] != "/"]
                if not (foreign := [name for name in names if not is_litter(name)]):
                    return
        raise InputError(
            f"{url} holds {foreign[0]}, which is not part of a finished {self.kind}: "
            "choose a new or empty folder"
        )

    @contextmanager
    def staging(self, url: str) -> Iterator[Staging]:
        """Yield a folder that any worker can fill. On success it replaces the one at `url`."""
        self.check_destination(url)
        with self._staging(url) as staging:
            yield staging
            with reaching("write", url):
                self._list_files(staging.folder)

    @contextmanager
    def publishing(self, url: str, *, is_checked: bool = False) -> Iterator[Path]:
        """Yield a local folder to fill. On success it replaces any earlier one at `url`.

        `is_checked` says that `check_destination` passed before the work, which is now done, so
        that files which came since must not stop it.
        """
        if not is_checked:
            self.check_destination(url)
        fs, path = file_system(url)
        if isinstance(fs, LocalFileSystem):
            with self._staging(url) as staging:
                yield Path(staging.folder)
                self._list_files(staging.folder)
            return
        with reaching("write", url), destination(fs, path).own_root():
            pass  # a bucket tells whether it is writable only when it is written to
        with scratch_folder() as folder:
            yield folder
            names = self._list_files(str(folder))
            with self._staging(url) as staging, reaching("write", url):
                _, staged = file_system(staging.folder)
                for name in [*names, MANIFEST]:
                    fs.put_file(str(folder / name), f"{staged}/{name}")

    @contextmanager
    def _staging(self, url: str) -> Iterator[Staging]:
        publisher = destination(*file_system(url))
        # A fault of the caller's own must not pass for the store's.
        with reporting_full_disk(url), ExitStack() as stack:
            with reaching("write", url):
                check_kind = partial(self._check_kind, url=url)
                staging = stack.enter_context(publisher.staging(check_kind))
            yield staging
            with reaching("write", url):
                stack.close()

    def _list_files(self, staged: str) -> list[str]:
        """Add the files to the manifest, and return their names."""
        fs, path = file_system(staged)
        manifest = json.loads(fs.cat_file(f"{path}/{MANIFEST}"))
        if isinstance(fs, LocalFileSystem):
            files = describe_files(Path(path))
            os.unlink(f"{path}/{MANIFEST}")  # it may be a hard link to another folder's
        else:  # workers wrote these, and checksums would mean downloading them all
            sizes = sorted(file_sizes(fs, path).items())
            files = {name: {"size": size} for name, size in sizes if name != MANIFEST}
        self.write_manifest(staged, manifest | {FILES: files})
        return list(files)

    def _manifest_bytes(self, url: str) -> bytes:
        fs, path = file_system(url)
        with reaching("read", url):
            if (content := destination(fs, path).read(f"{path}/{MANIFEST}")) is not None:
                return content
            if not fs.exists(path):
                raise InputError(f"the {self.kind} folder {url} does not exist")
            _refuse_if_interrupted(url, self.kind)
        raise InputError(f"{url} is not a {self.kind} folder: it has no {MANIFEST}")

    def _parse(self, content: bytes, url: str) -> dict[str, Any]:
        if (manifest := parse_manifest(content)) is None:
            raise InputError(f"{url}/{MANIFEST} is damaged, or was not written by NHG")
        self._check_kind(manifest, url)
        return manifest

    def _check_kind(self, manifest: Mapping[str, Any], url: str) -> None:
        kind, version = manifest["kind"], int(manifest["format_version"])
        if kind != self.kind:
            raise InputError(f"{url} is a {kind} folder, not a {self.kind} folder")
        if version > self.version:
            raise InputError(
                f"{url} has {kind} format {version}, and this NHG reads up to {self.version}: "
                "upgrade NHG"
            )


@contextmanager
def local_copy(url: str) -> Iterator[Path]:
    """Yield any folder itself if it is on disk, or else a temporary download of all of it.

    A download never mixes two of NHG's folders. `FolderFormat.reading` also checks each file.
    """
    fs, path = file_system(url)
    if isinstance(fs, LocalFileSystem):
        yield Path(path)
        return
    with scratch_folder() as folder:
        with reaching("read", url):
            content = destination(fs, path).read(f"{path}/{MANIFEST}")
            names = published_files(fs, path)
            if content is None:
                _refuse_if_interrupted(url, "folder")
                if MANIFEST in names:  # it came before the listing ended
                    content = fs.cat_file(f"{path}/{MANIFEST}")
                    names = published_files(fs, path)
        guard: AbstractContextManager[Any] = _unchanged(url, content) if content else ExitStack()
        with guard, reaching("read", url):
            fetch_files(fs, path, names, folder)
        yield folder


def fetch_files(fs: Any, path: str, names: Iterable[str], folder: Path) -> None:
    """Bring these files of a folder, on disk or in a bucket, into a local one."""
    for name in names:
        source, target = f"{path}/{name}", folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(fs, LocalFileSystem):
            link_or_copy(source, target)
        else:
            fs.get_file(source, str(target))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Give a published file a second name. Nothing writes into one, so two folders can share it."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:  # another disk, or one without hard links
        shutil.copyfile(source, target)


@contextmanager
def _unchanged(url: str, manifest: bytes) -> Iterator[None]:
    """Raise at the end if the folder was replaced, which also explains any other fault."""

    def check() -> None:
        fs, path = file_system(url)
        replaced = InputError(f"{url} was replaced while it was being read: try again")
        with reaching("read", url):
            try:
                if fs.cat_file(f"{path}/{MANIFEST}") != manifest:
                    raise replaced
            except FileNotFoundError as error:
                raise replaced from error

    try:
        yield
    except Exception:
        check()
        raise
    check()


def _refuse_if_interrupted(url: str, kind: str) -> None:
    fs, path = file_system(url)
    if fs.isdir(path) and (staged := destination(fs, path).interrupted()):
        remedy = f"the new {kind} is whole at {fs.unstrip_protocol(staged)}"
        if isinstance(fs, LocalFileSystem):  # there, files are moved
            remedy = "try again, or repeat that job's command"
        raise InputError(
            f"{url} is being replaced, or the job that was replacing it was stopped: {remedy}"
        )
