"""SHA-256 digests of values, streams, files and folders."""

import hashlib
import json
from pathlib import Path
from typing import Any, BinaryIO

_BLOCK_BYTES = 1 << 20


def digest(value: Any) -> str:
    """A digest, 24 digits long, of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def stream_digest(stream: BinaryIO) -> str:
    """The digest of a stream. It needs only `read`, which the files of every store offer."""
    checksum = hashlib.sha256()
    while block := stream.read(_BLOCK_BYTES):
        checksum.update(block)
    return checksum.hexdigest()


def file_digest(file: Path) -> str:
    """The digest of a file on disk."""
    with file.open("rb") as stream:
        return stream_digest(stream)


def file_digests(path: Path) -> dict[str, str]:
    """The digest of each file at or under `path`, by its relative name."""
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file.relative_to(path).as_posix(): file_digest(file) for file in files}
