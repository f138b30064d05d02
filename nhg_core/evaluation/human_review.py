"""Exporting a sample of a run for people to label, and scoring what they send back.

The scores are those of Tables 9 and 10: by category, and against the old and new references.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest

from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import (
    AnalysedExample,
    GroupScores,
    RunAnalysis,
    SetAnalysis,
    digest,
    group_scores,
)
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.records import ByMetric, ResultRecord
from nhg_core.evaluation.review_sheet import SheetRow, check_unedited, is_placeholder, sheet_bytes
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.storage.exclusive import create_exclusively
from nhg_core.storage.folders import file_system, reaching
from nhg_core.text.config import TextConfig
from nhg_core.text.tokenise import normalise, tokenise_headline


class RewrittenScores(ResultRecord):
    """Each system's scores on the examples that have new references, under the old and the new."""

    items: int
    old: dict[str, ByMetric[float]]
    new: dict[str, ByMetric[float]]


class ReviewedGroup(GroupScores):
    """The scores of a group of examples that people have read."""

    labelled: int  # the examples whose category a person gave
    rewritten: RewrittenScores | None


class ReviewScores(ResultRecord):
    """The scores of a filled-in sheet's examples from one set."""

    protocol: str
    categories: dict[str, ReviewedGroup]
    overall: ReviewedGroup
    as_estimated: int  # the labels that agree with the estimated category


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


def score_sample(run: RunAnalysis, rows: Sequence[SheetRow], name: str) -> dict[str, ReviewScores]:
    """Score the rows of the sheet `name`, for each set that they come from."""
    by_id = _merge_rows(rows)
    if not by_id:
        raise InputError(f"{name} has no rows under its header")
    by_set = {
        split: {example.id: example for example in run.examples(split) if example.id in by_id}
        for split in run.sets
        if any(key.startswith(split) for key in by_id)
    }
    known = {key: example for examples in by_set.values() for key, example in examples.items()}
    if unknown := [row for row in by_id.values() if row.id not in known]:
        raise InputError(
            f"{unknown[0].location}: {run.url} has no example {unknown[0].id!r} "
            f"({len(unknown):,} of {len(by_id):,} ids are unknown): leave the ids as they were "
            "exported, and name a run on the same data, with the same evaluate.analysis_size"
        )
    for row in rows:
        check_unedited(row, known[row.id])
    return {
        split: _rescore(list(examples.values()), by_id, run.sets[split], run.text)
        for split, examples in by_set.items()
    }


def _distinct(examples: Iterable[AnalysedExample]) -> Iterator[AnalysedExample]:
    """Skip repeats. Only the ids are kept, since a large set's examples take a gigabyte."""
    seen = set()
    for example in examples:
        if example.id not in seen:
            seen.add(example.id)
            yield example


def _merge_rows(rows: Iterable[SheetRow]) -> dict[str, SheetRow]:
    """One row for each id. Several people may each have written one for the same example."""
    by_id: dict[str, SheetRow] = {}
    for row in rows:
        if first := by_id.get(row.id):
            if first.category and row.category and first.category != row.category:
                raise InputError(
                    f"{row.location}: {row.id} has another category at {first.location}"
                )
            references = (*first.references, *row.references)
            row = first._replace(category=first.category or row.category, references=references)
        by_id[row.id] = row
    return by_id


def _rescore(
    examples: Sequence[AnalysedExample],
    rows: Mapping[str, SheetRow],
    analysis: SetAnalysis,
    text: TextConfig,
) -> ReviewScores:
    """`rows` has one for each example. Where it names no category, the estimate stands."""
    protocol = analysis.protocol
    new = {example.id: _as_references(rows[example.id], analysis, text) for example in examples}
    groups = defaultdict(list)
    for example in examples:
        groups[rows[example.id].category or example.category].append(example)

    def scores(group: Sequence[AnalysedExample]) -> ReviewedGroup:
        rewritten = [example for example in group if new[example.id]]
        return ReviewedGroup(
            **dict(group_scores(group, examples)),
            labelled=sum(bool(rows[example.id].category) for example in group),
            rewritten=_old_and_new(rewritten, new, protocol) if rewritten else None,
        )

    order = [*CATEGORIES, *sorted(groups.keys() - CATEGORIES.keys())]
    return ReviewScores(
        protocol=protocol,
        categories={key: scores(groups[key]) for key in order if key in groups},
        overall=scores(examples),
        as_estimated=sum(rows[example.id].category == example.category for example in examples),
    )


def _old_and_new(
    examples: Sequence[AnalysedExample], new: Mapping[str, Sequence[str]], protocol: str
) -> RewrittenScores:
    headlines = {
        system: [example.systems[system].headline for example in examples]
        for system in examples[0].systems
    }

    def scores(references: Sequence[Sequence[str]]) -> dict[str, ByMetric[float]]:
        return {
            system: ByMetric[float](**mean_rouge(lines, references, protocol))
            for system, lines in headlines.items()
        }

    return RewrittenScores(
        items=len(examples),
        old=scores([example.references for example in examples]),
        new=scores([new[example.id] for example in examples]),
    )


def _lost_its_script(line: str, text: TextConfig) -> bool:
    """Whether a spreadsheet saved letters as question marks. In English they may be meant."""
    return "??" in line and line.isascii() and not text.language.has_english_rules


def _as_references(row: SheetRow, analysis: SetAnalysis, text: TextConfig) -> list[str]:
    """A row's typed references, tokenised and normalised as the run's are."""
    if not text.language.has_spaces:  # scored by character, so this needs no segmenter
        text = text.model_copy(update={"unit": "characters"})
    references, protocol = [], analysis.protocol
    # A line break in a cell parts two references.
    lines = ((cell, line) for cell in row.references for line in cell.text.splitlines())
    for cell, line in lines:
        if not line.strip() or is_placeholder(line):
            continue
        if "\ufffd" in line or _lost_its_script(line, text):
            raise cell.fault(
                f"characters of {line!r} were lost",
                "save the sheet as CSV UTF-8 or xlsx, or name its encoding with --encoding",
            )
        # DUC scores the first 75 bytes of a reference as typed, and tokenising would move the cut.
        is_raw = protocol == "duc" or analysis.is_as_written
        references.append(line if is_raw else normalise(tokenise_headline(line, text), text))
        if not PROTOCOLS[protocol].has_tokens(references[-1]):
            raise cell.fault(f"{line!r} has no word to score", "mend it or clear the cell")
    return references
