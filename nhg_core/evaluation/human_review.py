"""Exporting a sample of a run for people to label, and scoring what they send back."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from heapq import nsmallest
from typing import Any, NamedTuple

from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import AnalysedExample, RunAnalysis, digest, group_scores
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.storage.exclusive import create_exclusively
from nhg_core.storage.folders import file_system, reaching
from nhg_core.text.config import TextConfig
from nhg_core.text.language import detect_language
from nhg_core.text.tokenise import normalise, tokenise_headline

# MERGED analysis/sheet:
# The spreadsheet in which people add categories and references, as in section 5.2.

# What a spreadsheet would run as a formula. Quotes count, so that `unguarded` is exact.
FORMULA = r"^[' ]*[-=+@\t\r\n＝＋－＠]"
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
    place: str  # in the file, for messages
    id: str
    category: str  # a key of CATEGORIES, a name of the user's own, or empty
    references: tuple[str, ...]  # the new ones, as typed


def guarded(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell) else cell


def sheet_bytes(examples: Sequence[AnalysedExample]) -> bytes:
    """Without the systems' headlines, which would sway whoever writes a reference."""
    most = max(len(it.references) for it in examples)
    old = [f"reference {n}" for n in range(1, most + 1)]
    rows = [["id", "line", "article", *old, "estimated category", *TO_FILL]]
    for it in examples:
        references = [*it.references, *[""] * (most - len(it.references))]
        estimate = CATEGORIES[it.category].label
        rows.append([it.id, str(it.line), it.article, *references, estimate, *[""] * len(TO_FILL)])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(guarded, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to take it for UTF-8


def is_header(cells: Sequence[str]) -> bool:
    keys = list(map(_key, cells))
    return "id" in keys and ("category" in keys or any(map(_NEW_REFERENCE.fullmatch, keys)))


def read_rows(
    header: Sequence[str], rows: Iterable[tuple[str, Sequence[str]]]
) -> Iterator[SheetRow]:
    """`rows` are the places and cells under a header that `is_header` accepts."""
    keys = list(map(_key, header))
    for place, cells in rows:
        filled = [(k, unguarded(it)) for k, it in zip(keys, cells, strict=False) if it.strip()]
        identifier = next((cell.strip().lower() for key, cell in filled if key == "id"), "")
        categories = {_category(cell, place) for key, cell in filled if key == "category"}
        references = tuple(cell for key, cell in filled if _NEW_REFERENCE.fullmatch(key))
        if identifier == "id" or not (identifier or categories or references):
            continue  # the header of a second sheet, or a note
        if not identifier:
            raise InputError(f"{place}: the id is empty, so the row belongs to no example")
        if len(categories) > 1:
            raise InputError(f"{place}: two columns named `category` disagree: keep one")
        if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, (*categories, *references)), None):
            raise InputError(
                f"{place}: the spreadsheet took a cell for a formula, and saved {broken}: "
                "type it again with ' in front"
            )
        yield SheetRow(place, identifier, next(iter(categories), ""), references)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


_BY_NAME = {
    _key(name): key
    for number, (key, kind) in enumerate(CATEGORIES.items(), 1)
    for name in (key, kind.label, str(number), *_OTHER_NAMES.get(key, ()))
}


def _category(cell: str, place: str) -> str:
    if known := _BY_NAME.get(_key(cell)):
        return known
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return cell
    if close := get_close_matches(_key(cell), _BY_NAME, n=1, cutoff=0.8):
        meant = CATEGORIES[_BY_NAME[close[0]]].label
        raise InputError(f"{place}: the category {cell!r} looks like a slip for {meant!r}")
    return " ".join(cell.casefold().split())


# MERGED analysis/rescoring:
# Tables 9 and 10 for a sample that people have labelled and written new references for.


def merged(rows: Iterable[SheetRow]) -> dict[str, SheetRow]:
    """By id. Several people may each have a row for one example."""
    found: dict[str, SheetRow] = {}
    for row in rows:
        if first := found.get(row.id):
            if first.category and row.category and first.category != row.category:
                raise InputError(f"{row.place}: {row.id} has another category at {first.place}")
            references = (*first.references, *row.references)
            row = first._replace(category=first.category or row.category, references=references)
        found[row.id] = row
    return found


