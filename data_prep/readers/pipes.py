"""Standard input and other pipes, which have no name to tell a table from lines of prose."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import islice
from typing import Any

from data_prep.readers.cells import is_label
from data_prep.readers.columns import find_body
from data_prep.readers.csv import header_candidates
from data_prep.readers.detect import format_by_magic
from data_prep.readers.tables import HEADER_REACH
from data_prep.readers.unpacking import Prefixed
from nhg_core.errors import InputError
from nhg_core.storage.text_files import is_binary, sample_text, unpacked

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 500  # fewer than a batch of articles, so waiting for them delays no headline
_ROWS_COMPARED = 3
_NOT_JSON = object()
_FEED_START = re.compile(r"\s*<(?:\?xml|(?:rss|feed|rdf:RDF)[\s>])")
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{"\]]|null\b))')


def is_pipe(url: str) -> bool:
    """Whether `url` names standard input or a shell's process substitution."""
    return url == "-" or url.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/fd/"))


@contextmanager
def open_pipe(url: str, name: str) -> Iterator[io.BufferedReader]:
    """Open a pipe, and gather its start, so that how it arrives changes no format or encoding."""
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


def format_by_content(stream: io.BufferedReader, column: str | None, encoding: str | None) -> str:
    """The format of a pipe's table, or "text" if it holds an article a line."""
    if format := format_by_magic(stream):
        return format
    sample = sample_text(stream, encoding)
    if is_binary(sample):
        return "text"  # whose reader refuses it
    if _FEED_START.match(sample):
        return "xml"
    values = [_parse(line) for line in sample.split("\n", 3)[:3] if line.strip()]
    if values and isinstance(values[0], str) and find_body(values[:1], column) is not None:
        return "csv"  # the header of a lone column, in quotes
    if values and all(isinstance(value, str | None) for value in values):
        return "jsonl"
    if values and (values[0] is None or _is_one_record(values[0], column)):
        return "jsonl"
    if _JSON_START.match(sample) or (values[1:] and isinstance(values[1], dict)):
        return "jsonl" if values and isinstance(values[0], str) else "json"
    return "csv" if column or _has_header(sample) else "text"


def _is_one_record(value: Any, column: str | None) -> bool:
    """Whether a line's value is one article, as against a whole document."""
    if not isinstance(value, dict) or any(isinstance(v, dict | list) for v in value.values()):
        return False
    return find_body(list(value), column) is not None


def _parse(line: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(line, strict=False)
    return _NOT_JSON


def _has_header(sample: str) -> bool:
    """Whether a text starts as a table does, as against an article a line."""
    lines = list(islice(io.StringIO(sample, newline=None), 2 * HEADER_REACH))
    rows = (
        (line, header) for line, (header, *_) in zip(lines, header_candidates(lines), strict=True)
    )
    filled = ((line, header) for line, header in rows if any(header.cells))
    for number, (line, (cells, end, delimiter)) in enumerate(islice(filled, HEADER_REACH)):
        is_known = find_body(cells, None) is not None
        if not all(map(is_label, cells)) or (len(cells) == 1 and not (is_known and number == 0)):
            continue
        is_spaced = f"{delimiter} " in line
        if is_known and not is_spaced:
            return True
        # Less telling names need rows below them that are as wide.
        below = csv.reader(lines[end:], delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in islice(filter(None, below), _ROWS_COMPARED)]
        if set(widths) == {len(cells)} and (is_known or (line.isascii() and not is_spaced)):
            return True
    return False
