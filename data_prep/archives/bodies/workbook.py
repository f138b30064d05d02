"""The body of each row of an Excel workbook: every sheet that has the column, in order."""

from collections.abc import Iterator
from itertools import islice, repeat
from typing import IO, Any

from data_prep.archives.bodies.header import find_header, find_lone_header, no_body_column
from data_prep.archives.columns import columns_seen, is_prose, likeliest_header
from data_prep.archives.delimited import HEADER_REACH
from data_prep.archives.workbook import open_sheets, resembles_tables, sheet_rows
from nhg_core.errors import InputError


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
