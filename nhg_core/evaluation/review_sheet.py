"""The spreadsheet in which people add categories and references, as in section 5.2."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import AnalysedExample
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.formula_guard import guarded, unguarded
from nhg_core.evaluation.review_columns import TO_FILL, Role, lacking_column, name_key, roles_of
from nhg_core.logs import log
from nhg_core.text.word_lists import without_accents

_LONGEST_CATEGORY = 5  # words
_NOT_APPLICABLE = re.compile(r"\W{0,3}n/a\b", re.IGNORECASE)
_PLACEHOLDERS = frozenset(
    name_key(text)
    for text in (
        *("na", "not applicable", "none", "nil", "null", "nan", "blank", "empty", "x", "no", "无"),
        *("skip", "skipped", "tbd", "tbc", "todo", "unsure", "not sure", "unclear", "don't know"),
        *("ok", "okay", "fine", "good", "yes", "correct", "agree", "keep", "same", "as is"),
        *("no change", "unchanged", "not needed"),
    )
)
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|N/A|ERROR!|DIV/0!)|Err:\d+")
_OTHER_NAMES = {
    "quotation": ("Expression quotation", "quote"),
    "paraphrase": ("Paraphrasing",),
    "numeric": ("Mathematical reasoning", "Numerical reasoning"),
    "weak_clue": ("weak",),
}


class SheetCell(NamedTuple):
    """A cell that is not empty."""

    text: str
    location: str  # the file and line
    column: str  # its name in backquotes, or else its number

    def fault(self, problem: str, remedy: str) -> InputError:
        """The error that refuses this cell, by its row and column."""
        return InputError(f"{self.location}: {problem} (column {self.column}): {remedy}")


class SheetRow(NamedTuple):
    """What a person filled in for one example."""

    location: str  # the file and line, for messages
    id: str
    category: str  # a key of CATEGORIES, a name of the user's own, or empty
    references: tuple[SheetCell, ...]  # the new ones, as typed
    # The rest are as exported, unless someone has edited them.
    old_references: tuple[SheetCell, ...]
    articles: tuple[SheetCell, ...]
    estimates: tuple[SheetCell, ...]


def sheet_bytes(examples: Sequence[AnalysedExample]) -> bytes:
    """A sheet as CSV. It leaves out the headlines, which would sway whoever writes a reference."""
    most = max(len(example.references) for example in examples)
    old = [f"reference {n}" for n in range(1, most + 1)]
    rows = [["id", "line", "article", *old, "estimated category", *TO_FILL]]
    for example in examples:
        references = [*example.written_references, *[""] * (most - len(example.references))]
        known = [example.id, str(example.line), example.written_article, *references]
        rows.append([*known, CATEGORIES[example.category].label, *[""] * len(TO_FILL)])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to take it for UTF-8


def read_rows(
    header: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]]
) -> Iterator[SheetRow]:
    """Read the rows, each a location and its cells, under a header that `is_header` accepts."""
    roles, ignored = roles_of(header), set[str]()
    columns = [f"`{name}`" if name.strip() else str(n) for n, name in enumerate(header, 1)]
    for location, texts in rows:
        cells = defaultdict[Role, list[SheetCell]](list)
        for role, column, text in zip(roles, columns, texts, strict=False):
            if text.strip():
                cells[role].append(SheetCell(unguarded(text), location, column))
        if not (row := _row(location, cells, "id" in roles)):
            continue
        for cell in cells[""]:
            if lacking := lacking_column(roles):
                raise cell.fault(
                    f"the sheet has no column `{lacking}`, and this cell is in an unknown one",
                    f"name it `{lacking}` to have it read, or `notes` to have it left out",
                )
            if cell.column not in ignored:
                ignored.add(cell.column)
                log.warning("%s: the column %s is unknown, and left out", location, cell.column)
        yield row


def is_placeholder(text: str) -> bool:
    """Whether a text stands for an empty cell, as "n/a" does."""
    return name_key(text) in _PLACEHOLDERS or bool(_NOT_APPLICABLE.match(text))


def check_unedited(row: SheetRow, example: AnalysedExample) -> None:
    """Refuse work that was typed over an exported cell, where it would not be read.

    An edited article only gets a warning, since the headlines have been written.
    """
    references = (*example.written_references, *example.references)  # older sheets have tokens
    articles = (example.written_article, example.article)
    for cell in row.articles:
        if not any(_is_same(cell.text, text, may_be_cut=True) for text in articles):
            problem = f"the article of {row.id} was edited, and is scored as it was"
            log.warning("%s: %s (column %s)", cell.location, problem, cell.column)
    for cell in row.old_references:
        if not any(_is_same(cell.text, text) for text in references):
            raise cell.fault(
                f"{cell.text!r} is not a reference of {row.id}",
                "put a new one under `new reference 1`, and clear this cell",
            )
    for cell in () if row.category else row.estimates:
        if not is_placeholder(cell.text) and _known_category(cell.text) != example.category:
            raise cell.fault(
                f"{cell.text!r} is not the run's estimate, {CATEGORIES[example.category].label!r}",
                "put a label of your own under `category`, or clear this cell",
            )


def _row(location: str, cells: Mapping[Role, list[SheetCell]], has_ids: bool) -> SheetRow | None:
    """The row that some cells make. None for a note, or for the header of a second sheet."""
    identifier = next((cell.text.strip().lower() for cell in cells["id"]), "")
    work = [*cells["category"], *cells["new"]]
    if identifier == "id" or not (identifier or work):
        return None
    if not has_ids:
        raise InputError(f"{location}: the sheet has no column `id`: give it that name again")
    if not identifier:
        raise InputError(f"{location}: the id is empty, so the row belongs to no example")
    for cell in work:
        if _SPREADSHEET_ERROR.fullmatch(cell.text):
            raise cell.fault(
                f"the spreadsheet took a cell for a formula, and saved {cell.text}",
                "type it again with ' in front",
            )
    categories = set(map(_category, cells["category"])) - {""}
    if len(categories) > 1:
        raise cells["category"][-1].fault("two columns of categories disagree", "keep one")
    for cell in cells["new"]:
        if _known_category(cell.text):
            raise cell.fault(f"{cell.text!r} is a category", "move it under `category`")
    given = (tuple(cells[role]) for role in ("new", "reference", "article", "estimate"))
    return SheetRow(location, identifier, next(iter(categories), ""), *given)


def _is_same(cell: str, exported: str, may_be_cut: bool = False) -> bool:
    """Whether a cell has the exported words, whatever saving it has done to marks and accents."""
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return True
    ours, theirs = name_key(without_accents(exported)), name_key(without_accents(cell))
    if "?" in cell or "\ufffd" in cell:  # letters that the file's encoding lacks
        letters = iter(ours)
        return all(letter in letters for letter in theirs)
    return ours.startswith(theirs) if may_be_cut else ours == theirs


_BY_NAME = {
    name_key(name): key
    for number, (key, kind) in enumerate(CATEGORIES.items(), 1)
    for name in (key, kind.label, str(number), *_OTHER_NAMES.get(key, ()))
}


def _known_category(text: str) -> str | None:
    return _BY_NAME.get(name_key(text.strip().removesuffix(".0")))  # a number, as pandas saves it


def _category(cell: SheetCell) -> str:
    key = name_key(cell.text)
    if known := _known_category(cell.text):
        return known
    if not key or is_placeholder(cell.text):
        return ""
    if key.isdigit():
        remedy = f"give one number from 1 to {len(CATEGORIES)}, or a name"
        raise cell.fault(f"no category has the number {cell.text!r}", remedy)
    if len(cell.text.split()) > _LONGEST_CATEGORY:
        remedy = "move a headline under `new reference 1`, and a remark under `notes`"
        raise cell.fault(f"{cell.text!r} is too long for a category", remedy)
    if close := get_close_matches(key, _BY_NAME, n=1, cutoff=0.8):
        meant = CATEGORIES[_BY_NAME[close[0]]].label
        raise cell.fault(f"the category {cell.text!r} looks like a slip for {meant!r}", "mend it")
    return " ".join(cell.text.casefold().split())
