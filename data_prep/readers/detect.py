"""Recognising a file by its content, and opening zip and tar files to get at those inside."""

import io
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import IO, Any

from data_prep.readers.columns import ArchiveOptions, NoArticlesError
from data_prep.readers.csv import looks_like_a_table, read_delimited
from data_prep.readers.records import Article, Dropped
from data_prep.readers.reuters import read_reuters
from data_prep.readers.splits import split_in_name
from nhg_core.errors import InputError
from nhg_core.storage.text_files import is_binary, open_binary, sample_text, unpacked

_DEEPEST_NESTING = 3
_SAMPLE_BYTES = 1 << 16  # a shorter sample of a stream is all of it
_NOT_DATA = re.compile(
    r"(?:^|/)(?:\.[^./]|~\$|__MACOSX/|_(?:SUCCESS|(?:common_)?metadata)$"
    r"|(?:readme|licen[cs]e)(?:\.(?:md|txt|rst|html?|pdf|docx?|rtf))?$"
    r"|(?:dataset.(?:infos?|metadata)|manifest)\.json$)",
    re.IGNORECASE,
)
_TABLE_SUFFIX = re.compile(
    r"\.(?:csv|tsv|tab|json|jsonl|ndjson|xls[xmb]?|ods|parquet|pq|sgm|arrow|feather|orc|avro"
    r"|xml|rss|atom|sqlite3?|pkl|rar|7z)(?:\.\w+)?$",
    re.IGNORECASE,
)
_OTHER_DATA = re.compile(r"\s*(?:\[\s*\{|\{.*\}\s*\n\s*\{|(?:<[^>]*>\s*){0,3}<doc\s+id=)", re.I)
_PARALLEL_NAME = re.compile(
    r"(?<![a-z])(?:article|title|headline|src|tgt|trg|source|target|document|summary)s?(?![a-z])",
    re.IGNORECASE,
)
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')


def is_clutter(relative_path: str) -> bool:
    """Whether a file in a folder, zip or tar is hidden, or only describes the others."""
    return _NOT_DATA.search(relative_path) is not None


def claims_to_be_a_table(name: str) -> bool:
    """Among several files, one without articles is passed over, unless it is named as data."""
    return _TABLE_SUFFIX.search(name) is not None


def may_hold_pairs(name: str, head: bytes, options: ArchiveOptions) -> bool:
    """Whether a file that no reader takes looks like data all the same, by its first bytes."""
    text = sample_text(io.BufferedReader(io.BytesIO(head), _SAMPLE_BYTES), options.encoding)
    if is_binary(text) or head.startswith(b"PK"):
        return head.startswith((b"PAR1", b"ARROW1")) or b"xl/" in head
    base = name.rpartition("/")[2]
    if _OTHER_DATA.match(text) or (split_in_name(base) and _PARALLEL_NAME.search(base)):
        return True
    return looks_like_a_table(text)


def open_files(url: str) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yield the file itself, or else each file in it, named `url/member`."""
    with open_binary(url) as stream:
        yield from files_in(stream, url)


def files_in(stream: io.BufferedReader, name: str) -> Iterator[tuple[str, io.BufferedReader]]:
    return _members(stream, name, _DEEPEST_NESTING)


def read_file(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    if not sample_text(stream, options.encoding).strip() and len(stream.peek()) < _SAMPLE_BYTES:
        return
    # These imports are slow, and most runs need at most one of them.
    match options.format or _recognise(stream, name, options):
        case "parquet":
            from data_prep.readers.parquet import read_parquet

            with seekable(stream) as file:
                yield from read_parquet(file, name, options)
        case "xlsx":
            from data_prep.readers.xlsx import read_workbook

            with seekable(stream) as file:
                yield from read_workbook(file, name, options)
        case "json" | "jsonl":
            from data_prep.readers.json import read_json

            yield from read_json(stream, name, options)
        case "reuters":
            yield from read_reuters(stream, name, options)
        case "csv" | "tsv":
            yield from read_delimited(stream, name, options)


def _recognise(stream: io.BufferedReader, name: str, options: ArchiveOptions) -> str:
    head = stream.peek()
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):  # any other zip file has been opened by now
        return "xlsx"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise NoArticlesError(f"{name} is an old or encrypted Office file: save it as xlsx or CSV")
    text = sample_text(stream, options.encoding)
    if is_binary(text):
        raise NoArticlesError(f"{name} is not in a format that NHG reads")
    if _JSON_START.match(text) or re.search(r"\.(?:jsonl?|ndjson)(?:\.\w+)?$", name):
        return "json"
    return "reuters" if text.lstrip().startswith("<") and "<REUTERS" in text else "csv"


def _members(
    stream: io.BufferedReader, name: str, depth: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    head = stream.peek()
    if depth and head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with seekable(stream) as file:
            yield from _zip_members(file, name, depth)
    elif depth and head[257:263] in (b"ustar\0", b"ustar "):
        yield from _tar_members(stream, name, depth)
    else:
        yield name, stream


def _zip_members(file: IO[bytes], name: str, depth: int) -> Iterator[tuple[str, io.BufferedReader]]:
    try:
        archive = zipfile.ZipFile(file)
        paths = sorted(archive.namelist())
        if twice := [a for a, b in pairwise(paths) if a == b and not a.endswith("/")]:
            raise InputError(f"{name} holds two files named {twice[0]}: keep one, or rename it")
        if "[Content_Types].xml" in paths or "mimetype" in paths:  # an office document
            file.seek(0)
            yield name, unpacked(file, name)
            return
        for path in paths:
            if not path.endswith("/") and not is_clutter(path):
                inner = f"{name}/{path}"
                yield from _members(
                    unpacked(archive.open(path), inner, can_seek=False), inner, depth - 1
                )
    except (zipfile.BadZipFile, RuntimeError, OSError, ValueError) as error:
        raise InputError(f"{name} is cut short, damaged or encrypted: {error}") from None


def _tar_members(
    stream: io.BufferedReader, name: str, depth: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if member.isfile() and not is_clutter(member.name):
                    inner = f"{name}/{member.name}"
                    file = unpacked(archive.extractfile(member), inner, can_seek=False)
                    yield from _members(file, inner, depth - 1)
    except tarfile.TarError as error:
        raise InputError(f"{name} is cut short or damaged: {error}") from None
    while stream.read(1 << 16):  # a compressor's checksum comes after the end of the tar file
        pass


@contextmanager
def seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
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
