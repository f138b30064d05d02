"""The formats CSV and TSV: a file is one grid. `csv_rows` splits the text below its header."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from data_prep.readers.cells import cell_text, column_key, look_like_articles
from data_prep.readers.csv_rows import (
    THOUSANDS,
    Lines,
    allow_long_cells,
    malformed,
    parse_line,
    split_rows,
)
from data_prep.readers.tables import HEADER_REACH, GridTable, Header, Row, TableRequest
from nhg_core.storage.text_files import bounded_lines

DELIMITERS = ",\t;|"

_NO_DELIMITER = "\uffff"  # not a character
_HEADER_SLACK = len('\ufeff""')  # what a joined file's first name may have round it


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest, delimiters: str = DELIMITERS
) -> Iterator[GridTable]:
    """Yield the file's grid, unless it is blank. Any one of `delimiters` may separate its cells."""
    lines = bounded_lines(request.open_text(stream), name)
    head = list(islice(lines, HEADER_REACH))
    if any(map(str.strip, chain(head, lines))):  # below a blank head no row will be asked for
        yield _CsvGrid(name, head, lines, delimiters)


def read_tsv_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[GridTable]:
    """Yield the grid of a file in which only tabs separate cells."""
    return read_tables(stream, name, request, "\t")


class _CsvGrid(GridTable):
    def __init__(self, name: str, head: list[str], rest: Iterator[str], delimiters: str) -> None:
        self._name, self._head, self._rest, self._delimiters = name, head, rest, delimiters

    def header_candidates(self) -> Iterator[list[Header]]:
        return header_candidates(self._head, self._delimiters)

    def first_rows(self, width: int) -> list[Header]:
        def evenness(delimiter: str) -> tuple[int, int, bool]:
            """How many rows agree in their width, then how many are unlike prose, then a tab."""
            rows = [row.cells for row in _split(self._head, delimiter) if len(row.cells) >= width]
            widths = [len(row) for row in rows if len(row) > 1]
            usual = max(widths, key=widths.count, default=0)
            even = [row for row in rows if len(row) == usual and not _is_prose_cut(row, delimiter)]
            return len(even), widths.count(usual), delimiter == "\t"

        delimiter = max(self._delimiters, key=evenness)
        filled = sum(any(row.cells) for row in _split(self._head, delimiter))
        if width == 1 and 2 * evenness(delimiter)[0] <= filled:
            delimiter = ""  # a lone column, whose commas may be unquoted
        rows = _split(self._head, delimiter or _NO_DELIMITER, skip_spaces=True)
        return [Header(list(map(cell_text, row.cells)), row.end, delimiter) for row in rows]

    def rows_below(self, header: Header, text_columns: Collection[int] = ()) -> Iterator[Row]:
        lines = Lines(chain(self._head[header.end :], self._rest), self._name, header.end + 1)
        if self._has_row_names(header, text_columns):
            rows = split_rows(lines, header.delimiter, len(header.cells) + 1)
            yield from (row._replace(cells=row.cells and row.cells[1:]) for row in rows)
            return
        width, keys = len(header.cells), sorted(map(column_key, header.cells))
        longest = max(map(len, header.cells)) + _HEADER_SLACK
        for row in split_rows(lines, header.delimiter or _NO_DELIMITER, width):
            cells = row.cells or ()
            if len(cells) > width and any(cells[column].isdigit() for column in text_columns):
                yield malformed(row.location, row.is_cut)
            elif (
                len(cells) == width > 1
                and 0 < max(map(len, map(str.strip, cells))) <= longest
                and sorted(map(column_key, cells)) == keys
            ):
                yield row._replace(is_header=True)
            else:
                yield row

    def _has_row_names(self, header: Header, text_columns: Collection[int]) -> bool:
        """Whether each row starts with a number that the header has no name for, as R writes it."""
        below = _split(self._head[header.end :], header.delimiter or _NO_DELIMITER)
        rows = [row.cells for row in below if any(row.cells)]
        rows = rows[:-1] if len(self._head) == HEADER_REACH else rows  # the last may be cut
        if not rows or any(len(r) != len(header.cells) + 1 or not r[0].isdigit() for r in rows):
            return False
        # A delimiter after each row's last cell gives the same widths, with every cell in place.
        return any(all(row[column].isdigit() for row in rows) for column in text_columns)


def header_candidates(lines: Sequence[str], delimiters: str = DELIMITERS) -> Iterator[list[Header]]:
    """For each line, the row that starts there under each delimiter. The widest comes first."""
    allow_long_cells()
    for start in range(len(lines)):
        readings = (_row_at(lines, start, delimiter) for delimiter in delimiters)
        widest, *others = sorted(readings, key=lambda header: -len(header.cells))
        for delimiter in delimiters if _runs_on(lines[start]) else ():  # or its quote is a stray
            cells = parse_line(lines[start], delimiter) or []
            others.append(Header(list(map(cell_text, cells)), start + 1, delimiter))
        yield [widest, *(header for header in others if len(header.cells) > 1)]


def looks_like_a_table(sample: str) -> bool:
    """Whether a text starts as a table of articles does, whatever its columns are called."""
    allow_long_cells()
    sample = THOUSANDS.sub("", sample)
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


def _split(lines: Sequence[str], delimiter: str, skip_spaces: bool = False) -> list[Header]:
    """The rows of some lines, however faulty their quotes are."""
    allow_long_cells()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces)
    rows = []
    with suppress(csv.Error):
        for cells in reader:
            rows.append(Header(cells, reader.line_num, delimiter))
    return rows


def _is_prose_cut(cells: list[str], delimiter: str) -> bool:
    """Whether a row's delimiters are all punctuation, which has a space after it."""
    return delimiter != "\t" and all(cell[:1] == " " for cell in cells[1:])


def _row_at(lines: Sequence[str], start: int, delimiter: str) -> Header:
    """The row that starts at a line. It has no cells if its quotes are faulty."""
    runs_on = _runs_on(lines[start])
    text = lines[start : None if runs_on else start + 1]
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=runs_on)
    try:
        return Header(list(map(cell_text, next(reader))), start + reader.line_num, delimiter)
    except csv.Error:
        return Header([], start + 1, delimiter)


def _runs_on(line: str) -> bool:
    return line.count('"') % 2 == 1
