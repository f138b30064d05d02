"""The format xlsx: each sheet of an Excel workbook is a grid."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.readers.cells import NumberCell, cell_text
from data_prep.readers.tables import HEADER_REACH, GridTable, Header, Row, TableRequest
from nhg_core.errors import InputError
from nhg_core.storage.text_files import check_expansion

_MOST_ROWS = 1 << 20  # Excel's own limit
# All but the sheets is held in memory, the table of strings above all.
_MOST_EXPANSION_HELD, _SMALL_HELD, _MOST_HELD = 100, 16_000_000, 10**9


def read_tables(stream: io.BufferedReader, name: str, request: TableRequest) -> Iterator[GridTable]:
    """Yield a grid for each sheet that is not blank, in the workbook's order."""
    with _reading(name):
        parts, size = zipfile.ZipFile(stream).infolist(), stream.seek(0, io.SEEK_END)
    check_expansion(name, size, sum(part.file_size for part in parts))
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    check_expansion(name, size, held, _MOST_EXPANSION_HELD, _SMALL_HELD)
    if held > _MOST_HELD:
        raise InputError(f"{name} unpacks to more than the limit of 1 GB: save it as CSV")
    # The warnings are about styles, which do not matter here.
    with _reading(name), warnings.catch_warnings(action="ignore"):
        worksheets = load_workbook(stream, read_only=True, data_only=True).worksheets
    for worksheet in worksheets:
        if (grid := _SheetGrid(worksheet, name, size, request)).head:
            yield grid


class _SheetGrid(GridTable):
    def __init__(self, worksheet: Any, name: str, size: int, request: TableRequest) -> None:
        self._worksheet, self._name, self._request = worksheet, name, request
        self.sheet, self._size = worksheet.title, size
        self._head = list(islice(self._cells(), HEADER_REACH))

    def header_candidates(self) -> Iterator[list[Header]]:
        return ([Header(cells, number)] for number, cells in enumerate(self._head, 1))

    def rows_below(self, header: Header, text_columns: Collection[int] = ()) -> Iterator[Row]:
        for number, cells in islice(enumerate(self._cells(), 1), header.end, None):
            yield Row(f"{self._name}, sheet {self.sheet}, row {number}", cells)

    def _cells(self) -> Iterator[list[str]]:
        """Each row, up to the last cell and row with a value. Those beyond hold only formatting."""
        blank_rows = characters = 0
        with _reading(self._name):
            self._worksheet.reset_dimensions()  # some programs state a size that would hide rows
            for number, row in enumerate(self._worksheet.iter_rows(), 1):
                if number > _MOST_ROWS:
                    raise InputError(
                        f"{self._name}, sheet {self.sheet} has more than the limit of "
                        f"{_MOST_ROWS:,} rows: save it as CSV"
                    )
                if not row:
                    blank_rows += 1
                    continue
                cells = ["" if cell.value is None else self._text(cell) for cell in row]
                # Cells may share one string, and each is padded up to the last of its row.
                characters += len(cells) + sum(map(len, cells))
                check_expansion(self._name, self._size, characters)
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield from repeat([], blank_rows)
                    yield cells
                blank_rows = 0 if cells else blank_rows + 1

    def _text(self, cell: Any) -> str:
        if cell.data_type == "e" and not self._request.keep_error_cells:
            return ""
        if self._request.mark_numbers and type(cell.value) is int:
            return NumberCell(cell.value)
        return cell_text(unescape(cell.value) if isinstance(cell.value, str) else cell.value)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise
        raise InputError(f"{name} is damaged or not an xlsx workbook: {error}") from None
