"""CSV and its relatives, read so that a stray quote costs one record and not its neighbours."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from itertools import islice

from data_prep.archives.columns import (
    CUT_SHORT,
    MALFORMED,
    Columns,
    likeliest_header,
    missing_columns,
    record_too_long,
)
from data_prep.archives.options import MAX_RECORD_CHARACTERS, ArchiveOptions
from data_prep.records import Article, Dropped
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, decoded

HEADER_REACH = 50  # rows of titles and notes that may stand above the header
DELIMITERS = ",\t;|"

_MOST_READINGS = 20  # of the text so far; beyond it, recovery would take quadratic time


def read_delimited(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    allow_long_cells()
    lines = Lines(bounded_lines(decoded(stream, options.encoding), name), name)
    delimiter, header, columns = _find_header(lines, name, options)
    for place, row, _ in split_rows(lines, delimiter, len(header)):
        is_last = not lines.record[-1].endswith("\n")
        if is_last and (row is None or len(row) < len(header)) and lines.record[-1].strip(" ,;|\t"):
            yield Dropped(CUT_SHORT, place)
        elif row is None:
            yield Dropped(MALFORMED, place)
        elif row != header and any(map(str.strip, row)):
            yield columns.article(row, place)


def allow_long_cells() -> None:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


def split_rows(
    lines: "Lines", delimiter: str, width: int
) -> Iterator[tuple[str, list[str] | None, bool]]:
    """Each row's place, its cells or None if it is malformed, and whether it is strict CSV."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = lines.start_record()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if row is not None and _fits(row, lines.record, delimiter, width):
            yield place, row, True
        else:
            yield place, _split_leniently(lines.keep_first(), delimiter, width), False


def _find_header(
    lines: "Lines", name: str, options: ArchiveOptions
) -> tuple[str, list[str], Columns]:
    seen = []
    for line in islice(lines, HEADER_REACH):
        lines.start_record()
        for delimiter in "\t" if options.format == "tsv" else DELIMITERS:
            row = _parse_line(line, delimiter) or []
            if columns := Columns.find(row, options):
                return delimiter, row, columns
            seen.append(row)
    raise missing_columns(name, likeliest_header(seen), options)


def _fits(row: list[str], lines: list[str], delimiter: str, width: int) -> bool:
    if any(map(str.strip, row[width:])):
        return False
    if len(lines) == 1:
        return True
    # Two stray quotes make valid CSV of all between them. Lines that each look like a row give
    # that away, once there are more of them than commas in prose would line up by chance.
    is_telling = delimiter == "\t" or (width - 1) * (len(lines) - 1) >= 8
    return not (is_telling and all(line.count(delimiter) == width - 1 for line in lines))


def _split_leniently(line: str, delimiter: str, width: int) -> list[str] | None:
    """One line that strict CSV rejects, if there is a plain way to get a full row from it."""
    cells = line.rstrip("\r\n").split(delimiter)
    is_unquoted = delimiter == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    if '\\"' in line:
        row = _parse_line(line, delimiter, escape="\\")
    elif len(cells) == width and is_unquoted:
        row = [_unquote(cell.strip()) for cell in cells]
    else:
        row = _parse_line(line, delimiter) if line.count('"') % 2 == 0 else None
    return row if row and len(row) == width else None


def _unquote(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    inner = cell[1:-1]
    return inner.replace('""', '"') if is_quoted and '"' not in inner.replace('""', "") else cell


def _parse_line(line: str, delimiter: str, escape: str | None = None) -> list[str] | None:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True, escapechar=escape)
    try:
        return next(reader)
    except csv.Error:
        return None


class Lines:
    """Lines for `csv.reader`, which can take back those that a faulty record ran into."""

    def __init__(self, lines: Iterator[str], name: str, first: int = 1) -> None:
        self.record: list[str] = []
        self._lines, self._name = lines, name
        self._returned: deque[str] = deque()
        self._first = first  # the line number of record[0]
        self._record_size = self._size_read = self._size_returned = 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if self._returned:
            line = self._returned.popleft()
        else:
            line = next(self._lines)
            self._size_read += len(line)
        self.record.append(line)
        self._record_size += len(line)
        if self._record_size > MAX_RECORD_CHARACTERS:
            raise record_too_long(self._place(), ": is a quote there never closed?")
        return line

    def start_record(self) -> str:
        self._first += len(self.record)
        self.record, self._record_size = [], 0
        return self._place()

    def keep_first(self) -> str:
        """End the record after its first line, and return that."""
        self._returned.extendleft(reversed(self.record[1:]))
        self._size_returned += self._record_size
        if self._size_returned > _MOST_READINGS * self._size_read:
            raise InputError(f"{self._place()}: quotes are left open on line after line")
        del self.record[1:]
        return self.record[0]

    def _place(self) -> str:
        return f"{self._name}, line {self._first}"
