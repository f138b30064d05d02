"""Room for working files, which a later job clears if this one is killed."""

import errno
import os
import re
import shutil
import socket
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nhg_core.errors import InputError

_LOCK = "lock"

# A bucket has no locks, so only silence tells another machine's killed job from a running one.
ABANDONED_AFTER_SECONDS = 24 * 3600
_SECONDS_TO_TAKE_LOCK = 60

_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
_NUMBERED = r"\[Errno \d+\] {0}|{0} \(os error \d+\)"
_REMEDY = "and repeat the command"


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = "nhg-scratch-") -> Iterator[Path]:
    """An empty folder in `parent`, by default the temporary folder, that lasts for this context."""
    mode = 0o777 if parent else 0o700
    parent = parent or Path(tempfile.gettempdir())
    with reporting_full_disk(str(parent)):
        for other in folders_named(parent, prefix):
            if has_lost_its_owner(other):
                shutil.rmtree(other, ignore_errors=True)
        root = parent / new_name(prefix)
        try:
            with locked_folder(root, mode):
                (root / "files").mkdir()
                yield root / "files"
        finally:
            shutil.rmtree(root, ignore_errors=True)


def new_name(prefix: str) -> str:
    """`prefix` followed by eight random hexadecimal digits."""
    return prefix + uuid.uuid4().hex[:8]


def has_prefix(name: str, prefix: str) -> bool:
    """Whether `new_name(prefix)` could have given `name`."""
    return bool(re.fullmatch(re.escape(prefix) + "[0-9a-f]{8}", name))


def folders_named(parent: Path, prefix: str) -> list[Path]:
    """The folders in `parent` that `new_name(prefix)` could have named, without links."""
    try:
        paths = [parent / name for name in os.listdir(parent) if has_prefix(name, prefix)]
    except OSError:
        return []
    return [folder for folder in paths if folder.is_dir() and not folder.is_symlink()]


@contextmanager
def locked_folder(root: Path, mode: int = 0o777) -> Iterator[None]:
    """Make `root`, and hold a lock in it that the system lifts if this process dies."""
    root.mkdir(mode)
    with FileLock(root / _LOCK):
        yield


def has_lost_its_owner(root: Path) -> bool:
    """Whether nobody holds the lock of a `locked_folder`."""
    try:
        names = os.listdir(root)
        if not set(names) - {_LOCK}:  # its owner may be about to take the lock
            return time.time() - root.stat().st_mtime > _SECONDS_TO_TAKE_LOCK
        with FileLock(root / _LOCK, timeout=0):
            return True
    except (Timeout, OSError):
        return False


def this_process() -> bytes:
    """A name for this process, to store where no lock can be held."""
    return f"{os.getpid()} {_process_table()}".encode()


def has_ended(process: bytes) -> bool:
    """Whether `this_process()` of some job is known to be gone. Of other machines, none is."""
    pid, _, table = process.decode(errors="replace").partition(" ")
    if not (table and table == _process_table() and pid.isdecimal()):
        return False
    try:
        with suppress(PermissionError):  # another user's
            os.kill(int(pid), 0)  # sends nothing
    except ProcessLookupError:
        return True
    return False


def _process_table() -> str:
    """Equal for two processes only if a process id means the same to both. Empty if unknown."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:
        return ""
    return uuid.uuid5(uuid.NAMESPACE_OID, f"{socket.gethostname()} {boot} {namespace}").hex


def lack_of_room(error: BaseException | None) -> str | None:
    """The system's words for a full disk, if that is what led to `error`.

    It goes by the text, since safetensors, tokenizers, shutil and Beam keep nothing else of it.
    """
    while error is not None:
        # Our own errors quote users' text, so in those the words need the system's number too.
        forms = _NUMBERED if isinstance(error, InputError) else "{0}"
        for words in _NO_ROOM:
            if re.search(forms.format(words), str(error)):
                return words
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return None


@contextmanager
def reporting_full_disk(url: str) -> Iterator[None]:
    """Turn any library's error for a full disk into one line."""
    try:
        yield
    except Exception as error:
        # Code nearer to the write, maybe in another process, knew the folder better.
        is_reported = isinstance(error, InputError) and _REMEDY in str(error)
        if is_reported or not (words := lack_of_room(error)):
            raise
        temporary = tempfile.gettempdir()
        where = "there" if url == temporary else f"there or in {temporary}"
        raise InputError(f"cannot write {url} ({words}): make room {where}, {_REMEDY}") from None
