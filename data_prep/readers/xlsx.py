"""Excel workbooks: every sheet that has a headline and a body column."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from data_prep.readers.columns import (
    ArchiveOptions,
    Columns,
    assign_split,
    cell_text,
    column_key,
    columns_seen,
    is_prose,
    likeliest_header,
    look_like_articles,
    missing_columns,
    names_a_column,
)
from data_prep.readers.csv import HEADER_REACH
from data_prep.readers.header import find_header, find_lone_header, no_body_column
from data_prep.readers.records import Article, Dropped
from data_prep.readers.splits import splits_by_name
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


# MERGED archives/bodies/workbook:
# The body of each row of an Excel workbook: every sheet that has the column, in order.


def workbook_bodies(file: IO[bytes], name: str, column: str | None) -> Iterator[str]:
    with open_sheets(file, name) as sheets:
        heads = {sheet: list(islice(_rows(sheet), HEADER_REACH)) for sheet in sheets}
        heads = {sheet: head for sheet, head in heads.items() if head}
        headers = {s: found for s, head in heads.items() if (found := find_header(head, column))}
        if heads and not headers:
            seen = [row for head in heads.values() for row in head]
            if len(heads) > 1 or not any(seen):
                raise no_body_column(name, likeliest_header(seen), column)
            headers = dict.fromkeys(heads, find_lone_header(seen, name, column))
        known = [heads[sheet][start] for sheet, (start, _) in headers.items()]
        for sheet, head in heads.items():
            if sheet not in headers and (resembles_tables(head, known) or _is_mostly_prose(head)):
                raise InputError(
                    f"{name}, sheet {sheet.title} lacks the body column of the other sheets: name "
                    f"its column as theirs, or delete it. {columns_seen(likeliest_header(head))}"
                )
        for sheet, (start, body) in headers.items():
            for row in islice(_rows(sheet), start + 1, None):
                yield row[body] if body < len(row) else ""


def _is_mostly_prose(rows: list[list[str]]) -> bool:
    filled = [row for row in rows if row][1:]  # below a header, if there is one
    return 2 * sum(any(map(is_prose, row)) for row in filled) > len(filled)


def _rows(sheet: Any) -> Iterator[list[str]]:
    """Up to the last cell and row with a value: those beyond exist only for their formatting."""
    blank = 0
    for row in sheet_rows(sheet):
        while row and not row[-1]:
            row.pop()
        if row:
            yield from repeat([], blank)
            yield row
        blank = 0 if row else blank + 1
