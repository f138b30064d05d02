"""The adapter for generation: each row gives exactly one text, so that headlines line up with rows.

An empty row gives an empty text, a malformed row is an error, and no article is ever taken for the
header.
"""

import io
import os.path
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, repeat, takewhile
from math import isfinite
from typing import Any, NamedTuple

from data_prep.readers.cells import (
    NumberCell,
    cell_text,
    column_key,
    columns_seen,
    flatten,
    is_label,
    is_name,
    is_prose,
)
from data_prep.readers.column_contents import fullest_body, may_hold_articles
from data_prep.readers.columns import (
    ArchiveOptions,
    column_number,
    find_body,
    find_id,
    text_columns,
)
from data_prep.readers.detect import FORMATS, format_by_name, open_tables
from data_prep.readers.header import (
    find_header,
    likeliest_header,
    numbered_header,
    resembles_others,
)
from data_prep.readers.pipes import format_by_content, is_pipe, open_pipe
from data_prep.readers.tables import (
    BLANK,
    HEADER_REACH,
    MAX_RECORD_CHARACTERS,
    RECORDS_SURVEYED,
    GridTable,
    Header,
    RecordTable,
    Row,
    Schema,
    TableRequest,
    record_too_long,
    survey,
)
from data_prep.readers.unpacking import files_in
from nhg_core.errors import InputError
from nhg_core.storage.text_files import (
    check_encoding,
    is_binary,
    iter_lines,
    open_binary,
    sample_text,
    stream_lines,
)

RowId = str | int | float | None

_BARE = "(a string)"  # the one column of a record that is nothing but its text
_MOST_NAMES = 1_000


class Body(NamedTuple):
    """An article's text, with what identifies its row."""

    text: str
    id: RowId = None  # None where the row's cell is empty
    id_column: str | None = None  # None if `id` is the row's number


class _Wanted(NamedTuple):
    """The columns that the user has named or numbered, and whether ids are read at all."""

    column: str | None
    id_column: str | None
    reads_ids: bool

    def find_id(self, names: Sequence[str], table: str) -> int | None:
        position = find_id(names, self.id_column) if self.reads_ids else None
        if position is None and self.id_column:
            raise InputError(
                f"{table} has no column {self.id_column!r}: name the one that holds the ids "
                f"with --id-column. {columns_seen(names)}"
            )
        return position


def read_bodies(
    url: str, format: str | None = None, column: str | None = None, encoding: str | None = None
) -> Iterator[str]:
    """Stream the articles of a file, or of standard input for `-`.

    What can be checked cheaply is checked by this call: all of a table on the local disk, and the
    start of anything else. Only a pipe that may hold plain text, yet to be written, is left be.
    """
    return (body.text for body in _open(url, format, _Wanted(column, None, False), encoding))


def read_bodies_with_ids(
    url: str,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    id_column: str | None = None,
) -> Iterator[Body]:
    """Stream articles as `read_bodies` does, each with its id, or else its number from 1."""
    return _numbered(_open(url, format, _Wanted(column, id_column, True), encoding))


def _numbered(bodies: Iterator[Body]) -> Iterator[Body]:
    """The first row decides between ids and numbers: mixed, a number could equal another's id."""
    has_ids = None
    for number, body in enumerate(bodies, 1):
        has_ids = body.id_column is not None if has_ids is None else has_ids
        yield body if has_ids else Body(body.text, number)


def _open(url: str, format: str | None, wanted: _Wanted, encoding: str | None) -> Iterator[Body]:
    check_encoding(encoding)
    is_table = bool(wanted.column or wanted.id_column)
    if url == "-" and sys.stdin.isatty() and not (format or is_table):
        format = "text"
    if not (format or is_pipe(url)):
        format = format_by_name(url) or "text"
    if format == "text":
        _refuse_columns(url, wanted)
        lines = map(Body, iter_lines(url, encoding))
        return lines if url == "-" else _started(lines)
    if not is_pipe(url) and os.path.isfile(url):
        deque(_read_input(url, format, wanted, encoding), maxlen=0)
    bodies = _read_input(url, format, wanted, encoding)
    return _started(bodies) if format or is_table else bodies


def _refuse_columns(url: str, wanted: _Wanted) -> None:
    if wanted.column or wanted.id_column:
        raise InputError(
            f"{'--column' if wanted.column else '--id-column'} needs a table, and {_shown(url)} "
            "is read as an article a line: give --format too"
        )


def _started(bodies: Iterator[Body]) -> Iterator[Body]:
    """Read the first text now, so that a fault at the start is raised now."""
    return chain(list(islice(bodies, 1)), bodies)


def _shown(url: str) -> str:
    return "standard input" if url == "-" else url


