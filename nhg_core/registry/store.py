"""Reading and writing a registry.

Every change is one new file in the log, which only one writer can create. So a change takes
effect whole or not at all, and only on the state that its writer saw.
"""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.models.format import MODEL, TRAINED_ON, TUNING_RECIPE
from nhg_core.models.migration import for_digest
from nhg_core.registry.format import (
    LOG,
    MODEL_FOLDER,
    REGISTRY,
    VERSIONS,
    Event,
    History,
    Version,
)
from nhg_core.storage.digests import digest, file_digest
from nhg_core.storage.exclusive import create_exclusively
from nhg_core.storage.folders import DamagedFolderError, OpenFolder, file_system, reaching
from nhg_core.storage.inventory import FILES, MANIFEST, is_litter
from nhg_core.storage.listing import file_sizes, published_files, remove_files
from nhg_core.storage.scratch import (
    ABANDONED_AFTER_SECONDS,
    has_ended,
    reporting_full_disk,
    this_process,
)

_EVENT_FILE = re.compile(r"/(\d+)\.json$")
_UPLOAD_MARK = re.compile(r"/\.upload-([0-9a-f]{12})$")  # beside a folder that no event names yet
_SECONDS_BETWEEN_READS = (0, 0.25, 0.5, 1, 2, 4)


def model_digest(url: str) -> str:
    """A digest that is equal for models that write the same, however long each took to train."""
    with MODEL.reading(url) as model:
        return _digest(model)


def _digest(model: OpenFolder) -> str:
    files = {
        name: record.get("sha256") or file_digest(model.path / name)
        for name, record in model.files.items()
    }
    settings = {
        key: value for key, value in model.manifest.items() if key not in (FILES, TUNING_RECIPE)
    }
    return digest(for_digest(files | {MANIFEST: settings | {"origin": None}}))


