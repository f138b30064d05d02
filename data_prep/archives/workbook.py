"""Excel workbooks: every sheet that has a headline and a body column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.archives.columns import Columns, cell_text, likeliest_header, missing_columns
from data_prep.archives.delimited import HEADER_REACH
from data_prep.archives.options import ArchiveOptions
from data_prep.records import Article, Dropped
from nhg_core.errors import InputError
from nhg_core.logs import log


def read_workbook(
    file: IO[bytes], name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    with open_sheets(file, name) as sheets:
        yield from _read_sheets(sheets, name, options)


@contextmanager
def open_sheets(file: IO[bytes], name: str) -> Iterator[list[Any]]:
    """Whatever goes wrong in reading them names the file."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            book = load_workbook(file, read_only=True, data_only=True)
        yield book.worksheets
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zipfile and the XML parser raise
        raise InputError(f"{name} is damaged or not an xlsx workbook: {error}") from None


def _read_sheets(
    sheets: list[Any], name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    seen = []
    skipped = []
    for sheet in sheets:
        rows = enumerate(sheet_rows(sheet), 1)
        for _, header in islice(rows, HEADER_REACH):
            if columns := Columns.find(header, options):
                break
            seen.append(header)
        else:
            skipped.append(sheet.title)
            continue
        for number, row in rows:
            if any(row) and row != header:
                yield columns.article(row, f"{name}, sheet {sheet.title}, row {number}")
    if len(skipped) == len(sheets):
        raise missing_columns(name, likeliest_header(seen), options)
    for title in skipped:
        log.warning("%s: skipped the sheet %s, which has no articles", name, title)


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    for row in sheet.iter_rows():
        values = (None if cell.data_type == "e" else cell.value for cell in row)  # e: #N/A
        yield [cell_text(unescape(v) if isinstance(v, str) else v) for v in values]
