"""What a file format is asked for, and the tables of rows that it yields.

There are two kinds of table. In a `GridTable` the cells have positions, and the header has to be
found among the first rows. In a `RecordTable` each row names its own fields.
"""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from data_prep.readers.cells import flatten
from nhg_core.errors import InputError
from nhg_core.storage.text_files import MAX_LINE_CHARACTERS, decoded, sample_text

MAX_RECORD_CHARACTERS = MAX_LINE_CHARACTERS
MAX_NESTING = 100  # levels of JSON, XML or a Parquet schema
HEADER_REACH = 50  # the header is among this many rows, below any titles and notes
RECORDS_SURVEYED = 50  # to learn the names of the fields, since any one record may lack some
RECORDS_SAMPLED = 1000  # an archive's first, which show its language and its recurring furniture
TOO_DEEP = f"nested more deeply than the limit of {MAX_NESTING} levels"
BLANK = ()  # the cells of an empty line among records

HasColumns = Callable[[Sequence[str]], bool]

_LINE_ENDING = re.compile(r"(?<!\r)\r*+\n|\r(?=[^\r\n])")


class NoTableError(InputError):
    """The file is not a table of the wanted kind, or its columns have to be named."""


@dataclass(frozen=True)
class TableRequest:
    """What an adapter tells a format about the tables that it wants."""

    has_columns: HasColumns  # whether these names include the columns that it needs
    encoding: str | None = None  # None recognises it
    one_line_ending: bool = False  # only the file's first kind counts, so a stray CR adds no row
    keep_error_cells: bool = False  # a spreadsheet's #NAME? or #N/A is text, and not an empty cell
    mark_numbers: bool = False  # a spreadsheet's whole number is a `NumberCell`
    wants_field: Callable[[str], object] = lambda name: False  # of a feed, beside the usual ones

    def open_text(self, stream: io.BufferedReader) -> io.TextIOWrapper:
        """Decode a stream, with its lines ending as this request wants."""
        if not self.one_line_ending:
            return decoded(stream, self.encoding)
        # The first ending decides, since a file of CRs may have LFs inside its cells.
        first = _LINE_ENDING.search(sample_text(stream, self.encoding))
        return decoded(stream, self.encoding, "\r" if first and first[0] == "\r" else "\n")


class Row(NamedTuple):
    """One row of a table. A malformed one is yielded too, for the adapter to drop or to refuse."""

    location: str  # for messages, such as "a.csv, line 7"
    cells: Any  # a grid's list of strings, or a record's value; None if the row is malformed
    error: str = ""  # why it is malformed, and what to do
    is_cut: bool = False  # the file ends inside it
    is_header: bool = False  # it repeats the header in any order, as where files were joined
    left_out: str = ""  # the reason why it is no article, where the format itself tells


class Header(NamedTuple):
    """One of a grid's first rows, read as if it were the header."""

    cells: list[str]
    end: int  # the number of lines, or of a sheet's rows, up to its end
    delimiter: str = ""  # of a text file; without one, each line below is a single cell


class GridTable(ABC):
    """A table whose cells have positions: a CSV file, or one sheet of a workbook."""

    sheet: str | None = None

    @abstractmethod
    def header_candidates(self) -> Iterator[list[Header]]:
        """For each of the first rows, the ways to split it into cells. The widest comes first."""

    def first_rows(self, width: int) -> list[Header]:
        """The first rows, split without the help of a header. Most should have `width` or more."""
        return [candidates[0] for candidates in self.header_candidates()]

    @abstractmethod
    def rows_below(self, header: Header, text_columns: Collection[int] = ()) -> Iterator[Row]:
        """Stream the rows below a header, blank ones too. They can be read only once.

        A number in one of `text_columns` shows that an overlong row has shifted.
        """

    @cached_property
    def head(self) -> list[list[str]]:
        """The cells of the first rows."""
        return [candidates[0].cells for candidates in self.header_candidates()]


class Schema(NamedTuple):
    """The columns that a file declares, and a way to read only some of them."""

    names: list[str]  # a dot marks nesting
    select: Callable[[list[str]], Iterator[Row]]
    texts: list[str]  # the names of those that hold text

    def cells(self, row: Row) -> list[Any]:
        """A row's values in the order of `names`, with None for those that were not selected."""
        return list(map(flatten(row.cells, MAX_NESTING).get, self.names))


@dataclass(frozen=True)
class RecordTable:
    """A table whose rows are mappings, as in JSON and Parquet. Read it before taking the next."""

    name: str  # for messages
    rows: Iterator[Row]
    keys: tuple[str, ...] = ()  # those that lead to it inside a document
    schema: Schema | None = None
    is_whole_document: bool = False  # its records stand at the top, and not in a list of any kind
    has_fixed_fields: bool = False  # the format itself names them `id`, `title`, `body`, `date`


Table = GridTable | RecordTable


def survey(rows: Iterator[Row]) -> list[Row]:
    """Take the first rows, from which columns are chosen. Of huge ones, take only a few."""
    first, size = [], 0
    for row in islice(rows, RECORDS_SURVEYED):
        first.append(row)
        cells = flatten(row.cells).values() if isinstance(row.cells, dict) else row.cells
        cells = cells if isinstance(cells, Iterable) and type(cells) is not str else [cells]
        if (size := size + sum(len(c) for c in cells if type(c) is str)) > MAX_RECORD_CHARACTERS:
            break
    return first


def record_too_long(location: str, advice: str = "") -> InputError:
    """The error for a record of more than `MAX_RECORD_CHARACTERS`."""
    limit = f"{MAX_RECORD_CHARACTERS:,} characters"
    return InputError(f"{location}: the record is longer than the limit of {limit}{advice}")
