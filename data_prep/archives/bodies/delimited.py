"""The body of each row of a CSV or TSV file."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from data_prep.archives.bodies.header import find_header, find_lone_header
from data_prep.archives.bodies.lines import open_text
from data_prep.archives.columns import cell_text
from data_prep.archives.delimited import (
    DELIMITERS,
    HEADER_REACH,
    Lines,
    allow_long_cells,
    split_rows,
)
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines

_NO_DELIMITER = "\uffff"  # not a character


class _Row(NamedTuple):
    cells: list[str]
    delimiter: str
    lines: int


def delimited_bodies(
    stream: io.BufferedReader, name: str, format: str, column: str | None
) -> Iterator[str]:
    allow_long_cells()
    lines = bounded_lines(open_text(stream), name)
    head = list(islice(lines, HEADER_REACH))
    rows = [_widest_row(head[start:], format) for start in range(len(head))]
    cells = [row.cells for row in rows]
    if not any(map(any, cells)):
        if any(map(str.strip, chain(head, lines))):
            raise InputError(f"{name} has no header in its first {HEADER_REACH} lines")
        return
    found = find_header(cells, column)
    start, body = found or find_lone_header(cells, name, column)
    header, delimiter, length = rows[start]
    if found and len(header) == 1:  # programs that separate by semicolons leave commas unquoted
        delimiter = _NO_DELIMITER
    below = Lines(chain(head[start + length :], lines), name, first=start + length + 1)
    for row in _whole_rows(below, delimiter, len(header)):
        yield cell_text(row[body]) if body < len(row) else ""


def _widest_row(lines: Sequence[str], format: str) -> _Row:
    """The row that starts at the first line, under the delimiter that gives it the most cells."""
    runs_on = lines[0].count('"') % 2 == 1
    rows = []
    for delimiter in "\t" if format == "tsv" else DELIMITERS:
        text = lines if runs_on else lines[:1]
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=runs_on)
        try:
            rows.append(_Row(list(map(cell_text, next(reader))), delimiter, reader.line_num))
        except csv.Error:
            rows.append(_Row([], delimiter, 1))
    return max(rows, key=lambda row: len(row.cells))


def _whole_rows(lines: Lines, delimiter: str, width: int) -> Iterator[list[str]]:
    mended = None  # the last row, if its quotes were faulty: a short row may be the rest of it
    for number, (place, row, is_strict) in enumerate(split_rows(lines, delimiter, width), 1):
        is_blank = row is not None and not any(map(str.strip, row))
        if row is None or (mended and not is_blank and len(row) < width):
            faulty = mended if row else f"{place} (row {number})"
            raise InputError(
                f"{faulty}: a stray quote, or more cells than the header's {width}. "
                "Put the cell in quotes, and double the quotes inside it"
            )
        if not is_blank:
            mended = None if is_strict else f"{place} (row {number})"
        yield row
