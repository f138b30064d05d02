"""Choosing the reader by the file's name, or for a pipe by its content."""

import io
import json
import os.path
import re
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain, islice
from typing import Any
from urllib.parse import urlsplit

from data_prep.readers.columns import find_body
from data_prep.readers.csv import delimited_bodies, has_header
from data_prep.readers.detect import Prefixed, files_in, seekable
from data_prep.readers.lines import line_bodies
from nhg_core.errors import InputError
from nhg_core.storage.text_files import (
    is_binary,
    is_web_address,
    iter_lines,
    open_binary,
    sample_text,
    unpacked,
)

# MERGED archives/bodies/pipes:
# Input that has no name to tell its format: standard input and other pipes.

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 500  # fewer than a batch of articles, so waiting for them delays no headline
_NOT_JSON = object()
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{"\]]|null\b))')


def is_pipe(url: str) -> bool:
    return url == "-" or url.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))


@contextmanager
def open_pipe(url: str, name: str) -> Iterator[io.BufferedReader]:
    """Its start is gathered first, so the format and encoding do not depend on how it arrives."""
    try:
        opened: Any = nullcontext(sys.stdin.buffer) if url == "-" else open(url, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {url}: {error.strerror}") from None
    with opened as pipe:
        head = b""
        while len(head) < _HEAD_BYTES and head.count(b"\n") < _HEAD_LINES:
            if not (more := pipe.read1(_HEAD_BYTES - len(head))):
                break
            head += more
        whole = io.BufferedReader(Prefixed(head, pipe.read1), _HEAD_BYTES)
        yield unpacked(whole, name, can_seek=False, as_it_arrives=True)


def format_by_content(stream: io.BufferedReader, column: str | None) -> str:
    if stream.peek().startswith(b"PAR1"):
        return "parquet"
    if stream.peek().startswith(b"PK\x03\x04"):  # any other zip file has been opened by now
        return "xlsx"
    sample = sample_text(stream)
    if is_binary(sample):
        return "text"  # whose reader refuses it
    values = [_parse(line) for line in sample.split("\n", 3)[:3] if line.strip()]
    if values and isinstance(values[0], str) and find_body(values[:1], column) is not None:
        return "csv"  # the header of a lone column, in quotes
    if values and all(isinstance(value, str | None) for value in values):
        return "jsonl"
    if values and (values[0] is None or _is_one_record(values[0], column)):
        return "jsonl"
    if _JSON_START.match(sample) or (values[1:] and isinstance(values[1], dict)):
        return "jsonl" if values and isinstance(values[0], str) else "json"
    return "csv" if column or has_header(sample, column) else "text"


def _is_one_record(value: Any, column: str | None) -> bool:
    """As against a whole document on one line."""
    if not isinstance(value, dict) or any(isinstance(v, dict | list) for v in value.values()):
        return False
    return find_body(list(value), column) is not None


def _parse(line: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(line, strict=False)
    return _NOT_JSON


_FORMATS = {
    **{name: name for name in ("csv", "tsv", "json", "jsonl", "xlsx", "parquet")},
    **{"tab": "tsv", "ndjson": "jsonl", "xlsm": "xlsx", "pq": "parquet"},
}
_PACKING = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")


def read_bodies(url: str, format: str | None = None, column: str | None = None) -> Iterator[str]:
    """Stream the articles of a file, or of standard input for `-`.

    What can be checked cheaply is checked by this call: all of a table on the local disk, and the
    start of anything else. Only a pipe that may hold plain text, yet to be written, is left be.
    """
    if url == "-" and sys.stdin.isatty() and not (format or column):
        format = "text"
    if not (format or is_pipe(url)):
        format = _format_by_name(url)
    if format == "text":
        if column:
            raise InputError(
                f"--column needs a table, and {_shown(url)} is read as an article a line: "
                "give --format too"
            )
        return iter_lines(url) if url == "-" else _started(iter_lines(url))
    if not is_pipe(url) and os.path.isfile(url):
        deque(_bodies(url, format, column), maxlen=0)
    bodies = _bodies(url, format, column)
    return _started(bodies) if format or column else bodies


def _format_by_name(url: str) -> str:
    name = (urlsplit(url).path if is_web_address(url) else url).lower()
    stem, suffix = os.path.splitext(name)
    if suffix in _PACKING:
        suffix = os.path.splitext(stem)[1]
    if suffix in (".xls", ".ods"):
        raise InputError(f"{url} is not in a format that NHG reads: save it as xlsx or CSV")
    return _FORMATS.get(suffix[1:], "text")


def _started(bodies: Iterator[str]) -> Iterator[str]:
    return chain(list(islice(bodies, 1)), bodies)


def _bodies(url: str, format: str | None, column: str | None) -> Iterator[str]:
    shown = _shown(url)
    with open_pipe(url, shown) if is_pipe(url) else open_binary(url) as whole:
        for number, (name, stream) in enumerate(files_in(whole, shown)):
            if number:
                raise InputError(f"{shown} holds several files: unpack it, and name one")
            yield from _read(stream, name, format or format_by_content(stream, column), column)


def _read(stream: io.BufferedReader, name: str, format: str, column: str | None) -> Iterator[str]:
    # These imports are slow, and a run needs at most one of them.
    match format:
        case "text":
            yield from line_bodies(stream, name)
        case "parquet":
            from data_prep.readers.parquet import parquet_bodies

            with seekable(stream) as file:
                yield from parquet_bodies(file, name, column)
        case "xlsx":
            from data_prep.readers.xlsx import workbook_bodies

            with seekable(stream) as file:
                yield from workbook_bodies(file, name, column)
        case _ if is_binary(sample_text(stream)):
            raise InputError(f"{name} is not a text file: name its format with --format")
        case "json" | "jsonl":
            from data_prep.readers.json import json_bodies

            yield from json_bodies(stream, name, format, column)
        case _:
            yield from delimited_bodies(stream, name, format, column)


def _shown(url: str) -> str:
    return "standard input" if url == "-" else url
