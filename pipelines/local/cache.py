"""The cache of local runs: finished steps, by a key of what went into them.

kfp's own trusts any artifact whose path exists, grows without end, and lets two runs train the
same model at once. Like it, this one leaves out the steps that the specification says to.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import isfinite
from pathlib import Path
from typing import IO, Any, NamedTuple

from kfp import dsl

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.digests import digest, file_digests
from nhg_core.storage.exclusive import waiting_lock
from nhg_core.storage.scratch import new_name
from pipelines.kfp_internals import Artifacts, LocalTask, RunTask, restored_artifact

_LIMIT_VARIABLE, _DEFAULT_GIGABYTES = "NHG_CACHE_GB", "20"
_USERS = "in-use.lock"  # each run holds it shared
_RECORD = "outputs.json"  # written last: without it, an entry counts for nothing


class CacheContents(NamedTuple):
    """A cache's folders, by what their loss would cost."""

    finished: list[Path]  # steps that only finished runs have used
    resumable: list[Path]  # checkpoints, and the steps of runs that failed or were stopped
    leftovers: list[Path]  # of killed runs, and of use to nobody


class StepCache:
    """A folder of finished steps and of checkpoints, which concurrent runs may share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoints = folder / "checkpoints"
        self.scratch = folder / "scratch"  # for the steps that are never cached
        self._finished = folder / "finished"
        self._locks = folder / "locks"
        self._journals = folder / "unfinished"  # for each such run, a file that names its steps
        self._journal = self._journals / new_name("run-")
        self._limit = _byte_limit()
        self._used: set[Path] = set()
        self._content: dict[str, str] = {}  # digests of this run's artifacts, by address

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Use the cache for one run, beside any others. The last run to leave trims it.

        A run that finds itself alone, coming or going, clears what killed runs have left.
        """
        try:
            for folder in (
                self.checkpoints,
                self.scratch,
                self._finished,
                self._locks,
                self._journals,
            ):
                folder.mkdir(parents=True, exist_ok=True)
            users = (self.folder / _USERS).open("a+")
        except OSError as error:
            raise InputError(
                f"cannot write the cache {self.folder} ({error.strerror}): "
                "set NHG_CACHE_DIR to a writable folder, or give --no-cache"
            ) from None
        with users:
            if _is_alone(users):
                self._clear_leftovers()
            fcntl.flock(users, fcntl.LOCK_SH)
            try:
                yield
                self._close_journals()
            finally:
                if is_last := _is_alone(users):
                    self._clear_leftovers()
            if is_last:  # never after a failure, whose checkpoints the next run needs
                self._trim()

    @contextmanager
    def at_rest(self) -> Iterator[CacheContents | None]:
        """Yield what the cache holds, and keep runs out meanwhile. None if one is using it."""
        if not self.folder.is_dir():
            yield CacheContents([], [], [])
            return
        with (self.folder / _USERS).open("a+") as users:
            if not _is_alone(users):
                yield None
                return
            needed = set().union(*self._unfinished_runs().values())
            entries = set(self._finished.glob("*/"))
            whole = {entry for entry in entries if (entry / _RECORD).exists()}
            yield CacheContents(
                finished=sorted(whole - needed),
                resumable=sorted([*whole & needed, *self.checkpoints.glob("*/")]),
                leftovers=sorted([*entries - whole, *self.scratch.glob("*/")]),
            )

    def reuse_or_run(self, task: LocalTask, run: RunTask) -> Artifacts | None:
        """The task's cached outputs or, without any, those of running it. None if it fails."""
        entry = self._entry(task)
        self._used.add(entry)
        with suppress(OSError):  # only pruning needs it, so a fault stops no run
            self._journal.write_text("\n".join(used.name for used in [*self._used]), "utf-8")
        waiting = f"{task.step}: waiting for another run, which is doing the same step"
        with waiting_lock(self._locks / entry.name, waiting):
            if (outputs := self._read(entry)) is not None:
                with suppress(OSError):  # another user's entry serves as well
                    entry.touch()
                log.info("%s: unchanged, so its result is reused", task.step)
                return outputs
            shutil.rmtree(entry, ignore_errors=True)
            try:
                if (outputs := run(entry)) is not None:
                    self._write(entry, outputs)
                return outputs
            finally:
                if not (entry / _RECORD).exists():
                    shutil.rmtree(entry, ignore_errors=True)

    def peek(self, task: LocalTask) -> Artifacts | None:
        """The outputs that a run would reuse for `task`. This takes no lock and leaves no trace."""
        return self._read(self._entry(task))

    def has_any(self, step: str) -> bool:
        """Whether this step has a result here, for whatever inputs."""
        return any(self._finished.glob(f"{step}-*/{_RECORD}"))

    def _entry(self, task: LocalTask) -> Path:
        """The folder for a task's outputs, which is named for all that decides them.

        Artifacts count by content, so a step that gives what it gave before reruns no later one.
        """
        inputs = {name: self._identity(value) for name, value in task.arguments.items()}
        return self._finished / f"{task.step}-{digest([task.image, task.command, inputs])}"

    def _identity(self, value: Any) -> Any:
        if isinstance(value, dsl.Artifact):
            return [self._content[value.uri], value.metadata]
        return list(map(self._identity, value)) if isinstance(value, list) else value

    def _write(self, entry: Path, outputs: Artifacts) -> None:
        records = {}
        for name, artifact in outputs.items():
            self._content[artifact.uri] = _content_digest(artifact.uri)
            records[name] = {
                "name": artifact.name,
                "type": {"schemaTitle": artifact.schema_title},
                "metadata": artifact.metadata,
                "path": os.path.relpath(artifact.uri, entry),
                "content": self._content[artifact.uri],
            }
        (entry / _RECORD).write_text(json.dumps(records, indent=2), encoding="utf-8")

    def _read(self, entry: Path) -> Artifacts | None:
        """An entry's outputs, or None unless each is, byte for byte, as its step left it."""
        outputs = {}
        try:
            for name, record in json.loads((entry / _RECORD).read_bytes()).items():
                uri = str(entry / record["path"])
                if _content_digest(uri) != record["content"]:
                    log.warning("the cached %s is damaged, so it is made again", uri)
                    return None
                self._content[uri] = record["content"]
                schema, metadata = record["type"]["schemaTitle"], record["metadata"]
                outputs[name] = restored_artifact(record["name"], schema, uri, metadata)
        except (OSError, ValueError, KeyError):
            return None
        return outputs

    def _unfinished_runs(self) -> dict[Path, set[Path]]:
        """The entries that each run has used or begun, by its journal."""
        runs = {}
        for journal in self._journals.glob("*"):
            with suppress(OSError):  # its run has just finished
                names = journal.read_text(encoding="utf-8", errors="replace").split()
                runs[journal] = {self._finished / name for name in names}
        return runs

    def _close_journals(self) -> None:
        """Remove this run's journal, and those of earlier attempts whose work it has completed."""
        for journal, entries in self._unfinished_runs().items():
            if entries and entries <= self._used:
                with suppress(OSError):
                    journal.unlink()

    def _clear_leftovers(self) -> None:
        for journal, entries in self._unfinished_runs().items():
            if not any((entry / _RECORD).exists() for entry in entries):
                with suppress(OSError):
                    journal.unlink()
        unfinished = (entry for entry in self._finished.glob("*") if not (entry / _RECORD).exists())
        for folder in (self.scratch, self._locks, *unfinished):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (self.scratch, self._locks):
            folder.mkdir(parents=True, exist_ok=True)
        for lock in self.checkpoints.glob("*.lock"):
            lock.unlink(missing_ok=True)

    def _trim(self) -> None:
        """Remove what was used longest ago, but nothing that this run used."""
        entries = [*self._finished.glob("*"), *self.checkpoints.glob("*")]
        sizes = {entry: bytes_on_disk(entry) for entry in entries}
        for entry in sorted(set(entries) - self._used, key=os.path.getmtime):
            if sum(sizes.values()) > self._limit:
                shutil.rmtree(entry, ignore_errors=True)
                del sizes[entry]


def _is_alone(users: IO[str]) -> bool:
    """Whether no other run is here. If so, none enters until `users` is shared again or closed."""
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _content_digest(uri: str) -> str:
    return digest(file_digests(Path(uri)))


def bytes_on_disk(folder: Path) -> float:
    """An entry's bytes on disk. Weights that several folders link to count for its share."""
    stats = (file.lstat() for file in folder.rglob("*") if file.is_file())
    return sum(stat.st_size / stat.st_nlink for stat in stats)


def _byte_limit() -> float:
    text = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_GIGABYTES
    with suppress(ValueError):
        if isfinite(gigabytes := float(text)) and gigabytes >= 0:
            return gigabytes * 1e9
    raise InputError(f"{_LIMIT_VARIABLE} must be a number of gigabytes, not {text!r}")
