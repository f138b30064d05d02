"""JSON Lines, and JSON documents of any size, a record at a time."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import ijson

from data_prep.archives.columns import CUT_SHORT, Columns, record_too_long
from data_prep.archives.mappings import read_mappings
from data_prep.archives.options import MAX_RECORD_CHARACTERS, ArchiveOptions
from data_prep.records import Article, Dropped
from nhg_core.errors import InputError
from nhg_core.storage.text_files import decoded

HEAD_CHARACTERS = MAX_RECORD_CHARACTERS // 4  # the layout is recognised from these

HasColumns = Callable[[list[str]], bool]

_CHUNK = 1 << 16
_LINES_TRIED = 3  # so that a bad first line does not hide the format


def read_json(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    def has_columns(names: list[str]) -> bool:
        return Columns.find(names, options) is not None

    text = decoded(stream, options.encoding)
    read_line = partial(text.readline, MAX_RECORD_CHARACTERS + 1)
    head = text.read(HEAD_CHARACTERS)
    if options.format == "jsonl" or has_a_record_per_line(head):
        lines = io.StringIO(head + read_line())
        records = _line_records(chain(lines, iter(read_line, "")), name)
    else:
        path = records_path(head, has_columns)
        records = document_records(Feed(head, text, name), path, has_columns)
    return read_mappings(records, name, options)


def has_a_record_per_line(head: str) -> bool:
    lines = list(islice(filter(str.strip, head.split("\n")), _LINES_TRIED))
    if (
        len(lines) < 2
        or lines[0].lstrip().startswith("[")
        or lines[0].rstrip().endswith(("[", "{"))
    ):
        return False
    return any(isinstance(_parse(line), dict) for line in lines)


def parse_line(line: str) -> Any:
    return json.loads(line.strip().lstrip("\ufeff").removesuffix(","), strict=False)


def _parse(line: str) -> Any:
    try:
        return parse_line(line)
    except (ValueError, RecursionError):
        return None


def _line_records(lines: Iterator[str], name: str) -> Iterator[tuple[str, Any]]:
    unfinished = None  # the place of such a line, until it is known whether it is the last
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            raise record_too_long(place)
        if not line.strip():
            continue
        if unfinished:
            yield unfinished, None
        record = _parse(line)
        is_open = not line.endswith("}\n") and line.lstrip().startswith("{")
        unfinished = place if record is None and is_open else None
        if not unfinished:
            yield place, record
    if unfinished:
        yield unfinished, Dropped(CUT_SHORT, unfinished)


def records_path(head: str, has_columns: HasColumns) -> str:
    """Where the articles are, as ijson spells it: the array of objects with the most text.

    One that lacks the columns comes last: it may be a lone article's comments.
    """
    sizes = Counter({"item" if head.lstrip().startswith("[") else "": 0})
    fields = defaultdict(set)
    with suppress(ijson.JSONError, UnicodeError):  # the head is a document cut short
        for path, event, value in islice(ijson.parse(head.encode()), 20_000):
            if event == "string":
                steps = path.split(".")
                depth = steps.index("item") + 1 if "item" in steps[:-1] else 0
                sizes[array := ".".join(steps[:depth])] += len(value)
                fields[array].add(".".join(steps[depth:]))
    return max(sizes, key=lambda at: (has_columns(list(fields[at])), sizes[at]))


def document_records(feed: "Feed", path: str, has_columns: HasColumns) -> Iterator[tuple[str, Any]]:
    try:
        for value in ijson.items(feed, path, multiple_values=True, buf_size=_CHUNK):
            for record in [value] if path else _unfold(value, has_columns):
                yield feed.end_record(), record
    except (ijson.JSONError, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        raise InputError(
            f"{feed.place}: cut short or not valid JSON ({str(cause).splitlines()[0]})"
        ) from None


def _unfold(value: Any, has_columns: HasColumns) -> list[Any]:
    """The records of an object that is keyed by id, or by column and then id, as pandas has it."""
    if not (isinstance(value, dict) and value and all(type(v) is dict for v in value.values())):
        return [value]
    if not has_columns(list(value)):
        return list(value.values())
    ids = dict.fromkeys(chain.from_iterable(value.values()))
    return [{column: cells.get(key) for column, cells in value.items()} for key in ids]


class Feed:
    """UTF-8 for ijson, which would otherwise gather a record of any size."""

    def __init__(self, head: str, rest: io.TextIOWrapper, name: str) -> None:
        self._head, self._rest, self._name = io.StringIO(head, newline=""), rest, name
        self._number, self._size = 1, 0

    @property
    def place(self) -> str:
        return f"{self._name}, record {self._number}"

    def read(self, size: int) -> bytes:
        text = self._head.read(size) or self._rest.read(size)
        self._size += len(text)
        if self._size > MAX_RECORD_CHARACTERS + _CHUNK:
            raise record_too_long(self.place, ": save the articles as an array or as JSON Lines")
        return text.encode()

    def end_record(self) -> str:
        place = self.place
        self._number, self._size = self._number + 1, 0
        return place
