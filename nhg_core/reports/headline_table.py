"""The table of `nhg generate --output`, as CSV, JSON Lines, xlsx or Parquet.

Rows wait on disk as JSON Lines until the last has come, since a Parquet column's type depends on
all its values.
"""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from nhg_core.errors import InputError
from nhg_core.evaluation.formula_guard import guarded
from nhg_core.storage.whole_file import publishing_file

COLUMNS = ("id", "headline", "support", "warnings")

_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # legal in JSON
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+")
_SHEET_ROWS, _CELL_CHARACTERS, _EXACT_IN_A_SHEET = (1 << 20) - 1, 32_767, 10**15  # Excel's limits
# What XML cannot hold, and text that would be taken for the escape of such a character.
_ESCAPED_IN_A_SHEET = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_GROUP_ROWS = 10_000


def json_line(value: Any) -> str:
    """A value as JSON that every reader takes for one line."""
    return json.dumps(value, ensure_ascii=False).translate(_LINE_SEPARATORS)


class HeadlineTable:
    """A table that is being filled. `writing_table` makes one."""

    def __init__(self, url: str, lines: TextIO) -> None:
        self._url, self._lines, self._count = url, lines, 0
        self.is_sheet = _suffix(url) == ".xlsx"

    def check_room(self, rows: int) -> None:
        """Raise `InputError` if the format cannot hold so many rows."""
        if self.is_sheet and rows > _SHEET_ROWS:
            raise InputError(
                f"{self._url} can hold at most {_SHEET_ROWS:,} articles: write CSV or Parquet"
            )

    def add(self, row: dict[str, Any]) -> None:
        """Add an article's row, with a value of JSON for each column."""
        self._count += 1
        self.check_room(self._count)
        for column, cell in _flat(row).items() if self.is_sheet else ():
            if isinstance(cell, str) and len(_sheet_text(cell)) > _CELL_CHARACTERS:
                raise InputError(
                    f"article {self._count} has more than the {_CELL_CHARACTERS:,} characters "
                    f"that a cell of {self._url} holds, under {column}: write CSV or Parquet"
                )
        self._lines.write(json_line(row) + "\n")


@contextmanager
def writing_table(url: str, columns: Sequence[str] = COLUMNS) -> Iterator[HeadlineTable]:
    """Yield a table to fill, which on success replaces the file `url`, in its suffix's format."""
    if not (convert := _FORMATS.get(_suffix(url))):
        raise InputError(f"{url} names no format to write: end it in {', '.join(_FORMATS)}")
    with publishing_file(url) as file:
        spool = file.with_name("rows")
        with spool.open("w", encoding="utf-8", newline="") as lines:
            yield HeadlineTable(url, lines)
        convert(spool, file, columns)


def _suffix(url: str) -> str:
    return Path(url).suffix.lower()


def _rows(spool: Path) -> Iterator[dict[str, Any]]:
    with spool.open("rb") as lines:
        yield from map(json.loads, lines)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A row with its lists as text, for a format whose cells hold none."""
    flat = row | {"warnings": " | ".join(f"{w['kind']}: {w['text']}" for w in row["warnings"])}
    return flat | ({"candidates": json_line(row["candidates"])} if "candidates" in row else {})


def _write_jsonl(spool: Path, file: Path, columns: Sequence[str]) -> None:
    spool.rename(file)


def _write_csv(spool: Path, file: Path, columns: Sequence[str]) -> None:
    def safe(cell: Any) -> Any:
        is_text = isinstance(cell, str) and not _NEGATIVE_NUMBER.fullmatch(cell)
        return guarded(cell) if is_text else cell

    # Excel needs the byte order mark to take it for UTF-8.
    with file.open("w", encoding="utf-8-sig", newline="") as text:
        csv.writer(text).writerow(columns)
        rows = ([safe(row[column]) for column in columns] for row in map(_flat, _rows(spool)))
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def _write_xlsx(spool: Path, file: Path, columns: Sequence[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str) and abs(value or 0) < _EXACT_IN_A_SHEET:
            return value
        text = WriteOnlyCell(sheet, _sheet_text(str(value)))
        text.data_type, text.quotePrefix = "s", True  # whatever it starts with, even once edited
        return text if value else None

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Headlines")
    sheet.column_dimensions["B"].width = sheet.column_dimensions["D"].width = 70
    rows = ([row[column] for column in columns] for row in map(_flat, _rows(spool)))
    for values in chain([list(columns)], rows):
        sheet.append(list(map(cell, values)))
    workbook.save(file)


def _sheet_text(text: str) -> str:
    return _ESCAPED_IN_A_SHEET.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _write_parquet(spool: Path, file: Path, columns: Sequence[str]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, number, id_type = pa.string(), pa.float64(), _id_type(spool)
    warnings = pa.list_(pa.struct({"kind": text, "text": text}))
    checked = {"headline": text, "support": number, "warnings": warnings}
    candidates = pa.list_(pa.struct(checked | {"score": number, "log_prob": number}))
    types = checked | {"id": pa.type_for_alias(id_type), "candidates": candidates}
    schema, rows = pa.schema({column: types[column] for column in columns}), _rows(spool)
    with pq.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _GROUP_ROWS)):
            for row in group:
                if id_type == "string" and row["id"] is not None:
                    row["id"] = str(row["id"])
            writer.write_table(pa.Table.from_pylist(group, schema))


def _id_type(spool: Path) -> str:
    """The Arrow type that holds every id exactly."""
    kinds, least, most = set(), 0, 0
    for value in (row["id"] for row in _rows(spool) if row["id"] is not None):
        kinds.add(type(value))
        if isinstance(value, int):
            least, most = min(least, value), max(most, value)
    if kinds == {int} and least >= -(2**63) and most < 2**63:
        return "int64"
    if kinds == {int} and least == 0 and most < 2**64:
        return "uint64"
    return "float64" if kinds == {float} else "string"


_FORMATS: dict[str, Callable[[Path, Path, Sequence[str]], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_jsonl,
    ".ndjson": _write_jsonl,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
}
