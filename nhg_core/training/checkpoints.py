"""The folder, on disk or in a bucket, where a stage keeps its last two checkpoints.

Every checkpoint has a name of its own and is never rewritten, so no run can spoil another's.
"""

import os
import re
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.origin import EarlierSoftware
from nhg_core.storage.folders import file_system, local_copy
from nhg_core.storage.inventory import MANIFEST
from nhg_core.storage.listing import published_files
from nhg_core.storage.paths import check_outside_registry
from nhg_core.storage.scratch import scratch_folder
from nhg_core.training.checkpoint_format import (
    Checkpoint,
    DamagedError,
    HostCopy,
    copy_to_host,
    read_checkpoint,
    read_recipe,
    write_checkpoint,
)
from nhg_core.training.config import TrainingConfig
from nhg_core.training.recipe import (
    SOFTWARE,
    StageRecipe,
    differences,
    digest,
    recipe_of,
    software_changes,
)

SAVING_THREAD = "checkpoint"

_NAME = re.compile(r"step-\d{9,}-[0-9a-f]{8}")
_PARTIAL, _LOCK, _OWNER = ".partial-", ".nhg-lock", ".nhg-owner"
_SECONDS_TO_WAIT_FOR_LOCK = 2  # the workers of a killed run outlive it by a moment


def folder_under(
    root: str, corpus_url: str, config: TrainingConfig, objective: str, init: str | None
) -> str:
    """A subfolder of `root` that only runs with the same result share."""
    name = digest(recipe_of(corpus_url, config, objective, init))
    return f"{root.rstrip('/')}/{objective}-{name}"


def folder_for(out: str, chosen: str | None) -> str:
    """The folder for a model's checkpoints: the chosen one, or else one beside the model."""
    model = _absolute(out)
    if not chosen and "://" in model and "/" not in model.partition("://")[2]:
        raise InputError(f"{out} is a whole bucket, with no room beside it: give --checkpoints")
    folder = _absolute(chosen) if chosen else f"{model}.checkpoints"
    if f"{folder}/".startswith(f"{model}/"):
        raise InputError(
            f"the checkpoints in {chosen} would be inside the model folder {out}, "
            "which is replaced as a whole: give --checkpoints a folder outside it"
        )
    check_outside_registry(folder, only_records=True)
    return folder


class _TakenOverError(InputError):
    """The one fault in saving that ends a run."""


