"""The body of each line of JSON Lines, or of each record of a JSON document."""

import io
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any

from data_prep.archives.bodies.header import choose_body, no_body_column
from data_prep.archives.bodies.lines import open_text
from data_prep.archives.columns import cell_text, column_key, find_body
from data_prep.archives.json_records import (
    HEAD_CHARACTERS,
    Feed,
    document_records,
    has_a_record_per_line,
    parse_line,
    records_path,
)
from data_prep.archives.mappings import RECORDS_SURVEYED, flatten
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, sample_text

_Records = Iterator[tuple[str, Any]]  # place, value

_BARE = "(a string)"  # the one column of a record that is nothing but its text
_MOST_NAMES = 1_000


def json_bodies(
    stream: io.BufferedReader, name: str, format: str, column: str | None
) -> Iterator[str]:
    has_lines = format == "jsonl" or has_a_record_per_line(sample_text(stream))
    text = open_text(stream)
    records = _line_records(text, name) if has_lines else _document_records(text, name, column)
    rows = (_cells(record, place) for place, record in records)
    names: list[str] = []
    empty = 0  # rows passed before the column first appears
    while first := list(islice(rows, RECORDS_SURVEYED)):
        names = list(dict.fromkeys(chain(names[:_MOST_NAMES], *first)))
        if names and (not column or find_body(names, column) is not None):
            body = choose_body(names, name, column)
            yield from repeat("", empty)
            yield from (cell_text(_cell(row, body)) for row in chain(first, rows))
            return
        empty += len(first)
    if names:
        raise no_body_column(name, names, column)
    yield from repeat("", empty)


def _line_records(text: io.TextIOWrapper, name: str) -> _Records:
    for number, line in enumerate(bounded_lines(text, name), 1):
        place = f"{name}, line {number}"
        try:
            yield place, parse_line(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{place}: not valid JSON ({getattr(error, 'msg', error)}). "
                "JSON Lines has a whole record on each line"
            ) from None


def _document_records(text: io.TextIOWrapper, name: str, column: str | None) -> _Records:
    def has_body(names: list[str]) -> bool:
        return find_body(names, column) is not None

    head = text.read(HEAD_CHARACTERS)
    if not head.strip() and len(head) < HEAD_CHARACTERS:
        return
    path = "item" if head.lstrip().startswith("[") else records_path(head, has_body)
    for place, record in document_records(Feed(head, text, name), path, has_body):
        if not path and (cells := _cells(record, place)):
            body = find_body(list(cells), column) or 0
            if isinstance(list(cells.values())[body], list):  # of paragraphs, or of articles?
                raise InputError(f"{place}: save the articles as an array of objects or strings")
        yield place, record


def _cells(record: Any, place: str) -> dict[str, Any]:
    if isinstance(record, dict):
        return flatten(record)
    if isinstance(record, str):
        return {_BARE: record}
    if record is not None:
        raise InputError(f"{place}: a record must be an object, a string or null")
    return {}


def _cell(row: dict[str, Any], body: str) -> Any:
    if body in row:
        return row[body]
    keys = (column_key(body), column_key(_BARE))
    return next((value for field, value in row.items() if column_key(field) in keys), None)
