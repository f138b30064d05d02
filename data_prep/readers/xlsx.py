"""The format xlsx: each sheet of an Excel workbook is a grid."""

import io
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.readers.cells import cell_text
from data_prep.readers.tables import HEADER_REACH, GridTable, Header, Row, TableRequest
from nhg_core.errors import InputError


def read_tables(stream: io.BufferedReader, name: str, request: TableRequest) -> Iterator[GridTable]:
    """Yield a grid for each sheet that is not blank, in the workbook's order."""
    # The warnings are about styles, which do not matter here.
    with _reading(name), warnings.catch_warnings(action="ignore"):
        worksheets = load_workbook(stream, read_only=True, data_only=True).worksheets
    for worksheet in worksheets:
        if (grid := _SheetGrid(worksheet, name, request.keep_error_cells)).head:
            yield grid


class _SheetGrid(GridTable):
    def __init__(self, worksheet: Any, name: str, keep_error_cells: bool) -> None:
        self._worksheet, self._name, self._keep_error_cells = worksheet, name, keep_error_cells
        self.sheet = worksheet.title
        self._head = list(islice(self._cells(), HEADER_REACH))

    def header_candidates(self) -> Iterator[list[Header]]:
        return ([Header(cells, number)] for number, cells in enumerate(self._head, 1))

    def rows_below(self, header: Header, text_columns: Collection[int] = ()) -> Iterator[Row]:
        for number, cells in islice(enumerate(self._cells(), 1), header.end, None):
            yield Row(f"{self._name}, sheet {self.sheet}, row {number}", cells)

    def _cells(self) -> Iterator[list[str]]:
        """Each row, up to the last cell and row with a value. Those beyond hold only formatting."""
        blank_rows = 0
        with _reading(self._name):
            self._worksheet.reset_dimensions()  # some programs state a size that would hide rows
            for row in self._worksheet.iter_rows():
                cells = list(map(self._text, row))
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield from repeat([], blank_rows)
                    yield cells
                blank_rows = 0 if cells else blank_rows + 1

    def _text(self, cell: Any) -> str:
        if cell.data_type == "e" and not self._keep_error_cells:
            return ""
        return cell_text(unescape(cell.value) if isinstance(cell.value, str) else cell.value)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise
        raise InputError(f"{name} is damaged or not an xlsx workbook: {error}") from None