class Registry:
    """A folder or bucket that holds model versions and the log of which one is live."""

    def __init__(self, url: str, *, create: bool = False, may_be_new: bool = False) -> None:
        self.url = url.rstrip("/")
        self._fs, self._path = file_system(url)
        self._events: list[Event] = []  # none ever changes, so each is read once
        self._uploads: set[str] = set()  # made here, and in no event yet
        if create:
            self._create()
        if not (may_be_new and self._is_new()):  # a dry run reads a new one as empty
            REGISTRY.read_manifest(url)

    def history(self) -> History:
        """Read the log, and give the state that it leads to."""
        with self._reaching("read"):
            self._fs.invalidate_cache()
            listed = map(_EVENT_FILE.search, self._names(f"{self._path}/{LOG}"))
            # A listing made while others write may miss a file, so it only gives the last.
            last = max((int(match[1]) for match in listed if match), default=0)
            self._fs.invalidate_cache()
            with ThreadPoolExecutor(8) as pool:  # a bucket answers slowly
                unread = range(len(self._events) + 1, last + 1)
                self._events = events = [*self._events, *pool.map(self._event, unread)]
        try:
            return History(events)
        except ValueError as error:
            raise InputError(f"the log of {self.url} is damaged: {error}") from None

    def live(self) -> tuple[int, Version]:
        """The live version and its number, for a caller that cannot do without one."""
        history = self.history()
        if history.live is None:
            raise InputError(
                f"no version of {self.url} is live: see `nhg models list` and `nhg models promote`"
            )
        return history.live, history.versions[history.live]

    def usable_version(self, number: int) -> Version:
        """The version with this number, for a caller that needs its model."""
        history = self.history()
        if number not in history.versions:
            raise InputError(f"{self.url} has no version {number}: see `nhg models list`")
        if number in history.pruned:
            raise self._pruned(number)
        return history.versions[number]

    def was_replaced(self) -> bool:
        """Whether the log is no longer the one that was read, as after restoring a backup."""
        if not self._events:
            return False
        with self._reaching("read"):
            try:
                return self._event(len(self._events)).id != self._events[-1].id
            except InputError:
                return True

    def append(self, event: Event, after: History) -> bool:
        """Add an event, unless the log has grown since `after` was read. Return whether it did."""
        number = len(after.events) + 1
        content = event.model_dump_json(indent=2).encode() + b"\n"
        upload = event.added.folder if event.added and event.added.folder in self._uploads else None
        with self._reaching("write"):
            if upload and not self._fs.exists(self._mark(upload)):
                raise InputError(
                    f"the upload to {self.url} was cleared as abandoned: repeat the command"
                )
            is_written = self._write_event(number, content, event.id)
        if is_written and upload:
            with suppress(Exception):  # a later upload removes it
                self._fs.rm_file(self._mark(upload))
            self._uploads.discard(upload)
        return is_written

    def upgrade_format(self) -> None:
        """Declare the newest format, so that an older NHG asks for an upgrade and not a backup."""
        if REGISTRY.read_manifest(self.url)["format_version"] == REGISTRY.version:
            return
        file, content = f"{self._path}/{MANIFEST}", _manifest(REGISTRY.version)
        with reporting_full_disk(self.url), self._reaching("write"):
            if isinstance(self._fs, LocalFileSystem):
                create_exclusively(self._fs, staged := f"{self._path}/.{uuid.uuid4().hex}", content)
                shutil.copymode(file, staged)
                os.replace(staged, file)
            else:
                self._fs.pipe_file(file, content)

    def upload(
        self, model: Path, trained_on: bytes, others: Mapping[str, bytes] | None = None
    ) -> str:
        """Fill a new folder, which is no version until an event names it.

        `others` are further files to keep beside the model, by name.
        """
        name = uuid.uuid4().hex[:12]
        folder = f"{self._path}/{VERSIONS}/{name}"
        self.clear_killed_uploads()
        try:
            with reporting_full_disk(self.url), self._reaching("write"):
                create_exclusively(self._fs, self._mark(name), this_process())
                self._uploads.add(name)
                for other, content in {TRAINED_ON: trained_on, **(others or {})}.items():
                    create_exclusively(self._fs, f"{folder}/{other}", content)
                for file in filter(Path.is_file, model.rglob("*")):
                    target = f"{folder}/{MODEL_FOLDER}/{file.relative_to(model).as_posix()}"
                    self._put(file, target)
        except BaseException:
            self.discard(name)
            raise
        return name

    def discard(self, folder: str) -> None:
        """Remove an upload that no event names."""
        path = f"{self._path}/{VERSIONS}/{folder}"
        with suppress(Exception):  # a later upload clears it
            if not isinstance(self._fs, LocalFileSystem):
                names = published_files(self._fs, path)
                remove_files(self._fs, (f"{path}/{name}" for name in names))
            elif os.path.exists(path):
                shutil.rmtree(path)
            self._fs.rm_file(self._mark(folder))

    def model_url(self, version: Version) -> str:
        """The folder of a version's model, which never changes until it is pruned."""
        return self.file_url(version, MODEL_FOLDER)

    def file_url(self, version: Version, name: str) -> str:
        """The address of something in a version's folder."""
        return f"{self.url}/{VERSIONS}/{version.folder}/{name}"

    def read_file(self, version: Version, name: str) -> bytes | None:
        """A file beside a version's model, or None if the version has no such file."""
        with self._reaching("read"), suppress(FileNotFoundError):
            return bytes(self._fs.cat_file(self._file_path(version, name)))
        return None

    def add_file(self, version: Version, name: str, content: bytes) -> None:
        """Keep a file beside a version's model, unless it has one of that name."""
        with reporting_full_disk(self.url), self._reaching("write"):
            create_exclusively(self._fs, self._file_path(version, name), content)

    def model_size(self, version: Version) -> int:
        """The bytes that `remove_model` would free."""
        return sum(self._model_files(version).values())

    def remove_model(self, version: Version) -> None:
        """Delete a pruned version's model. Its manifest stays, which says how it was trained."""
        with self._reaching("write"):
            remove_files(self._fs, self._model_files(version))

    @contextmanager
    def checked_copy(self, version: Version) -> Iterator[Path]:
        """The version's model on disk, downloaded once, and held to its digest."""
        url = self.model_url(version)
        with ExitStack() as stack:
            try:
                model = stack.enter_context(MODEL.reading(url))
            except DamagedFolderError as error:
                raise self._changed(version) from error
            if _digest(model) != version.digest:
                raise self._changed(version)
            try:
                yield model.path
            except InputError as error:  # the download's own path would tell the user nothing
                raise InputError(str(error).replace(str(model.path), url)) from None

    def check_model(self, version: Version) -> None:
        """Raise `InputError` unless the version's model still has its digest."""
        with self.checked_copy(version):
            pass

    def trained_on(self, version: Version) -> bytes:
        """The stored hashes of the articles that the version and its ancestors learnt from."""
        with self._reaching("read"):
            return self._fs.cat_file(self._file_path(version, TRAINED_ON))

    def clear_killed_uploads(self) -> None:
        """Remove what killed runs left. Unmarked folders stay: the log may be an old backup."""
        with suppress(Exception):  # they only take room, and an upload may end meanwhile
            for folder in self._killed_uploads():
                if any(version.folder == folder for version in self.history().versions.values()):
                    self._fs.rm_file(self._mark(folder))
                else:
                    self.discard(folder)

    def _killed_uploads(self) -> list[str]:
        self._fs.invalidate_cache()
        marks = map(_UPLOAD_MARK.search, self._names(f"{self._path}/{VERSIONS}"))
        limit = time.time() - ABANDONED_AFTER_SECONDS
        return [
            folder
            for folder in (match[1] for match in marks if match)
            if has_ended(self._fs.cat_file(self._mark(folder)))
            or self._fs.modified(self._mark(folder)).timestamp() < limit
        ]

    def _file_path(self, version: Version, name: str) -> str:
        return f"{self._path}/{VERSIONS}/{version.folder}/{name}"

    def _model_files(self, version: Version) -> dict[str, int]:
        folder = self._file_path(version, MODEL_FOLDER)
        with self._reaching("read"):
            sizes = file_sizes(self._fs, folder)
        return {f"{folder}/{name}": size for name, size in sizes.items() if name != MANIFEST}

    def _changed(self, version: Version) -> InputError:
        history = self.history()
        for number in history.pruned:
            if history.versions[number] == version:
                return self._pruned(number)
        url = self.model_url(version)
        return InputError(f"{url} is not as it was stored: restore it, or promote another version")

    def _pruned(self, number: int) -> InputError:
        return InputError(
            f"version {number} of {self.url} was pruned, so it has no weights: "
            f"`nhg models show {number}` tells how it was trained"
        )

    def _is_new(self) -> bool:
        """Whether there is no registry here yet. Refuses a folder that holds anything else."""
        with self._reaching("write"):
            if self._fs.isfile(self._path):
                raise InputError(f"{self.url} is a file: name a folder for the registry")
            names = {name.removeprefix(self._path).strip("/") for name in self._names(self._path)}
            others = sorted(
                name for name in names - {""} if not (name[0] == "." or is_litter(name))
            )
            self._fs.invalidate_cache()
            if self._fs.exists(f"{self._path}/{MANIFEST}"):
                return False
            if others:
                raise InputError(
                    f"{self.url} holds {others[0]}, and is no registry: "
                    "choose a new or empty folder"
                )
        return True

    def _create(self) -> None:
        file, content = f"{self._path}/{MANIFEST}", _manifest(format_version=1)
        with self._reaching("write"):
            if not self._is_new():
                REGISTRY.read_manifest(self.url)
                content = self._fs.cat_file(file)
            else:
                create_exclusively(self._fs, file, content)
            if create_exclusively(self._fs, file, content):
                raise InputError(
                    f"the server of {self.url} ignores conditional writes (If-None-Match), so two "
                    "promotions could overwrite each other: upgrade it, or use a shared disk"
                )

    def _write_event(self, number: int, content: bytes, event_id: str) -> bool:
        """Whether the log's entry `number` is this event."""
        file, fault = f"{self._path}/{_event_name(number)}", None
        try:
            if create_exclusively(self._fs, file, content):
                return True
        except Exception as error:  # each store has errors of its own
            fault = error
        # A write whose answer was lost ends in an error, or is sent again and refused for itself.
        for pause in _SECONDS_BETWEEN_READS:
            time.sleep(pause)
            try:
                self._fs.invalidate_cache()
                return self._event(number).id == event_id
            except InputError:
                if fault:
                    raise fault from None
                raise
            except Exception as error:
                cause = fault or error
        raise InputError(
            f"cannot tell whether the change reached the registry {self.url} ({cause}): "
            "look at `nhg models list` before you repeat the command"
        )

    def _mark(self, folder: str) -> str:
        return f"{self._path}/{VERSIONS}/.upload-{folder}"

    def _put(self, file: Path, target: str) -> None:
        """Copy in blocks, since a backbone's weights may not fit in a light step's memory."""
        if not isinstance(self._fs, LocalFileSystem):
            self._fs.put_file(str(file), target)
            return
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb") as source, open(target, "xb") as stream:
            shutil.copyfileobj(source, stream)
            stream.flush()
            os.fsync(stream.fileno())  # before an event names it

    def _names(self, folder: str) -> list[str]:
        try:
            return self._fs.ls(folder, detail=False)
        except FileNotFoundError:
            return []

    def _event(self, number: int) -> Event:
        name = _event_name(number)
        try:
            return Event.model_validate_json(self._fs.cat_file(f"{self._path}/{name}"))
        except (FileNotFoundError, ValueError):
            raise InputError(f"{self.url}/{name} is missing or damaged: restore it") from None

    def _reaching(self, verb: str) -> AbstractContextManager[None]:
        return reaching(verb, f"the registry {self.url}")


def _manifest(format_version: int) -> bytes:
    fields = {"kind": REGISTRY.kind, "format_version": format_version}
    return json.dumps(fields, indent=2).encode() + b"\n"


def _event_name(number: int) -> str:
    return f"{LOG}/{number:06}.json"
