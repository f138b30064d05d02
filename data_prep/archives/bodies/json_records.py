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
    Records,
    document_tables,
    has_a_record_per_line,
    parse_line,
)
from data_prep.archives.mappings import RECORDS_SURVEYED, flatten
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, sample_text

_BARE = "(a string)"  # the one column of a record that is nothing but its text
_MOST_NAMES = 1_000


def json_bodies(
    stream: io.BufferedReader, name: str, format: str, column: str | None
) -> Iterator[str]:
    has_lines = format == "jsonl" or has_a_record_per_line(sample_text(stream))
    text = open_text(stream)
    head = "" if has_lines else text.read(HEAD_CHARACTERS)
    lines = bounded_lines(text, name)
    if has_lines or has_a_record_per_line(head):  # its first lines may be longer than a sample
        start = io.StringIO(head and head + next(lines, ""), newline="\n")
        yield from _bodies(_line_records(chain(start, lines), name), name, column, set())
    elif head.strip() or len(head) == HEAD_CHARACTERS:

        def has_body(names: list[str]) -> bool:
            return find_body(names, column) is not None

        chosen: set[str] = set()
        is_array = head.lstrip().startswith("[")
        for keys, records in document_tables(head, text, name, has_body):
            checked = records if keys or is_array else _single_articles(records, column)
            yield from _bodies(checked, name, column, chosen)


def _bodies(records: Records, name: str, column: str | None, chosen: set[str]) -> Iterator[str]:
    """`chosen` gathers the body's name over the arrays of one file, which must agree on it."""
    rows = (_cells(record, place) for place, record in records)
    names: list[str] = []
    empty = 0  # rows passed before the column first appears
    while first := list(islice(rows, RECORDS_SURVEYED)):
        names = list(dict.fromkeys(chain(names[:_MOST_NAMES], *first)))
        if names and (not column or find_body(names, column) is not None):
            body = choose_body(names, name, column)
            chosen.add(column_key(body))
            if len(chosen) > 1:
                raise InputError(
                    f"{name} has arrays with different fields for the body, "
                    f"{' and '.join(sorted(chosen))}: name the one to use with --column"
                )
            yield from repeat("", empty)
            yield from (cell_text(_cell(row, body)) for row in chain(first, rows))
            return
        empty += len(first)
    if names:
        raise no_body_column(name, names, column)
    yield from repeat("", empty)


def _line_records(lines: Iterator[str], name: str) -> Records:
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        try:
            yield place, parse_line(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{place}: not valid JSON ({getattr(error, 'msg', error)}). "
                "JSON Lines has a whole record on each line"
            ) from None


def _single_articles(records: Records, column: str | None) -> Records:
    for place, record in records:
        if cells := _cells(record, place):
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
