"""The adapter for a small spreadsheet that a person has filled in, such as a review sheet.

Skipping a row would lose someone's work without a word, so a malformed row is an error.
"""

from typing import NamedTuple

from data_prep.readers.detect import format_by_magic, open_tables
from data_prep.readers.header import find_header
from data_prep.readers.tables import GridTable, HasColumns, TableRequest
from nhg_core.errors import InputError
from nhg_core.storage.text_files import check_encoding, open_binary


class Sheet(NamedTuple):
    """A header, and the location and cells of each row below it. A row may be short or blank."""

    header: list[str]
    rows: list[tuple[str, list[str]]]


def read_sheets(url: str, is_header: HasColumns, encoding: str | None = None) -> list[Sheet]:
    """Read each table of a CSV or xlsx file that has a header which `is_header` accepts.

    A header that is repeated, as where files were joined, starts another table.
    """
    check_encoding(encoding)
    request, sheets = TableRequest(is_header, encoding, keep_error_cells=True), []
    with (
        open_binary(url) as stream,
        open_tables(stream, url, format_by_magic(stream) or "csv", request) as tables,
    ):
        for table in tables:
            if not (isinstance(table, GridTable) and (header := find_header(table, is_header))):
                continue
            sheets.append(Sheet(header.cells, []))
            for row in table.rows_below(header):
                if row.error:
                    raise InputError(
                        f"{row.location}: a quote is left open, or a cell stands under no header"
                    )
                if row.is_header:
                    sheets.append(Sheet(row.cells, []))
                else:
                    sheets[-1].rows.append((row.location, row.cells))
    return sheets
