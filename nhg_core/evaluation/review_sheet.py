"""The spreadsheet in which people add categories and references, as in section 5.2."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import AnalysedExample
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.formula_guard import guarded, unguarded

TO_FILL = ("category", "new reference 1", "new reference 2")

_NEW_REFERENCE = re.compile(r"new(?:ref|reference|headline)s?\d*")
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|N/A|ERROR!|DIV/0!)|Err:\d+")
_OTHER_NAMES = {
    "quotation": ("Expression quotation", "quote"),
    "paraphrase": ("Paraphrasing",),
    "numeric": ("Mathematical reasoning", "Numerical reasoning"),
    "weak_clue": ("weak",),
}


class SheetRow(NamedTuple):
    """What a person filled in for one example."""

    location: str  # the file and line, for messages
    id: str
    category: str  # a key of CATEGORIES, a name of the user's own, or empty
    references: tuple[str, ...]  # the new ones, as typed


def sheet_bytes(examples: Sequence[AnalysedExample]) -> bytes:
    """A sheet as CSV. It leaves out the headlines, which would sway whoever writes a reference."""
    most = max(len(example.references) for example in examples)
    old = [f"reference {n}" for n in range(1, most + 1)]
    rows = [["id", "line", "article", *old, "estimated category", *TO_FILL]]
    for example in examples:
        references = [*example.references, *[""] * (most - len(example.references))]
        known = [example.id, str(example.line), example.article, *references]
        rows.append([*known, CATEGORIES[example.category].label, *[""] * len(TO_FILL)])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to take it for UTF-8


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row names the column `id`, and a column for people to fill in."""
    keys = list(map(_key, cells))
    return "id" in keys and ("category" in keys or any(map(_NEW_REFERENCE.fullmatch, keys)))


def read_rows(
    header: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]]
) -> Iterator[SheetRow]:
    """Read the rows, each a location and its cells, under a header that `is_header` accepts."""
    keys = list(map(_key, header))
    for location, cells in rows:
        columns = zip(keys, cells, strict=False)
        filled = [(key, unguarded(cell)) for key, cell in columns if cell.strip()]
        identifier = next((cell.strip().lower() for key, cell in filled if key == "id"), "")
        categories = {_category(cell, location) for key, cell in filled if key == "category"}
        references = tuple(cell for key, cell in filled if _NEW_REFERENCE.fullmatch(key))
        if identifier == "id" or not (identifier or categories or references):
            continue  # the header of a second sheet, or a note
        if not identifier:
            raise InputError(f"{location}: the id is empty, so the row belongs to no example")
        if len(categories) > 1:
            raise InputError(f"{location}: two columns named `category` disagree: keep one")
        if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, (*categories, *references)), None):
            raise InputError(
                f"{location}: the spreadsheet took a cell for a formula, and saved {broken}: "
                "type it again with ' in front"
            )
        yield SheetRow(location, identifier, next(iter(categories), ""), references)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_BY_NAME = {
    _key(name): key
    for number, (key, kind) in enumerate(CATEGORIES.items(), 1)
    for name in (key, kind.label, str(number), *_OTHER_NAMES.get(key, ()))
}


def _category(cell: str, location: str) -> str:
    if known := _BY_NAME.get(_key(cell)):
        return known
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return cell
    if close := get_close_matches(_key(cell), _BY_NAME, n=1, cutoff=0.8):
        meant = CATEGORIES[_BY_NAME[close[0]]].label
        raise InputError(f"{location}: the category {cell!r} looks like a slip for {meant!r}")
    return " ".join(cell.casefold().split())
