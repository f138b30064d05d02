"""Splitting CSV into rows, so that a faulty row counts once and costs none of its neighbours.

Faulty CSV often parses: two stray quotes make one cell of the rows between them, and a comma in
prose moves a cell under the wrong header. What gives that away is that prose has a space after
its commas, and a separator has none.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from data_prep.readers.tables import MAX_RECORD_CHARACTERS, Row, record_too_long
from nhg_core.errors import InputError

_MOST_READINGS = 20  # of the text so far; beyond it, recovery would take quadratic time
_BEYOND_CHANCE = 8  # separators that line up, where commas in prose look just like them
_QUOTED = re.compile(r'"[^"]*"')
_DOUBLED_QUOTE = re.compile(r'\w""|""\w')
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_CHINESE = re.compile("[\u4e00-\u9fff]")
_FULL_STOPS = (".", "。", '."', ".”")
_MALFORMED = (
    "a stray quote or line break, or more cells than the header has. "
    "Put the cell in quotes, and double the quotes inside it"
)


def malformed(location: str, is_cut: bool = False) -> Row:
    """A row that cannot be split into the header's cells."""
    return Row(location, None, _MALFORMED, is_cut)


def allow_long_cells() -> None:
    """Raise the `csv` module's limit on a cell, which is too low for an article."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


def split_rows(lines: "Lines", delimiter: str, width: int) -> Iterator[Row]:
    """Stream the rows below a header of `width` cells, blank ones too."""
    splitter = _RowSplitter(lines, delimiter, width)
    held: _CsvRecord | None = None  # a row that later lines may turn out to belong to
    blanks: list[Row] = []  # those after it
    while record := splitter.read():
        if record.cells is not None and not any(map(str.strip, record.cells)):
            if held:
                blanks.append(record.row)
            else:
                yield record.row
            continue
        if held and splitter.continues(record, held):
            held = held._replace(cells=None, is_cut=not record.is_ended, is_note=False)
            blanks.clear()
            continue
        if held:
            yield malformed(held.location) if held.is_note else held.row
            yield from blanks
            blanks.clear()
        held = record if record.is_open or len(record.cells or ()) < width else None
        if not held:
            yield record.row
    if held:
        yield held.row
        yield from blanks


class _CsvRecord(NamedTuple):
    """A row, or a line that may be the rest of one."""

    location: str
    cells: list[str] | None
    text: str
    is_cut: bool = False
    is_open: bool = False  # its quotes are faulty
    is_note: bool = False  # a lone sentence: malformed among the rows, but harmless below them

    @property
    def row(self) -> Row:
        if self.cells is None:
            return malformed(self.location, self.is_cut)
        return Row(self.location, self.cells, "", self.is_cut)

    @property
    def is_ended(self) -> bool:
        return self.text.endswith(("\n", "\r"))


class _RowSplitter:
    """A reader of records, which learns from the earlier ones how this file is written."""

    def __init__(self, lines: "Lines", delimiter: str, width: int) -> None:
        self._lines, self._delimiter, self._width = lines, delimiter, width
        self._reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        self._prose_comma = f"{delimiter} " if delimiter != "\t" else "\uffff"
        mark = re.escape(delimiter)  # before the start of a word, but not inside a number
        self._separator = re.compile(rf"(?<!\d){mark}(?=\d)|{mark}(?=[^\W\d]|[<(\[“‘«$#@])")
        self._is_spaced: bool | None = None  # whether its separators have a space after them too
        self._has_breaks = False  # in its cells
        self._fewest_cells = width  # some programs leave out the empty ones at the end of a row

    def read(self) -> _CsvRecord | None:
        location = self._lines.start_record()
        try:
            cells, ran_out = next(self._reader), False
        except StopIteration:
            return None
        except csv.Error as error:
            cells, ran_out = None, "end of data" in str(error)
        lines = self._lines.record
        if self._is_spaced is None and self._width > 1:
            separators, spaced = self._count(lines[0])
            self._is_spaced = spaced == separators if separators == self._width - 1 else None
        if cells is not None and not (len(lines) > 1 and self._swallows_rows(cells, lines)):
            if not any(map(str.strip, cells[self._width :])):
                self._has_breaks = self._has_breaks or len(lines) > 1
                return self._checked(_CsvRecord(location, cells, "".join(lines)), cells)
            if len(lines) > 1:
                return _CsvRecord(location, None, "".join(lines))
        line = self._lines.keep_first()
        record = _CsvRecord(location, _split_leniently(line, self._delimiter, self._width), line)
        if ran_out and not record.is_ended:
            return record._replace(cells=None, is_cut=True)
        return record._replace(is_open=cells is None or line.count('"') % 2 == 1)

    def continues(self, record: _CsvRecord, earlier: _CsvRecord) -> bool:
        """Whether a record is only more of an earlier one, whose cell has a line break."""
        separators, spaced = self._count(record.text)
        if self._is_spaced:
            spaced = 0
        is_short = record.cells is not None and len(record.cells) < self._width
        if earlier.is_open:
            possible = record.text.count(self._delimiter)
            if not self._is_spaced:
                possible -= record.text.count(self._prose_comma)
            return is_short or possible < self._width - 1 or separators == spaced > 0
        if record.is_note or separators == spaced > 0:
            return True
        if not (record.cells and is_short and record.cells[0].endswith(_FULL_STOPS)):
            return False
        return earlier.cells is None or len(earlier.cells) + len(record.cells) - 1 == self._width

    def _checked(self, record: _CsvRecord, cells: list[str]) -> _CsvRecord:
        """Mark valid CSV as malformed if prose has supplied some of its separators."""
        is_full = len(cells) == self._width
        first = record.text.find(self._delimiter)
        if is_full and (self._width < 3 or not record.text.startswith(self._prose_comma, first)):
            return record
        if not any(map(str.strip, cells)):
            return record
        separators, spaced = self._count(record.text)
        has_prose = spaced > 0 and not self._is_spaced
        if is_full:
            return record._replace(cells=None) if has_prose and spaced == separators else record
        if len(cells) > self._width:
            has_number = self._delimiter == "," and THOUSANDS.search(_QUOTED.sub("", record.text))
            return record._replace(cells=None) if has_prose or has_number else record
        is_cut = not record.is_ended and len(cells) < self._fewest_cells
        self._fewest_cells = min(self._fewest_cells, len(cells))
        is_note = len(cells) == 1 and cells[0].rstrip().endswith(_FULL_STOPS)
        return record._replace(cells=None if has_prose else cells, is_cut=is_cut, is_note=is_note)

    def _swallows_rows(self, cells: list[str], lines: list[str]) -> bool:
        """Whether the lines of a valid record are rows themselves, joined by two stray quotes."""
        first, *others = filter(str.strip, lines)
        if self._width == 1 or not others:
            return False
        has_id = self._starts_with_number(first)
        rows = [
            line
            for line in others
            if (not has_id or self._starts_with_number(line)) and self._is_like_a_row(line)
        ]
        if not rows:
            return False
        # Every line is like a row, or the cells do not fit the header, or very many lines are.
        is_many = len(rows) * (self._width - 1) >= _BEYOND_CHANCE
        is_whole = rows == others and self._is_like_a_row(first)
        if is_whole and (len(cells) > self._width or (is_many and self._is_spaced)):
            return True
        is_misfit = len(cells) != self._width and self._is_like_a_row(first)
        if not (is_whole or is_misfit or (is_many and 3 * len(rows) >= 2 * len(others))):
            return False
        if has_id:
            return True
        if _DOUBLED_QUOTE.search("".join(lines)):  # what writes those leaves no stray ones
            return False
        if self._delimiter == "\t":
            return is_many or all(map(str.strip, lines))
        joined = "".join(cell for cell in cells if "\n" in cell or "\r" in cell)
        # Chinese has no space after a comma either.
        is_like_prose = self._has_breaks and _CHINESE.search(joined)
        wanted = _BEYOND_CHANCE if is_like_prose or not (is_whole or is_misfit) else 1
        return self._certain_separators(joined) >= max(wanted, len(rows) / 2)

    def _is_like_a_row(self, line: str) -> bool:
        possible = line.count(self._delimiter)
        if self._is_spaced or self._delimiter == "\t":
            return possible == self._width - 1
        possible -= line.count(self._prose_comma)
        return possible >= self._width - 1 >= self._certain_separators(line)

    def _certain_separators(self, text: str) -> int:
        return len(self._separator.findall(text))

    def _starts_with_number(self, line: str) -> bool:
        return line.partition(self._delimiter)[0].strip('"').isdigit()

    def _count(self, text: str) -> tuple[int, int]:
        """The separators outside quotes, and how many of them have a space after them."""
        bare = _QUOTED.sub('""', text)
        return bare.count(self._delimiter), bare.count(self._prose_comma)


def _split_leniently(line: str, delimiter: str, width: int) -> list[str] | None:
    """Split a line that strict CSV rejects, if there is a plain way to get a full row from it."""
    cells = line.rstrip("\r\n").split(delimiter)
    is_unquoted = delimiter == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    if '\\"' in line:
        row = parse_line(line, delimiter, escape="\\")
    elif len(cells) == width and is_unquoted:
        row = [_unquote(cell.strip()) for cell in cells]
    else:
        row = parse_line(line, delimiter) if line.count('"') % 2 == 0 else None
    return row if row and len(row) == width else None


def _unquote(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    inner = cell[1:-1]
    return inner.replace('""', '"') if is_quoted and '"' not in inner.replace('""', "") else cell


def parse_line(line: str, delimiter: str, escape: str | None = None) -> list[str] | None:
    """The cells of a single line, even if its quotes are faulty; None if it has no reading."""
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True, escapechar=escape)
    try:
        return next(reader)
    except csv.Error:
        return None


class Lines:
    """An iterator of lines for `csv.reader`. It can take back those that a faulty row ran into."""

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
            raise record_too_long(self._location(), ": is a quote there never closed?")
        return line

    def start_record(self) -> str:
        """Begin a record at the next line, and return its location."""
        self._first += len(self.record)
        self.record, self._record_size = [], 0
        return self._location()

    def keep_first(self) -> str:
        """End the record after its first line, and return that."""
        self._returned.extendleft(reversed(self.record[1:]))
        self._size_returned += self._record_size
        if self._size_returned > _MOST_READINGS * self._size_read:
            raise InputError(f"{self._location()}: quotes are left open on line after line")
        del self.record[1:]
        return self.record[0]

    def _location(self) -> str:
        return f"{self._name}, line {self._first}"
