"""How a run's outcome reaches the exit handler, which posts it.

Kubeflow gives an exit handler no step's output and no cause of a failure, and 2.5 refuses one that
asks for the run's status. So steps leave notes, in `outcomes/<run>/` beside the checkpoints. A step
that succeeds removes its own, and the last step leaves the outcome.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from fsspec.implementations.local import LocalFileSystem

from components.support.run_paths import RunPaths
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.provenance import current_run
from nhg_core.registry.store import Registry
from nhg_core.storage.folders import file_system, reaching
from nhg_core.storage.listing import published_files, remove_files
from nhg_core.tracking.webhook import RunOutcome, cause_of

STEP_VARIABLE = "NHG_STEP"  # the step's name, in the pods of a pipeline with an exit handler

_OUTCOME = "outcome.json"
_KILLED = "it was killed: it may have run out of memory, or lost its node"


def has_exit_handler() -> bool:
    """Whether an exit handler will read this step's notes."""
    return bool(os.environ.get(STEP_VARIABLE))


@contextmanager
def noting_failure(root: str) -> Iterator[None]:
    """Leave a note under the checkpoint folder `root` until this step has succeeded."""
    step = os.environ.get(STEP_VARIABLE)
    _write(root, f"{step}.txt", f"the step {step} failed: {_KILLED}")
    try:
        yield
    except BaseException as error:
        _write(root, f"{step}.txt", f"the step {step} failed: {cause_of(error)}")
        raise
    _write(root, f"{step}.txt", None)


def noting_first_failure(paths: RunPaths) -> AbstractContextManager[None]:
    """The same for the first step. A note must not come before a new registry's manifest."""
    if paths.registry and not paths.checkpoints and has_exit_handler():
        Registry(paths.registry, create=True)
    return noting_failure(paths.checkpoint_root)


def leave_outcome(root: str, outcome: RunOutcome) -> None:
    """Note that the run has succeeded, and how."""
    _write(root, _OUTCOME, outcome.model_dump_json())


def take_outcome(paths: RunPaths) -> RunOutcome:
    """How the run ended, by its steps' notes, which are then removed."""
    try:
        notes = _take_notes(paths.checkpoint_root)
        if paths.registry and not notes:  # the first step may have found it unusable
            Registry(paths.registry, may_be_new=True)
    except InputError as error:
        return RunOutcome(outcome="failed", reason=str(error))
    with suppress(KeyError, ValueError):
        return RunOutcome.model_validate_json(notes.pop(_OUTCOME))
    unknown = "no step gave a cause, so one may have failed to start: see the run in Kubeflow"
    return RunOutcome(outcome="failed", reason="\n".join(notes.values()) or unknown)


def _take_notes(root: str) -> dict[str, str]:
    if not root:
        raise InputError(
            "the outcome is unknown, as the run had neither `registry` nor `checkpoints`"
        )
    fs, path = file_system(folder := _folder(root))
    with reaching("read", folder):
        names = sorted(published_files(fs, path))
        notes = {name: fs.cat_file(f"{path}/{name}").decode(errors="replace") for name in names}
    with suppress(Exception):  # they only take a little room
        remove_files(fs, (f"{path}/{name}" for name in names))
        if isinstance(fs, LocalFileSystem):
            os.rmdir(path)
    return notes


def _write(root: str, name: str, text: str | None) -> None:
    """Write a note or, with None, remove it. That never fails the step."""
    if not (root and has_exit_handler()):
        return
    try:
        fs, path = file_system(_folder(root))
        if text is None:
            return remove_files(fs, [f"{path}/{name}"])
        if isinstance(fs, LocalFileSystem):  # a bucket has no folders to make
            fs.makedirs(path, exist_ok=True)
        fs.pipe_file(f"{path}/{name}", text.encode())
    except Exception as error:  # each store has errors of its own
        log.warning("cannot leave a note for the exit handler in %s: %s", root, error)


def _folder(root: str) -> str:
    return f"{root.rstrip('/')}/outcomes/{current_run() or 'unnamed'}"
