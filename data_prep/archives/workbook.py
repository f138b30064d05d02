"""Excel workbooks: every sheet that has a headline and a body column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.archives.columns import (
    Columns,
    assign_split,
    cell_text,
    column_key,
    columns_seen,
    likeliest_header,
    look_like_articles,
    missing_columns,
    names_a_column,
)
from data_prep.archives.delimited import HEADER_REACH
from data_prep.archives.options import ArchiveOptions
from data_prep.archives.splits import splits_by_name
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
    heads = {sheet: list(islice(sheet_rows(sheet), HEADER_REACH)) for sheet in sheets}
    tables = {sheet: found for sheet in sheets if (found := _find_header(heads[sheet], options))}
    if not tables:
        if not any(any(row) for head in heads.values() for row in head):
            return
        raise missing_columns(name, likeliest_header(chain(*heads.values())), options)
    headers = [heads[sheet][start] for sheet, (start, _) in tables.items()]
    for sheet, head in heads.items():
        if sheet in tables or not any(map(any, head)):
            continue
        header = likeliest_header(head)
        is_half_known = len(header) > 1 and names_a_column(header, options)
        if is_half_known or resembles_tables(head, headers):
            raise InputError(
                f"{name}, sheet {sheet.title} lacks the headline or body column of the other "
                f"sheets: name its columns as theirs, or delete it. {columns_seen(header)}"
            )
        log.warning("%s: skipped the sheet %s, which has no articles", name, sheet.title)
    splits = splits_by_name([sheet.title for sheet in tables])
    for (sheet, (start, columns)), split in zip(tables.items(), splits, strict=True):
        records = (
            columns.article(row, f"{name}, sheet {sheet.title}, row {number}")
            for number, row in islice(enumerate(sheet_rows(sheet), 1), start + 1, None)
            if any(row) and row != heads[sheet][start]
        )
        yield from assign_split(records, split)


def _find_header(rows: list[list[str]], options: ArchiveOptions) -> tuple[int, Columns] | None:
    for number, row in enumerate(rows):
        if columns := Columns.find(row, options):
            return number, columns
    return None


def resembles_tables(rows: list[list[str]], headers: list[list[str]]) -> bool:
    """Whether a sheet without the columns holds articles too, as against notes or totals."""
    names = set(map(column_key, likeliest_header(rows)))
    for header in headers:
        others = set(map(column_key, filter(None, header)))
        if len(names) == len(others) and 2 * len(names & others) >= len(names):
            return True
    return look_like_articles(rows)


def sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
    for row in sheet.iter_rows():
        values = (None if cell.data_type == "e" else cell.value for cell in row)  # e: #N/A
        yield [cell_text(unescape(v) if isinstance(v, str) else v) for v in values]
