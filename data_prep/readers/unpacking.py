"""Opening zip and tar files to get at the files inside, and streams that cannot be rewound."""

import io
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO, Any

from data_prep.readers.listing import is_clutter
from nhg_core.errors import InputError
from nhg_core.storage.text_files import check_expansion, open_binary, unpacked

_DEEPEST_NESTING = 3  # of zip and tar files


def open_files(url: str) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yield the file itself, or else each file in it, named `url/member`."""
    with open_binary(url) as stream:
        yield from files_in(stream, url)


def files_in(stream: io.BufferedReader, name: str) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yield an open stream itself, or else each file in it, named `name/member`."""
    return _members(stream, name, _DEEPEST_NESTING)


def _members(
    stream: io.BufferedReader, name: str, depth: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    head = stream.peek()
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with seekable(stream) as file:
            yield from _zip_members(file, stream, name, depth)
    elif head[257:263] in (b"ustar\0", b"ustar "):
        yield from _tar_members(stream, name, depth)
    else:
        yield name, stream


def _zip_members(
    file: IO[bytes], stream: io.BufferedReader, name: str, depth: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    try:
        archive = zipfile.ZipFile(file)
        paths = sorted(archive.namelist())
        if twice := [a for a, b in pairwise(paths) if a == b and not a.endswith("/")]:
            raise InputError(f"{name} holds two files named {twice[0]}: keep one, or rename it")
        if "[Content_Types].xml" in paths or "mimetype" in paths:  # an office document
            file.seek(0)
            yield name, unpacked(file, name)
            return
        _check_depth(name, depth)
        # Members may share their bytes, so that each alone would pass.
        size = sum(member.file_size for member in archive.infolist())
        check_expansion(name, file.seek(0, io.SEEK_END), size)
        for path in paths:
            if not path.endswith("/") and not is_clutter(path):
                inner = f"{name}/{path}"
                yield from _members(
                    unpacked(archive.open(path), inner, can_seek=False, inside=stream),
                    inner,
                    depth - 1,
                )
    except (zipfile.BadZipFile, RuntimeError, OSError, ValueError) as error:
        raise InputError(f"{name} is cut short, damaged or encrypted: {error}") from None


def _tar_members(
    stream: io.BufferedReader, name: str, depth: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    _check_depth(name, depth)
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.isfile() and not is_clutter(member.name):
                    inner = f"{name}/{member.name}"
                    file = unpacked(
                        archive.extractfile(member), inner, can_seek=False, inside=stream
                    )
                    yield from _members(file, inner, depth - 1)
    except tarfile.TarError as error:
        raise InputError(f"{name} is cut short or damaged: {error}") from None
    while stream.read(1 << 16):  # a compressor's checksum comes after the end of the tar file
        pass


def _check_depth(name: str, depth: int) -> None:
    if not depth:
        raise InputError(
            f"{name}: zip and tar files are nested more than {_DEEPEST_NESTING} deep: unpack them"
        )


@contextmanager
def seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """The stream itself if it can seek, and else a temporary copy of it."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


class Prefixed(io.RawIOBase):
    """A stream whose start has been read already: `head`, and then what `read_rest` gives."""

    def __init__(self, head: bytes, read_rest: Callable[[int], bytes]) -> None:
        self._head, self._read_rest = io.BytesIO(head), read_rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._read_rest(len(buffer))
        buffer[: len(data)] = data
        return len(data)
