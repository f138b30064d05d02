"""Finding the header and the body column, without ever taking an article for the header."""

import re
from collections.abc import Sequence
from itertools import takewhile

from data_prep.readers.columns import NAME_WORDS, columns_seen, find_body, likeliest_header
from nhg_core.errors import InputError

_NAME_BYTES = 30  # ten Chinese characters, which have no spaces to count
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’]?$""")


def find_header(rows: Sequence[Sequence[str]], column: str | None) -> tuple[int, int] | None:
    """The header among a table's first rows, and the position of the body in it."""
    widest = 0
    for number, row in enumerate(rows):
        cells = list(filter(None, row))
        body = find_body(row, column)
        # A cell of data may read "story" too. Titles above a header are narrower than it is.
        is_below_titles = (column or len(cells) > widest) and all(map(is_label, cells))
        if body is not None and (not widest or is_below_titles):
            return number, body
        widest = max(widest, len(cells))
    return None


def find_lone_header(
    rows: Sequence[Sequence[str]], name: str, column: str | None
) -> tuple[int, int]:
    """The same for a table of one column, whatever that is called."""
    number, header = next((at, row) for at, row in enumerate(rows) if any(row))
    if column or len(header) > 1 or any(find_body(row, None) is not None for row in rows):
        raise no_body_column(name, likeliest_header(rows), column)
    if not _is_name(header[0]):
        raise InputError(
            f"{name} starts with {header[0][:40]!r}, which is not like a column's name: "
            "add a header, or give --column, or --format text for an article a line"
        )
    filled = [row[0] for row in rows if any(row)]
    names = list(takewhile(_is_name, filled))
    if 1 < len(names) < len(filled):  # several short lines above the articles: titles, perhaps
        raise no_body_column(name, names, column)
    return number, 0


def choose_body(names: Sequence[str], name: str, column: str | None) -> str:
    """The body among columns whose names are certain."""
    body = find_body(names, column)
    if body is None and (column or len(names) != 1):
        raise no_body_column(name, names, column)
    return names[body or 0]


def no_body_column(name: str, seen: Sequence[str], column: str | None) -> InputError:
    problem = f"has no column {column!r}" if column else "lacks a known body column"
    return InputError(f"{name} {problem}: name the one to use with --column. {columns_seen(seen)}")


def _is_name(cell: str) -> bool:
    return is_label(cell) and len(cell.encode()) <= _NAME_BYTES


def is_label(cell: str) -> bool:
    return len(cell.split()) <= NAME_WORDS and not _SENTENCE_END.search(cell)
