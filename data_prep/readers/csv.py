"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from data_prep.readers.columns import (
    CUT_SHORT,
    MALFORMED,
    ArchiveOptions,
    Columns,
    cell_text,
    column_key,
    find_body,
    likeliest_header,
    look_like_articles,
    missing_columns,
    names_a_column,
)
from data_prep.readers.csv_rows import Lines, allow_long_cells, parse_line, split_rows
from data_prep.readers.header import find_header, find_lone_header, is_label
from data_prep.readers.lines import open_text
from data_prep.readers.records import Article, Dropped
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, decoded

HEADER_REACH = 50  # rows of titles and notes that may stand above the header
DELIMITERS = ",\t;|"


def read_delimited(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    allow_long_cells()
    lines = Lines(bounded_lines(decoded(stream, options.encoding), name), name)
    delimiter, header, columns = _find_header(lines, name, options)
    for place, row, is_cut in split_rows(lines, delimiter, len(header)):
        if is_cut:
            yield Dropped(CUT_SHORT, place)
        elif row is None or has_row_name(row, header, options):
            yield Dropped(MALFORMED, place)
        elif repeats_header(row, header):  # files joined end to end, perhaps in another order
            columns = Columns.find(row, options) or columns
        elif any(map(str.strip, row)):
            yield columns.article(row, place)


def has_row_name(row: Sequence[str], header: Sequence[str], options: ArchiveOptions) -> bool:
    """Whether a row starts with a number that the header has no name for, as R writes it."""
    return len(row) > len(header) and any(
        cell.isdigit() and names_a_column([name], options)
        for name, cell in zip(header, row, strict=False)
    )


def repeats_header(row: Sequence[str], header: Sequence[str]) -> bool:
    if len(row) != len(header) or max(map(len, row)) > max(map(len, header)) + len('\ufeff""'):
        return False
    return sorted(map(column_key, row)) == sorted(map(column_key, header)) and any(row)


def looks_like_a_table(sample: str) -> bool:
    """Whether a text starts as a table of articles does, whatever its columns are called."""
    allow_long_cells()
    for delimiter in DELIMITERS:
        text = io.StringIO(sample, newline=None)
        rows = list(islice(filter(any, csv.reader(text, delimiter=delimiter)), HEADER_REACH))
        rows = [row for row in rows if len(row) > 1]
        width = max(set(widths := list(map(len, rows))), key=widths.count, default=0)
        # In prose a space follows each comma.
        even = [r for r in rows if len(r) == width and not all(c[:1] == " " for c in r[1:])]
        if len(even) > max(1, len(rows) / 2) and look_like_articles(even):
            return True
    return False


def _find_header(
    lines: Lines, name: str, options: ArchiveOptions
) -> tuple[str, list[str], Columns]:
    seen = []
    for line in islice(lines, HEADER_REACH):
        lines.start_record()
        for delimiter in "\t" if options.format == "tsv" else DELIMITERS:
            row = parse_line(line, delimiter) or []
            if columns := Columns.find(row, options):
                return delimiter, row, columns
            seen.append(row)
    raise missing_columns(name, likeliest_header(seen), options)


# MERGED archives/bodies/delimited:
# The body of each row of a CSV or TSV file.

_NO_DELIMITER = "\uffff"  # not a character
_ROWS_COMPARED = 3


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
    options = ArchiveOptions(body_column=header[body] or None)
    for number, (place, row, _) in enumerate(split_rows(below, delimiter, len(header)), 1):
        if row is None or has_row_name(row, header, options):
            raise InputError(
                f"{place} (row {number}): a stray quote or line break, or more cells than the "
                f"header's {len(header)}. Put the cell in quotes, and double the quotes inside it"
            )
        if len(header) > 1 and repeats_header(row, header):  # files joined end to end
            body = find_body(row, options.body_column) or 0
        else:
            yield cell_text(row[body]) if body < len(row) else ""


def has_header(sample: str, column: str | None) -> bool:
    """Whether a text starts as a table does, as against an article a line."""
    allow_long_cells()
    head = list(islice(io.StringIO(sample, newline=None), 2 * HEADER_REACH))
    rows = [_widest_row(head[start:], "csv") for start in range(len(head))]
    filled = [at for at, row in enumerate(rows) if any(row.cells)]
    for number, at in enumerate(filled[:HEADER_REACH]):
        cells, delimiter, length = rows[at]
        is_known = find_body(cells, column) is not None
        if not all(map(is_label, cells)) or (len(cells) == 1 and not (is_known and number == 0)):
            continue
        is_spaced = f"{delimiter} " in head[at]
        if is_known and not is_spaced:
            return True
        # Less telling names need rows below them that are as wide.
        below = csv.reader(head[at + length :], delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in islice(filter(None, below), _ROWS_COMPARED)]
        if set(widths) == {len(cells)} and (is_known or (head[at].isascii() and not is_spaced)):
            return True
    return False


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
