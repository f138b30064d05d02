"""Writing one file, on a disk or in a bucket, that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system, reaching
from nhg_core.storage.paths import check_outside_registry
from nhg_core.storage.scratch import new_name, reporting_full_disk, scratch_folder

_PREFIX = ".nhg-partial-"


@contextmanager
def publishing_file(url: str) -> Iterator[Path]:
    """Yield a path to write, in an empty folder on disk. On success that file replaces `url`.

    Entering the context refuses a `url` that cannot be written.
    """
    fs, path = file_system(url)
    check_outside_registry(url)
    target = Path(os.path.realpath(path)) if isinstance(fs, LocalFileSystem) else None
    with reporting_full_disk(url), ExitStack() as stack:
        with reaching("write", url):
            if target:
                _check_on_disk(target, url)
            else:  # a bucket tells whether it is writable only when it is written to
                probe = f"{path.rpartition('/')[0]}/{new_name(_PREFIX)}"
                fs.pipe_file(probe, b"")
                with suppress(OSError):  # a writer may have no right to delete
                    fs.rm_file(probe)
            folder = scratch_folder(target.parent, _PREFIX) if target else scratch_folder()
            staged = stack.enter_context(folder) / "new"
        yield staged
        with reaching("write", url):
            if not target:
                fs.put_file(str(staged), path)
                return
            with staged.open("rb") as written:
                os.fsync(written.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(target, staged)
            os.replace(staged, target)


def _check_on_disk(target: Path, url: str) -> None:
    if not target.parent.is_dir():
        raise InputError(f"cannot write {url}: there is no folder {target.parent}. Make it first")
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {url}, which is not a plain file: choose another name")
    for path in filter(Path.exists, (target.parent, target)):
        if not os.access(path, os.W_OK):
            raise InputError(f"cannot write {url}: {path} is read-only. Choose another place")
