"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

from data_prep.archives.columns import (
    CUT_SHORT,
    MALFORMED,
    Columns,
    column_key,
    likeliest_header,
    look_like_articles,
    missing_columns,
    names_a_column,
)
from data_prep.archives.csv_rows import Lines, allow_long_cells, parse_line, split_rows
from data_prep.archives.options import ArchiveOptions
from data_prep.records import Article, Dropped
from nhg_core.storage.text_files import bounded_lines, decoded

HEADER_REACH = 50  # rows of titles and notes that may stand above the header
DELIMITERS = ",\t;|"


def read_delimited(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    allow_long_cells()
    lines = Lines(bounded_lines(decoded(stream, options.encoding), name), name)
    delimiter, header, columns = _find_header(lines, name, options)
    for place, row, is_cut in split_rows(lines, delimiter, len(header)):
        if is_cut:
            yield Dropped(CUT_SHORT, place)
        elif row is None or has_row_name(row, header, options):
            yield Dropped(MALFORMED, place)
        elif repeats_header(row, header):  # files joined end to end, perhaps in another order
            columns = Columns.find(row, options) or columns
        elif any(map(str.strip, row)):
            yield columns.article(row, place)


def has_row_name(row: Sequence[str], header: Sequence[str], options: ArchiveOptions) -> bool:
    """Whether a row starts with a number that the header has no name for, as R writes it."""
    return len(row) > len(header) and any(
        cell.isdigit() and names_a_column([name], options)
        for name, cell in zip(header, row, strict=False)
    )


def repeats_header(row: Sequence[str], header: Sequence[str]) -> bool:
    if len(row) != len(header) or max(map(len, row)) > max(map(len, header)) + len('\ufeff""'):
        return False
    return sorted(map(column_key, row)) == sorted(map(column_key, header)) and any(row)


def looks_like_a_table(sample: str) -> bool:
    """Whether a text starts as a table of articles does, whatever its columns are called."""
    allow_long_cells()
    for delimiter in DELIMITERS:
        text = io.StringIO(sample, newline=None)
        rows = list(islice(filter(any, csv.reader(text, delimiter=delimiter)), HEADER_REACH))
        rows = [row for row in rows if len(row) > 1]
        width = max(set(widths := list(map(len, rows))), key=widths.count, default=0)
        # In prose a space follows each comma.
        even = [r for r in rows if len(r) == width and not all(c[:1] == " " for c in r[1:])]
        if len(even) > max(1, len(rows) / 2) and look_like_articles(even):
            return True
    return False


def _find_header(
    lines: Lines, name: str, options: ArchiveOptions
) -> tuple[str, list[str], Columns]:
    seen = []
    for line in islice(lines, HEADER_REACH):
        lines.start_record()
        for delimiter in "\t" if options.format == "tsv" else DELIMITERS:
            row = parse_line(line, delimiter) or []
            if columns := Columns.find(row, options):
                return delimiter, row, columns
            seen.append(row)
    raise missing_columns(name, likeliest_header(seen), options)
