"""Reading a small spreadsheet that a person has filled in, by the names of its columns."""

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from data_prep.readers.csv import DELIMITERS, HEADER_REACH
from data_prep.readers.csv_rows import Lines, allow_long_cells, parse_line, split_rows
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, decoded, open_binary


class Sheet(NamedTuple):
    """A header, and the location and cells of each row below it."""

    header: list[str]
    rows: list[tuple[str, list[str]]]


def read_sheets(
    url: str, is_header: Callable[[Sequence[str]], bool], encoding: str | None = None
) -> list[Sheet]:
    """Read each table of a CSV or xlsx file that has a header which `is_header` accepts."""
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}: try cp1252 or gb18030") from None
    sheets = []
    with open_binary(url) as stream:
        if stream.peek().startswith(b"PK\x03\x04"):
            from data_prep.readers.xlsx import open_sheets

            with open_sheets(io.BytesIO(stream.read()), url) as worksheets:
                for sheet in worksheets:
                    numbered = enumerate(_rows_with_errors(sheet), 1)
                    rows = ((f"{url}, sheet {sheet.title}, row {n}", row) for n, row in numbered)
                    if header := next((cells for _, cells in rows if is_header(cells)), None):
                        sheets.append(Sheet(header, list(rows)))
            return sheets
        allow_long_cells()
        lines = Lines(bounded_lines(decoded(stream, encoding), url), url)
        for line in islice(lines, HEADER_REACH):
            lines.start_record()
            for delimiter in DELIMITERS:
                if is_header(header := parse_line(line, delimiter) or []):
                    return [Sheet(header, list(_sound_rows(lines, delimiter, len(header))))]
    return []


def _sound_rows(lines: Lines, delimiter: str, width: int) -> Iterator[tuple[str, list[str]]]:
    for location, cells, _ in split_rows(lines, delimiter, width):
        if cells is None:
            raise InputError(f"{location}: a quote is left open, or a cell stands under no header")
        yield location, cells


def _rows_with_errors(sheet: Any) -> Iterator[list[str]]:
    from data_prep.readers.xlsx import sheet_rows

    sheet.reset_dimensions()
    for texts, row in zip(sheet_rows(sheet), sheet.iter_rows(), strict=True):
        cells = zip(texts, row, strict=True)
        yield [str(cell.value) if cell.data_type == "e" else text for text, cell in cells]
