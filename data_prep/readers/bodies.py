"""The adapter for generation: each row gives exactly one text, so that headlines line up with rows.

An empty row gives an empty text, a malformed row is an error, and no article is ever taken for the
header.
"""

import io
import os.path
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat, takewhile
from typing import Any

from data_prep.readers.cells import (
    cell_text,
    column_key,
    columns_seen,
    flatten,
    is_label,
    is_name,
    is_prose,
)
from data_prep.readers.column_contents import fullest_body, may_hold_articles
from data_prep.readers.columns import ArchiveOptions, column_number, find_body, text_columns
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

_BARE = "(a string)"  # the one column of a record that is nothing but its text
_MOST_NAMES = 1_000


def read_bodies(
    url: str, format: str | None = None, column: str | None = None, encoding: str | None = None
) -> Iterator[str]:
    """Stream the articles of a file, or of standard input for `-`.

    What can be checked cheaply is checked by this call: all of a table on the local disk, and the
    start of anything else. Only a pipe that may hold plain text, yet to be written, is left be.
    """
    check_encoding(encoding)
    if url == "-" and sys.stdin.isatty() and not (format or column):
        format = "text"
    if not (format or is_pipe(url)):
        format = format_by_name(url) or "text"
    if format == "text":
        if column:
            raise InputError(
                f"--column needs a table, and {_shown(url)} is read as an article a line: "
                "give --format too"
            )
        lines = iter_lines(url, encoding)
        return lines if url == "-" else _started(lines)
    if not is_pipe(url) and os.path.isfile(url):
        deque(_read_input(url, format, column, encoding), maxlen=0)
    bodies = _read_input(url, format, column, encoding)
    return _started(bodies) if format or column else bodies


def _started(bodies: Iterator[str]) -> Iterator[str]:
    """Read the first text now, so that a fault at the start is raised now."""
    return chain(list(islice(bodies, 1)), bodies)


def _shown(url: str) -> str:
    return "standard input" if url == "-" else url


def _read_input(
    url: str, format: str | None, column: str | None, encoding: str | None
) -> Iterator[str]:
    shown = _shown(url)
    with open_pipe(url, shown) if is_pipe(url) else open_binary(url) as whole:
        for number, (name, stream) in enumerate(files_in(whole, shown)):
            if number:
                raise InputError(f"{shown} holds several files: unpack it, and name one")
            format = format or format_by_content(stream, column, encoding)
            if format == "text":
                yield from stream_lines(stream, name, encoding)
            else:
                yield from _read_tables(stream, name, format, column, encoding)


def _read_tables(
    stream: io.BufferedReader, name: str, format: str, column: str | None, encoding: str | None
) -> Iterator[str]:
    if not FORMATS[format].magic and is_binary(sample_text(stream, encoding)):
        raise InputError(f"{name} is not a text file: name its format with --format")
    request = TableRequest(
        lambda names: find_body(names, column) is not None, encoding, one_line_ending=True
    )
    grids: list[GridTable] = []
    body_keys: set[str] = set()
    with open_tables(stream, name, format, request) as tables:
        for table in tables:
            if isinstance(table, GridTable):
                grids.append(table)
            elif table.schema:
                yield from _read_declared_column(table.schema, name, column)
            else:
                yield from _read_records(table, column, body_keys)
        for grid, header in _headers(grids, name, request, column).items():
            yield from _read_grid(grid, header, column)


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


def _read_grid(grid: GridTable, header: Header, column: str | None) -> Iterator[str]:
    body = find_body(header.cells, column) or 0
    options = ArchiveOptions(body_column=column or header.cells[body] or None)
    rows = grid.rows_below(header, text_columns(header.cells, options))
    if not column and len(header.cells) > 1:
        first = survey(rows)
        sample = [row.cells for row in takewhile(lambda row: not row.is_header, first) if row.cells]
        body, rows = fullest_body(header.cells, sample, body), chain(first, rows)
    name = header.cells[body]
    for number, row in enumerate(rows, 1):
        if row.error:
            raise InputError(f"{row.location} (row {number}): {row.error}")
        if row.is_header and name:
            body = find_body(row.cells, name) or 0
        else:
            yield cell_text(row.cells[body]) if body < len(row.cells) else ""


def _read_declared_column(schema: Schema, name: str, column: str | None) -> Iterator[str]:
    body = _choose_body(schema.names, name, column)
    if not column:
        wanted = list(dict.fromkeys([body, *filter(may_hold_articles, schema.texts)]))
        sample = [schema.cells(row) for row in survey(schema.select(wanted))]
        body = schema.names[fullest_body(schema.names, sample, schema.names.index(body))]
    for row in schema.select([body]):
        text = cell_text(flatten(row.cells, body.count(".")).get(body))
        if len(text) > MAX_RECORD_CHARACTERS:
            raise record_too_long(row.location)
        yield text


def _read_records(table: RecordTable, column: str | None, body_keys: set[str]) -> Iterator[str]:
    """Read a table of records. `body_keys` gathers the choice of each of a file's tables."""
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
            yield from repeat("", empty)
            yield from (cell_text(_field(record, body)) for record in chain(first, records))
            return
        empty += len(first)
    if names:
        raise _no_body_column(table.name, names, column)
    yield from repeat("", empty)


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


def _field(fields: dict[str, Any], body: str) -> Any:
    if body in fields:
        return fields[body]
    keys = (column_key(body), column_key(_BARE))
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