def _read_input(
    url: str, format: str | None, wanted: _Wanted, encoding: str | None
) -> Iterator[Body]:
    shown = _shown(url)
    with open_pipe(url, shown) if is_pipe(url) else open_binary(url) as whole:
        for number, (name, stream) in enumerate(files_in(whole, shown)):
            if number:
                raise InputError(f"{shown} holds several files: unpack it, and name one")
            format = format or format_by_content(stream, wanted.column, encoding)
            if format == "text":
                if wanted.id_column:
                    _refuse_columns(url, wanted)
                yield from map(Body, stream_lines(stream, name, encoding))
            else:
                yield from _read_tables(stream, name, format, wanted, encoding)


def _read_tables(
    stream: io.BufferedReader, name: str, format: str, wanted: _Wanted, encoding: str | None
) -> Iterator[Body]:
    if not FORMATS[format].magic and is_binary(sample_text(stream, encoding)):
        raise InputError(f"{name} is not a text file: name its format with --format")
    request = TableRequest(
        lambda names: find_body(names, wanted.column) is not None,
        encoding,
        one_line_ending=True,
        mark_numbers=True,
    )
    grids: list[GridTable] = []
    body_keys: set[str] = set()
    with open_tables(stream, name, format, request) as tables:
        for table in tables:
            if isinstance(table, GridTable):
                grids.append(table)
            elif table.schema:
                yield from _read_declared_column(table.schema, name, wanted)
            else:
                yield from _read_records(table, wanted, body_keys)
        for grid, header in _headers(grids, name, request, wanted.column).items():
            yield from _read_grid(grid, header, name, wanted)


def _headers(
    grids: list[GridTable], name: str, request: TableRequest, column: str | None
) -> dict[GridTable, Header]:
    """The header of each grid that holds articles. The others may only hold notes or totals."""

    def may_follow_titles(cells: Sequence[str], widest: int) -> bool:
        # A cell of data may read "story" too. Titles above a header are narrower than it is.
        filled = list(filter(None, cells))
        return bool(column or len(filled) > widest) and all(map(is_label, filled))

    headers = {}
    for grid in grids:
        if number := column_number(column):
            header = numbered_header(grid, [number], lambda row: find_body(row, None) is not None)
            if header and len(grids) > 1 and not _is_mostly_prose(grid.head):
                header = None
        else:
            header = find_header(grid, request.has_columns, may_follow_titles)
        if header:
            # Programs that separate by semicolons leave the commas of a lone column unquoted.
            headers[grid] = header if len(header.cells) > 1 else header._replace(delimiter="")
    if grids and not headers:
        seen = [row for grid in grids for row in grid.head]
        if not any(map(any, seen)):
            raise InputError(f"{name} has no header in its first {HEADER_REACH} lines")
        if len(grids) > 1:
            raise _no_body_column(name, likeliest_header(seen), column)
        return {grids[0]: _lone_header(grids[0], name, column)}
    for grid in grids:
        if grid in headers:
            continue
        if resembles_others(grid, headers.values()) or _is_mostly_prose(grid.head):
            raise InputError(
                f"{name}, sheet {grid.sheet} lacks the body column of the other sheets: name its "
                f"column as theirs, or delete it. {columns_seen(likeliest_header(grid.head))}"
            )
    return headers


def _lone_header(grid: GridTable, name: str, column: str | None) -> Header:
    """The header of a grid that has a single column, whatever that is called."""
    header = next(widest for widest, *_ in grid.header_candidates() if any(widest.cells))
    has_known_name = any(find_body(row, None) is not None for row in grid.head)
    if column or len(header.cells) > 1 or has_known_name:
        raise _no_body_column(name, likeliest_header(grid.head), column)
    if not is_name(header.cells[0]):
        raise InputError(
            f"{name} starts with {header.cells[0][:40]!r}, which is not like a column's name: "
            "add a header, or give --column, or --format text for an article a line"
        )
    filled = [row[0] for row in grid.head if any(row)]
    names = list(takewhile(is_name, filled))
    if 1 < len(names) < len(filled):  # several short lines above the articles: titles, perhaps
        raise _no_body_column(name, names, column)
    return header


def _is_mostly_prose(rows: list[list[str]]) -> bool:
    filled = [row for row in rows if row][1:]  # below a header, if there is one
    return 2 * sum(any(map(is_prose, row)) for row in filled) > len(filled)


def _read_grid(grid: GridTable, header: Header, file: str, wanted: _Wanted) -> Iterator[Body]:
    column = wanted.column
    body = find_body(header.cells, column) or 0
    options = ArchiveOptions(body_column=column or header.cells[body] or None)
    rows = grid.rows_below(header, text_columns(header.cells, options))
    if not column and len(header.cells) > 1:
        first = survey(rows)
        sample = [row.cells for row in takewhile(lambda row: not row.is_header, first) if row.cells]
        body, rows = fullest_body(header.cells, sample, body), chain(first, rows)
    name = header.cells[body]
    key = wanted.find_id(header.cells, f"{file}, sheet {grid.sheet}" if grid.sheet else file)
    id_column = None if key is None else header.cells[key] or str(key + 1)
    for number, row in enumerate(rows, 1):
        if row.error:
            raise InputError(f"{row.location} (row {number}): {row.error}")
        if row.is_header and name:
            body = find_body(row.cells, name) or 0
            key = find_id(row.cells, id_column) if id_column else None
        else:
            text = cell_text(row.cells[body]) if body < len(row.cells) else ""
            has_id = key is not None and key < len(row.cells)
            yield Body(text, _row_id(row.cells[key]) if has_id else None, id_column)


