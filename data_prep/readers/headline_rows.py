"""The adapter for `nhg check`: each row gives exactly one headline and one body, in order.

The columns are found as training finds them. No row is dropped: an empty cell gives an empty text,
and a malformed row is an error.
"""

import io
import os.path
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat, takewhile
from typing import Any, NamedTuple

from data_prep.readers.articles import article_headers
from data_prep.readers.cells import cell_text, column_key, flatten
from data_prep.readers.column_contents import Sample, fullest_body, may_hold_articles
from data_prep.readers.columns import ArchiveOptions, Columns, missing_columns, text_columns
from data_prep.readers.detect import FORMATS, is_blank, open_tables, recognise
from data_prep.readers.pipes import is_pipe, open_pipe
from data_prep.readers.tables import (
    BLANK,
    MAX_RECORD_CHARACTERS,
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
from nhg_core.storage.text_files import check_encoding, is_binary, open_binary, sample_text


class HeadlineRow(NamedTuple):
    """A headline and the article that it is to be checked against."""

    headline: str
    body: str


def read_headline_rows(url: str, options: ArchiveOptions) -> Iterator[HeadlineRow]:
    """Stream the rows of a table, or of standard input for `-`.

    This call checks all of a file on the local disk, and the start of anything else.
    """
    check_encoding(options.encoding)
    if not is_pipe(url) and os.path.isfile(url):
        deque(_read_input(url, options), maxlen=0)
    rows = _read_input(url, options)
    return chain(list(islice(rows, 1)), rows)


def _read_input(url: str, options: ArchiveOptions) -> Iterator[HeadlineRow]:
    shown = "standard input" if url == "-" else url
    with open_pipe(url, shown) if is_pipe(url) else open_binary(url) as whole:
        for number, (name, stream) in enumerate(files_in(whole, shown)):
            if number:
                raise InputError(f"{shown} holds several files: unpack it, and name one")
            if not is_blank(stream, options.encoding):
                yield from _read_tables(stream, name, options)


def _read_tables(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[HeadlineRow]:
    format = options.format or recognise(stream, name, options.encoding)
    if not FORMATS[format].magic and is_binary(sample_text(stream, options.encoding)):
        raise InputError(f"{name} is not a text file: name its format with --format")
    request = TableRequest(options.has_columns, options.encoding, one_line_ending=True)
    grids = []
    with open_tables(stream, name, format, request) as tables:
        for table in tables:
            if isinstance(table, GridTable):
                grids.append(table)
            elif table.schema:
                yield from _read_declared(table.schema, name, options)
            else:
                yield from _read_records(table, options)
        for grid, header in article_headers(grids, name, options).items() if grids else ():
            yield from _read_grid(grid, header, name, options)


def _read_grid(
    grid: GridTable, header: Header, name: str, options: ArchiveOptions
) -> Iterator[HeadlineRow]:
    rows = grid.rows_below(header, text_columns(header.cells, options))
    first = survey(rows)
    sample = [row.cells for row in takewhile(lambda row: not row.is_header, first) if row.cells]
    columns = _choose(header.cells, sample, name, options)
    body = column_key(header.cells[columns.body])
    for number, row in enumerate(chain(first, rows), 1):
        if row.error:
            raise InputError(f"{row.location} (row {number}): {row.error}")
        if not row.is_header:
            yield _row(row.cells, columns, row.location)
        elif body and (moved := Columns.find(row.cells, options)):
            columns = replace(moved, body=list(map(column_key, row.cells)).index(body))


def _read_declared(schema: Schema, name: str, options: ArchiveOptions) -> Iterator[HeadlineRow]:
    names = schema.names
    usual = names[_choose(names, [], name, options).body]
    surveyed = list(dict.fromkeys([usual, *filter(may_hold_articles, schema.texts)]))
    sample = [schema.cells(row) for row in survey(schema.select(surveyed))]
    columns = _choose(names, sample, name, options)
    for row in schema.select(list(dict.fromkeys([names[columns.headline], names[columns.body]]))):
        yield _row(schema.cells(row), columns, row.location)


def _read_records(table: RecordTable, options: ArchiveOptions) -> Iterator[HeadlineRow]:
    rows = (row for row in table.rows if not row.left_out)
    empty = 0  # rows before the first that has a field
    while (first := survey(rows)) and not any(map(_fields, first)):
        empty += len(first)
    yield from repeat(HeadlineRow("", ""), empty)
    if not first:
        return
    names = {column_key(field): field for row in first for field in _fields(row)}

    def cells(row: Row) -> list[Any]:
        values = {column_key(field): value for field, value in _fields(row).items()}
        return list(map(values.get, names))

    columns = _choose(list(names.values()), list(map(cells, first)), table.name, options)
    yield from (_row(cells(row), columns, row.location) for row in chain(first, rows))


def _fields(row: Row) -> dict[str, Any]:
    if isinstance(row.cells, dict):
        return flatten(row.cells)
    if row.error or not (row.cells is None or row.cells is BLANK):
        problem = row.error or "a record must be an object with a headline and a body"
        raise InputError(f"{row.location}: {problem}")
    return {}


def _choose(names: Sequence[str], sample: Sample, table: str, options: ArchiveOptions) -> Columns:
    """The columns. Unlike training, a check takes "headlines" that are as long as summaries."""
    if not (columns := Columns.find(names, options)):
        raise missing_columns(table, names, options)
    if options.body_column:
        return columns
    return replace(columns, body=fullest_body(names, sample, columns.body, columns.used))


def _row(cells: Sequence[Any], columns: Columns, location: str) -> HeadlineRow:
    headline, body = (
        cell_text(cells[position]) if position < len(cells) else ""
        for position in (columns.headline, columns.body)
    )
    if len(headline) + len(body) > MAX_RECORD_CHARACTERS:
        raise record_too_long(location)
    return HeadlineRow(headline, body)
