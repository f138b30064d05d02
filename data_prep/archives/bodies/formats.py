"""Choosing the reader by the file's name, or for a pipe by its content."""

import io
import os.path
import sys
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from urllib.parse import urlsplit

from data_prep.archives.bodies.delimited import delimited_bodies
from data_prep.archives.bodies.lines import line_bodies
from data_prep.archives.bodies.pipes import format_by_content, is_pipe, open_pipe
from data_prep.archives.files import files_in, seekable
from nhg_core.errors import InputError
from nhg_core.storage.text_files import (
    is_binary,
    is_web_address,
    iter_lines,
    open_binary,
    sample_text,
)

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
            from data_prep.archives.bodies.parquet import parquet_bodies

            with seekable(stream) as file:
                yield from parquet_bodies(file, name, column)
        case "xlsx":
            from data_prep.archives.bodies.workbook import workbook_bodies

            with seekable(stream) as file:
                yield from workbook_bodies(file, name, column)
        case _ if is_binary(sample_text(stream)):
            raise InputError(f"{name} is not a text file: name its format with --format")
        case "json" | "jsonl":
            from data_prep.archives.bodies.json_records import json_bodies

            yield from json_bodies(stream, name, format, column)
        case _:
            yield from delimited_bodies(stream, name, format, column)


def _shown(url: str) -> str:
    return "standard input" if url == "-" else url
