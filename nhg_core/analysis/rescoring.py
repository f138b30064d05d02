"""Tables 9 and 10 for a sample that people have labelled and written new references for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nhg_core.analysis.categories import CATEGORIES
from nhg_core.analysis.examples import AnalysedExample
from nhg_core.analysis.sheet import SheetRow
from nhg_core.analysis.summary import group_scores
from nhg_core.errors import InputError
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.summary import mean_rouge
from nhg_core.text.config import TextConfig
from nhg_core.text.language import detect_language
from nhg_core.text.normalise import normalise
from nhg_core.text.tokenise import tokenise_headline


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
    if text.language == "zh":  # scored by character, so this needs no segmenter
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