class Checkpoints:
    """Saves and restores the checkpoints of one recipe in one folder."""

    def __init__(self, url: str, recipe: StageRecipe, resume_anyway: bool = False) -> None:
        """With `resume_anyway`, other code or libraries than the checkpoints' are accepted."""
        self.url = url
        self.recipe = recipe
        # The earlier steps that ran on other software: up to which, and on what, if known.
        self.earlier_software: list[EarlierSoftware] = []
        self._resume_anyway = resume_anyway
        self._fs, self._path = file_system(url)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        self._token = uuid.uuid4().hex.encode()
        self.newest: str | None = None  # the name of the last one known to be whole
        self._saving: Future[bool] | None = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out, on a disk. The system lifts the lock if this process dies."""
        with ExitStack() as stack:
            if self._is_local:
                lock = Path(self._path, _LOCK)
                with self._naming_faults():
                    lock.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(lock, timeout=_SECONDS_TO_WAIT_FOR_LOCK))
                stack.callback(self._unlock)
            yield

    def take_over(self) -> Checkpoint | None:
        """Read the newest whole checkpoint, and make this run the one that writes here.

        A bucket has no locks, and a retried pod must not wait for a dead one. So there the
        latest run wins, and an earlier one that is still alive stops when it next saves.
        """
        with self._naming_faults():
            checkpoint = self._read_newest()
            if checkpoint:
                self._accept(checkpoint.state)
            self._fs.pipe_file(f"{self._path}/{_OWNER}", self._token)
        return checkpoint

    def stored_recipe(self) -> StageRecipe:
        """The recipe of the newest checkpoint, or an empty one."""
        with self._naming_faults(), suppress(FileNotFoundError):
            for name in sorted(filter(_NAME.fullmatch, self._entries()), reverse=True):
                with suppress(DamagedError):
                    return read_recipe(self._fs, f"{self._path}/{name}")
        return {}

    def read(self, name: str) -> Checkpoint:
        """Read the checkpoint of this name, or raise `DamagedError`."""
        url = f"{self.url}/{name}"
        try:
            with local_copy(url) as folder:
                return read_checkpoint(folder, url)
        except (InputError, FileNotFoundError) as error:
            if isinstance(error.__cause__ or error, FileNotFoundError):
                raise DamagedError("it was deleted while being read") from None
            raise

    def save(self, step: int, checkpoint: Checkpoint) -> bool:
        """Write a checkpoint, and say whether it is whole."""
        self.start_saving(step, checkpoint)
        return self.finish_saving()

    def start_saving(self, step: int, checkpoint: Checkpoint) -> None:
        """Copy a checkpoint, and write it in the background once the one before is done."""
        self.finish_saving()
        earlier = [stretch.stored() for stretch in self.earlier_software]
        record = {"recipe": self.recipe, "earlier_software": earlier}
        with self._warning_of_faults(step):
            self._check_owner()
            copy = copy_to_host(checkpoint._replace(state=record | checkpoint.state))
            thread = ThreadPoolExecutor(1, SAVING_THREAD)
            self._saving = thread.submit(self._write, step, copy)
            thread.shutdown(wait=False)

    def finish_saving(self) -> bool:
        """Wait for the save in the background, and say whether there was one that succeeded."""
        if self._saving is None:
            return False
        wait([self._saving])
        saving, self._saving = self._saving, None
        return saving.result()

    def clear(self) -> None:
        """Remove the checkpoints and nothing else, unless another run has taken them over."""
        try:
            if self._is_owner():
                self._remove_all_but(set())
                self._fs.rm_file(f"{self._path}/{_OWNER}")
        except Exception as error:
            log.warning("could not remove the checkpoints in %s: %s", self.url, error)

    def _accept(self, state: dict[str, Any]) -> None:
        """Refuse another run's checkpoint, and note where the software changes within this one."""
        afresh = "to start afresh, delete that folder or name another with --checkpoints"
        if changes := differences(state["recipe"], self.recipe):
            raise InputError(
                f"cannot resume from {self.url}: {'; '.join(changes)}. "
                f"Undo the change to resume; {afresh}"
            )
        was, now = state["recipe"].get(SOFTWARE), self.recipe.get(SOFTWARE)
        changes = software_changes(was, now)
        if changes and not self._resume_anyway:
            raise InputError(
                f"cannot resume from {self.url}: {'; '.join(changes)}. Give --resume-anyway to "
                f"go on, and the model will record both; {afresh}"
            )
        self.earlier_software = [
            EarlierSoftware(**stretch) for stretch in state.get("earlier_software", [])
        ]
        if changes or (now and not was):  # NHG 0.1.0 recorded none
            self.earlier_software.append(EarlierSoftware(until_step=state["step"], software=was))
            log.warning(
                f"steps up to {state['step']:,} ran on other code or libraries, "
                "which the model's origin will record"
            )

    def _read_newest(self) -> Checkpoint | None:
        names = sorted(filter(_NAME.fullmatch, self._entries()), reverse=True)
        for name in names:
            try:
                checkpoint, self.newest = self.read(name), name
                return checkpoint
            except DamagedError as error:
                log.warning("skipping the damaged checkpoint %s/%s: %s", self.url, name, error)
        if set(filter(_NAME.fullmatch, self._entries())) - set(names):
            return self._read_newest()  # a run that is still alive replaced them meanwhile
        if names:
            log.warning("no checkpoint in %s is whole: starting afresh", self.url)
        return None

    def _write(self, step: int, copy: HostCopy) -> bool:
        name = f"step-{step:09}-{uuid.uuid4().hex[:8]}"
        with self._warning_of_faults(step):
            (self._write_to_disk if self._is_local else self._upload)(name, copy)
            self._check_owner()
            kept, self.newest = {self.newest, name}, name
            self._remove_all_but(kept)
        return self.newest == name

    def _write_to_disk(self, name: str, copy: HostCopy) -> None:
        partial = Path(self._path, _PARTIAL + name)
        partial.mkdir(parents=True)
        try:
            write_checkpoint(copy, partial)
            _flush(*partial.iterdir(), partial)  # a node can lose power after the rename
            _flush(partial.rename(partial.with_name(name)).parent)
        finally:
            self._remove(partial.name)

    def _upload(self, name: str, copy: HostCopy) -> None:
        with scratch_folder() as scratch:
            write_checkpoint(copy, scratch)
            # The manifest marks the checkpoint as whole, so it goes last.
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == MANIFEST):
                self._fs.put_file(str(file), f"{self._path}/{name}/{file.name}")

    def _is_owner(self) -> bool:
        self._fs.invalidate_cache()
        try:
            return bool(self._fs.cat_file(f"{self._path}/{_OWNER}") == self._token)
        except FileNotFoundError:  # someone emptied the folder
            if self._is_local:
                os.makedirs(self._path, exist_ok=True)
            self._fs.pipe_file(f"{self._path}/{_OWNER}", self._token)
            return True

    def _check_owner(self) -> None:
        if not self._is_owner():
            raise _TakenOverError(
                f"a later run has taken over the checkpoints in {self.url}, so this one stops: "
                "to train twice at once, give each run its own --checkpoints"
            )

    def _entries(self) -> set[str]:
        if self._is_local:
            return set(os.listdir(self._path))
        return {name.partition("/")[0] for name in published_files(self._fs, self._path)}

    def _remove_all_but(self, kept: set[str | None]) -> None:
        for name in sorted(self._entries()):
            if name not in kept and _NAME.fullmatch(name.removeprefix(_PARTIAL)):
                self._remove(name)

    def _remove(self, name: str) -> None:
        folder = f"{self._path}/{name}"
        with suppress(FileNotFoundError):
            # Not `rm`, which reads its path as a pattern.
            for file in self._fs.find(folder):
                self._fs.rm_file(file)
            if self._is_local:
                os.rmdir(folder)

    def _unlock(self) -> None:
        with suppress(OSError):
            for name in (_OWNER, _LOCK):
                Path(self._path, name).unlink(missing_ok=True)
            os.rmdir(self._path)  # only if it is empty

    @contextmanager
    def _warning_of_faults(self, step: int) -> Iterator[None]:
        """A full disk or a bucket that is down costs this checkpoint, but not the run."""
        try:
            yield
        except _TakenOverError:
            raise
        except Exception as error:  # each store has errors of its own
            log.warning("could not save step %d in %s: %s", step, self.url, error)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Timeout:
            raise InputError(
                f"another run is using the checkpoints in {self.url}: wait for it, "
                "or give this run its own --out and --checkpoints"
            ) from None
        except Exception as error:  # each store has errors of its own
            raise InputError(
                f"cannot keep checkpoints in {self.url} ({error}): "
                "name a writable folder with --checkpoints"
            ) from None


def _absolute(url: str) -> str:
    fs, path = file_system(url)
    is_local = isinstance(fs, LocalFileSystem)
    return str(Path(path).resolve()) if is_local else str(fs.unstrip_protocol(path))


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        with suppress(OSError):  # not every file system can
            os.fsync(descriptor)
        os.close(descriptor)
