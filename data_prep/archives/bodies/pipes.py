"""Input that has no name to tell its format: standard input and other pipes."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from data_prep.archives.bodies.delimited import has_header
from data_prep.archives.columns import find_body
from data_prep.archives.files import Prefixed
from nhg_core.errors import InputError
from nhg_core.storage.text_files import is_binary, sample_text, unpacked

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