def _read_declared_column(schema: Schema, name: str, wanted: _Wanted) -> Iterator[Body]:
    body = _choose_body(schema.names, name, wanted.column)
    if not wanted.column:
        texts = list(dict.fromkeys([body, *filter(may_hold_articles, schema.texts)]))
        sample = [schema.cells(row) for row in survey(schema.select(texts))]
        body = schema.names[fullest_body(schema.names, sample, schema.names.index(body))]
    key = wanted.find_id(schema.names, name)
    id_column = None if key is None else schema.names[key]
    for row in schema.select(list(dict.fromkeys([body, id_column or body]))):
        text = cell_text(flatten(row.cells, body.count(".")).get(body))
        if len(text) > MAX_RECORD_CHARACTERS:
            raise record_too_long(row.location)
        value = flatten(row.cells, id_column.count(".")).get(id_column) if id_column else None
        yield Body(text, _row_id(value), id_column)


def _read_records(table: RecordTable, wanted: _Wanted, body_keys: set[str]) -> Iterator[Body]:
    """Read a table of records. `body_keys` gathers the choice of each of a file's tables."""
    column = wanted.column
    rows = _single_articles(table.rows, column) if table.is_whole_document else table.rows
    records = (_fields(row) for row in rows if not row.left_out)
    names: list[str] = []
    empty = 0  # rows passed before the column first appears
    while first := list(islice(records, RECORDS_SURVEYED)):
        names = list(dict.fromkeys(chain(names[:_MOST_NAMES], *first)))
        if names and (not column or find_body(names, column) is not None):
            body = _choose_body(names, table.name, column)
            body_keys.add(column_key(body))
            if len(body_keys) > 1:
                raise InputError(
                    f"{table.name} has arrays with different fields for the body, "
                    f"{' and '.join(sorted(body_keys))}: name the one to use with --column"
                )
            if not column:
                sample = [list(map(record.get, names)) for record in first]
                body = names[fullest_body(names, sample, names.index(body))]
            key = wanted.find_id(names, table.name)
            id_column = None if key is None else names[key]
            yield from repeat(Body("", None, id_column), empty)
            for record in chain(first, records):
                value = _field(record, id_column, may_be_bare=False) if id_column else None
                yield Body(cell_text(_field(record, body)), _row_id(value), id_column)
            return
        empty += len(first)
    if names:
        raise _no_body_column(table.name, names, column)
    yield from repeat(Body(""), empty)


def _single_articles(rows: Iterator[Row], column: str | None) -> Iterator[Row]:
    """Refuse a lone record whose body is a list, which may hold paragraphs or whole articles."""
    for row in rows:
        if fields := _fields(row):
            body = find_body(list(fields), column) or 0
            if isinstance(list(fields.values())[body], list):
                raise InputError(
                    f"{row.location}: save the articles as an array of objects or strings"
                )
        yield row


def _fields(row: Row) -> dict[str, Any]:
    if isinstance(row.cells, dict):
        return flatten(row.cells)
    if isinstance(row.cells, str):
        return {_BARE: row.cells}
    if row.error or not (row.cells is None or row.cells is BLANK):
        problem = row.error or "a record must be an object, a string or null"
        raise InputError(f"{row.location}: {problem}")
    return {}


def _row_id(value: Any) -> RowId:
    """A cell as an id. Text stays as it is and a number stays a number, so that both join back."""
    if isinstance(value, NumberCell):
        return int(value)
    if isinstance(value, str):
        return value.encode("utf-8", "ignore").decode() or None  # a lone surrogate fits no file
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return value.decode()
        return value.hex()
    if isinstance(value, Decimal):
        return float(value) if str(float(value)) == str(value) else str(value)
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if type(value) is int else cell_text(value) or None


def _field(fields: dict[str, Any], field: str, may_be_bare: bool = True) -> Any:
    if field in fields:
        return fields[field]
    keys = (column_key(field), column_key(_BARE if may_be_bare else field))
    return next((value for name, value in fields.items() if column_key(name) in keys), None)


def _choose_body(names: Sequence[str], name: str, column: str | None) -> str:
    """The body among columns whose names are certain. A lone column may have any name."""
    body = find_body(names, column)
    if body is None and (column or len(names) != 1):
        raise _no_body_column(name, names, column)
    return names[body or 0]


def _no_body_column(name: str, seen: Sequence[str], column: str | None) -> InputError:
    problem = f"has no column {column!r}" if column else "lacks a known body column"
    return InputError(f"{name} {problem}: name the one to use with --column. {columns_seen(seen)}")
