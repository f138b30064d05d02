"""The table of file formats: how each is recognised, and which function reads it.

A new format is a module with a function `read_tables(stream, name, request)` that yields the
tables of `tables`, and a line in `FORMATS`. For `--format` to take its name too, add that to
`data_prep.config.ArchiveFormat`.
"""

import io
import os.path
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pkgutil import resolve_name
from typing import NamedTuple
from urllib.parse import urlsplit

from data_prep.readers.tables import NoTableError, Table, TableRequest
from data_prep.readers.unpacking import seekable
from nhg_core.errors import InputError
from nhg_core.storage.text_files import is_binary, is_web_address, sample_text

_SAMPLE_BYTES = 1 << 16  # a shorter sample of a stream is all of it
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\]])')
_JSON_NAME = re.compile(r"\.(?:jsonl?|ndjson)(?:\.\w+)?$")
_XML_START = re.compile(r"\s*<(?:\?xml|!--|!DOCTYPE (?!html)|(?:\w+:)?(?:rss|feed|RDF)[\s>])")
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"
_PACKING_SUFFIXES = ("gz", "gzip", "bz2", "xz", "zst", "zstd", "zip")


class FileFormat(NamedTuple):
    """How to recognise and read one format."""

    reader: str  # `module:function` in this package. Imports are slow, so it is loaded on use
    suffixes: tuple[str, ...] = ()
    magic: bytes = b""  # the first bytes of a binary format, whose reader gets a seekable file
    matches: Callable[[str, str], bool] | None = None  # a text format, by a file's name and start


def _is_json(name: str, sample: str) -> bool:
    return bool(_JSON_START.match(sample) or _JSON_NAME.search(name))


def _is_reuters(name: str, sample: str) -> bool:
    return sample.lstrip().startswith("<") and "<REUTERS" in sample


def _is_xml(name: str, sample: str) -> bool:
    return bool(_XML_START.match(sample))


# The first that matches is taken. Text that none matches is CSV.
FORMATS = {
    "parquet": FileFormat("parquet:read_tables", ("parquet", "pq"), magic=b"PAR1"),
    # Any other zip file has been unpacked before its format is asked for.
    "xlsx": FileFormat("xlsx:read_tables", ("xlsx", "xlsm"), magic=b"PK\x03\x04"),
    "json": FileFormat("json:read_tables", ("json",), matches=_is_json),
    "jsonl": FileFormat("json:read_line_tables", ("jsonl", "ndjson")),
    "reuters": FileFormat("reuters:read_tables", matches=_is_reuters),
    "xml": FileFormat("feeds:read_tables", ("xml", "rss", "atom", "wxr"), matches=_is_xml),
    "tsv": FileFormat("csv:read_tsv_tables", ("tsv", "tab")),
    "csv": FileFormat("csv:read_tables", ("csv",)),
}

_FORMAT_OF_SUFFIX = {suffix: name for name in FORMATS for suffix in FORMATS[name].suffixes}
_OTHER_DATA_SUFFIXES = "xlsb?|ods|sgm|arrow|feather|orc|avro|sqlite3?|pkl|rar|7z"
_DATA_SUFFIX = re.compile(
    rf"\.(?:{'|'.join(_FORMAT_OF_SUFFIX)}|{_OTHER_DATA_SUFFIXES})(?:\.\w+)?$", re.IGNORECASE
)


@contextmanager
def open_tables(
    stream: io.BufferedReader, name: str, format: str, request: TableRequest
) -> Iterator[Iterator[Table]]:
    """Open the tables of an unpacked file. Their rows can be read until the block ends."""
    read_tables = resolve_name(f"{__package__}.{FORMATS[format].reader}")
    with seekable(stream) if FORMATS[format].magic else nullcontext(stream) as file:
        yield read_tables(file, name, request)


def recognise(stream: io.BufferedReader, name: str, encoding: str | None = None) -> str:
    """The format of a file that has to be a table, told by its start, which stays unread."""
    if format := format_by_magic(stream):
        return format
    if stream.peek().startswith(_OLD_OFFICE_MAGIC):
        raise NoTableError(f"{name} is an old or encrypted Office file: save it as xlsx or CSV")
    sample = sample_text(stream, encoding)
    if is_binary(sample):
        raise NoTableError(f"{name} is not in a format that NHG reads")
    matching = (
        key for key, entry in FORMATS.items() if entry.matches and entry.matches(name, sample)
    )
    return next(matching, "csv")


def format_by_magic(stream: io.BufferedReader) -> str | None:
    """The binary format that a stream starts as, if any."""
    head = stream.peek()
    matching = (
        key for key, entry in FORMATS.items() if entry.magic and head.startswith(entry.magic)
    )
    return next(matching, None)


def format_by_name(url: str) -> str | None:
    """The format that a file's suffix names, before any suffix of compression."""
    stem, suffix = os.path.splitext((urlsplit(url).path if is_web_address(url) else url).lower())
    if suffix[1:] in _PACKING_SUFFIXES:
        suffix = os.path.splitext(stem)[1]
    if suffix in (".xls", ".ods"):
        raise InputError(f"{url} is not in a format that NHG reads: save it as xlsx or CSV")
    return _FORMAT_OF_SUFFIX.get(suffix[1:])


def claims_to_be_a_table(name: str) -> bool:
    """Whether a file is named as data, in any format. Such a file is never passed over."""
    return _DATA_SUFFIX.search(name) is not None


def is_blank(stream: io.BufferedReader, encoding: str | None = None) -> bool:
    """Whether a stream is short, and holds nothing but white space."""
    return not sample_text(stream, encoding).strip() and len(stream.peek()) < _SAMPLE_BYTES