def rescore(
    examples: Sequence[AnalysedExample],
    rows: Mapping[str, SheetRow],
    protocol: str,
    text: TextConfig,
) -> dict[str, Any]:
    """`rows` has one for each example. Where it names no category, the estimate stands."""
    new = {it.id: _as_references(rows[it.id], protocol, text) for it in examples}
    groups = defaultdict(list)
    for example in examples:
        groups[rows[example.id].category or example.category].append(example)

    def scores(group: Sequence[AnalysedExample]) -> dict[str, Any]:
        return {
            **group_scores(group, examples),
            "labelled": sum(bool(rows[it.id].category) for it in group),
            "rewritten": _old_and_new([it for it in group if new[it.id]], new, protocol),
        }

    order = [*CATEGORIES, *sorted(groups.keys() - CATEGORIES.keys())]
    return {
        "protocol": protocol,
        "categories": {key: scores(groups[key]) for key in order if key in groups},
        "overall": scores(examples),
        "as_estimated": sum(rows[it.id].category == it.category for it in examples),
    }


def _old_and_new(
    examples: Sequence[AnalysedExample], new: Mapping[str, Sequence[str]], protocol: str
) -> dict[str, Any] | None:
    """The same examples under both kinds of reference."""
    if not examples:
        return None
    headlines = {
        stage: [it.systems[stage].headline for it in examples] for stage in examples[0].systems
    }
    references: dict[str, list[Sequence[str]]] = {
        "old": [it.references for it in examples],
        "new": [new[it.id] for it in examples],
    }
    return {"items": len(examples)} | {
        age: {stage: mean_rouge(lines, texts, protocol) for stage, lines in headlines.items()}
        for age, texts in references.items()
    }


def _as_references(row: SheetRow, protocol: str, text: TextConfig) -> list[str]:
    """Typed text, spelt as the run's references are."""
    if not text.language.has_spaces:  # scored by character, so this needs no segmenter
        text = text.model_copy(update={"unit": "characters"})
    references = []
    # A line break in a cell parts two references.
    for line in (line for cell in row.references for line in cell.splitlines() if line.strip()):
        if "\ufffd" in line or ("??" in line and detect_language(line) != text.language):
            raise InputError(
                f"{row.place}: characters of {line!r} were lost: save the sheet as CSV UTF-8 or "
                "xlsx, or name its encoding with --encoding"
            )
        # DUC scores the first 75 bytes of a reference as typed, and tokenising would move the cut.
        is_raw = protocol == "duc"
        references.append(line if is_raw else normalise(tokenise_headline(line, text), text))
        if not PROTOCOLS[protocol].has_tokens(references[-1]):
            raise InputError(
                f"{row.place}: {line!r} has no word to score: mend it or clear the cell"
            )
    return references


def export_sample(run: RunAnalysis, out: str, split: str, size: int, seed: int) -> int:
    """Write a random sample to a new CSV file, and give its size. A larger one includes it."""
    if not out.lower().endswith(".csv"):
        raise InputError(f"{out}: the sample is a CSV file, so its name must end in .csv")
    fs, path = file_system(out)
    distinct = _distinct(run.examples(split))
    sample = nsmallest(size, distinct, key=lambda example: digest(str(seed), example.id))
    if not sample:
        raise InputError(f"{run.url} has no examples in its {split} set")
    content = sheet_bytes(sorted(sample, key=lambda example: example.line))
    with reaching("write", out):
        if not create_exclusively(fs, path, content):
            raise InputError(f"{out} exists, and may hold someone's work: choose another name")
    return len(sample)


def _distinct(examples: Iterable[AnalysedExample]) -> Iterator[AnalysedExample]:
    """Only the ids are kept, since a large set's examples take a gigabyte."""
    seen = set()
    for example in examples:
        if example.id not in seen:
            seen.add(example.id)
            yield example


def score_sample(run: RunAnalysis, rows: Iterable[SheetRow], name: str) -> dict[str, Any]:
    """By the name of the set. `name` is that of the sheet."""
    by_id = merged(rows)
    if not by_id:
        raise InputError(f"{name} has no rows under its header")
    found = {
        split: {it.id: it for it in run.examples(split) if it.id in by_id}
        for split in run.protocols
        if any(key.startswith(split) for key in by_id)
    }
    unknown = [row for row in by_id.values() if not any(row.id in it for it in found.values())]
    if unknown:
        raise InputError(
            f"{unknown[0].place}: {run.url} has no example {unknown[0].id!r} "
            f"({len(unknown):,} of {len(by_id):,} ids are unknown): leave the ids as they were "
            "exported, and name a run on the same data, with the same evaluate.analysis_size"
        )
    return {
        split: rescore(list(examples.values()), by_id, run.protocols[split], run.text)
        for split, examples in found.items()
    }
