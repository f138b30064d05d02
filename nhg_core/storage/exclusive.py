"""Keeping concurrent jobs apart: a lock to wait for, and a file that only one can create."""

import os
import random
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem

from nhg_core.logs import log
from nhg_core.storage.scratch import ABANDONED_AFTER_SECONDS

_PARTIAL = re.compile(r"\.partial-[0-9a-f]{32}")
_EXISTS, _CONFLICT = 412, 409  # S3's statuses; a conflict is with a write that may yet fail
_SECONDS_BETWEEN_TRIES = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)


@contextmanager
def waiting_lock(file: Path | str, message: str) -> Iterator[None]:
    """Hold a lock on `file`, which is on disk. If that takes over a second, log `message` and wait.

    The system lifts the lock if this process dies. Otherwise the file is removed at the end.
    """
    lock = FileLock(file)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("%s", message)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):  # filelock starts again if the file that it has locked is gone
            os.unlink(file)
        lock.release()


def create_exclusively(fs: Any, path: str, content: bytes) -> bool:
    """Create a file that appears whole. Return False if `path` exists, and leave it as it is."""
    if isinstance(fs, LocalFileSystem):
        return _create_on_disk(Path(path), content)
    pauses = iter(_SECONDS_BETWEEN_TRIES)
    while True:
        try:
            fs.pipe_file(path, content, mode="create")  # If-None-Match on S3
            return True
        except OSError as error:
            if isinstance(error, FileExistsError) or _status(error) == _EXISTS:
                return False
            if _status(error) == _CONFLICT and (pause := next(pauses, None)):
                time.sleep(pause * random.SystemRandom().uniform(0.5, 1))
                continue
            fs.invalidate_cache()
            if fs.exists(path):
                return False
            raise


def _status(error: OSError) -> int | None:
    """The HTTP status behind an error of s3fs."""
    response = getattr(error.__cause__, "response", None)
    if not isinstance(response, dict):
        return None
    return response.get("ResponseMetadata", {}).get("HTTPStatusCode")


def _create_on_disk(target: Path, content: bytes) -> bool:
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        for other in (file for file in target.parent.iterdir() if _PARTIAL.fullmatch(file.name)):
            if time.time() - other.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                other.unlink()
    partial = target.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        try:
            os.link(partial, target)
        except FileExistsError:
            return False
        except OSError:  # a file system without hard links
            with FileLock(target.with_name(".lock")):
                if target.exists():
                    return False
                partial.rename(target)
        return True
    finally:
        partial.unlink(missing_ok=True)
