"""The salt in a corpus's cache key, by which a run gets past what Kubeflow has cached.

Kubeflow's entries never expire, and it hands on the address of an artifact that has been deleted.
Only a step that takes the artifact as input can tell. That step changes the salt, so the next run
prepares a new corpus, and every later step takes the corpus. Checkpoints and the registry go by
content, and never see the salt.
"""

import uuid
from collections.abc import Iterable
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem
from kfp.dsl import Artifact

from nhg_core.config import Config
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system, reaching
from nhg_core.storage.inventory import FILES, MANIFEST, find_damage, parse_manifest

SALT = "salt"  # in the metadata of a corpus, as JSON
_FILE = "cache-salt"


class CacheSalt(Config):
    """A value in the corpus's cache key, and the file in which it lasts."""

    value: str = ""  # empty until an artifact is first lost
    file: str = ""  # where it lasts from run to run, if anywhere

    @property
    def checkpoint_root(self) -> str:
        """The folder that holds the file."""
        return self.file.removesuffix(f"/{_FILE}")


def current_salt(checkpoint_root: str, no_cache: bool = False) -> CacheSalt:
    """The stored salt or, with `no_cache`, one for this run alone that spoils no other's cache."""
    file = checkpoint_root and f"{checkpoint_root.rstrip('/')}/{_FILE}"
    return CacheSalt(value=uuid.uuid4().hex if no_cache else _read(file), file=file)


def check_artifacts(inputs: Iterable[Artifact], salt: CacheSalt, checksums: bool = False) -> None:
    """Change the salt and raise `InputError` if a step's input is not as it was written."""
    for artifact in inputs:
        if damage := _damage(Path(artifact.path), checksums):
            lost = f"the artifact {artifact.uri} was deleted or damaged ({damage})"
            if not salt.file:
                raise InputError(
                    f"{lost}: run again with --no-cache, or with --checkpoints, "
                    "where a run can record such a loss"
                )
            _replace(salt)
            raise InputError(
                f"{lost}, so this run cannot go on. The next run makes it again by itself"
            )


def _damage(path: Path, checksums: bool) -> str | None:
    if path.is_file():  # the model of a row that is not measured
        return None
    if not (path / MANIFEST).is_file():
        return f"{MANIFEST} is missing"
    if (manifest := parse_manifest((path / MANIFEST).read_bytes())) is None:
        return f"{MANIFEST} is unreadable"
    files = manifest.get(FILES, {})
    sizes = {name: {"size": record["size"]} for name, record in files.items()}
    return find_damage(path, files if checksums else sizes)


def _read(file: str) -> str:
    if not file:
        return ""
    fs, path = file_system(file)
    with reaching("read", file):
        try:
            return str(fs.cat_file(path).decode(errors="replace"))
        except FileNotFoundError:
            return ""


def _replace(salt: CacheSalt) -> None:
    """Store a new salt, unless a retry finds a newer one, which another run may be using."""
    if _read(salt.file) == salt.value:
        fs, path = file_system(salt.file)
        with reaching("write", salt.file):
            if isinstance(fs, LocalFileSystem):  # a bucket has no folders to make
                fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            # Not a count, which would pass through dead entries again if this file were deleted.
            fs.pipe_file(path, uuid.uuid4().hex.encode())
