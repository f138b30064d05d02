"""A study's results as cells: worded and rounded once for every markup, or unrounded as CSV."""

import csv
import io
from collections.abc import Iterator
from statistics import stdev
from typing import NamedTuple

from nhg_core.corpus.format import CorpusManifest
from nhg_core.evaluation.formula_guard import guarded
from nhg_core.evaluation.study_results import RowResult, RowScores, StudyResults
from nhg_core.evaluation.study_statistics import LEVEL
from nhg_core.evaluation.study_winner import FEWEST_ITEMS, Contest, KeptModel
from nhg_core.reports.formatting import (
    FEW_ITEMS,
    SET_LABELS,
    describe_scoring,
    difference_text,
    length_unit,
)
from nhg_core.scoring.bootstrap import RESAMPLES
from nhg_core.scoring.rouge import METRIC_LABELS, METRICS

_NONE = "–"
_MOST_NAMES = 3  # in one sentence


class Best(str):
    """A cell with the best score of its column, which a markup may set in bold."""


class Table(NamedTuple):
    """A table as cells of plain text."""

    header: list[str]
    groups: dict[str, list[list[str]]]  # rows, under a line that names their set
    text_columns: int  # so many of the first hold words, and the rest figures


class StudyDocument(NamedTuple):
    """All that a study's page says, in no markup yet."""

    title: str
    tables: list[Table]
    notes: list[str]


def document_of(results: StudyResults) -> StudyDocument:
    """Lay out the table of scores, any table of comparisons, and the notes."""
    tables = [_scores(results), *([_comparisons(results)] if results.comparisons else [])]
    return StudyDocument(results.title, tables, [*_outcome(results), *_notes(results)])


def paper_of(results: StudyResults, corpus: CorpusManifest) -> StudyDocument:
    """The same for a paper: deviations over seeds, and notes that make the scores citable."""
    has_seeds = len(results.seeds) > 1
    _, *others = document_of(results).tables
    limits = " among rows of one limit" * (len({row.bytes for row in results.rows}) > 1)
    notes = [
        f"Corpus: {_describe_corpus(corpus)}",
        f"The best mean{limits} is in bold",
        *_notes(results, has_seeds),
        *(f"{SET_LABELS[name]} signature: {own.signature}" for name, own in results.sets.items()),
    ]
    return StudyDocument(results.title, [_scores(results, has_seeds), *others], notes)


def as_csv(results: StudyResults) -> str:
    """The scores as CSV: a line for each row and set, and one unrounded figure to a cell."""
    lines = [_csv_line(row, name) for name in results.sets for row in results.rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(
        {key: guarded(cell) if isinstance(cell, str) else cell for key, cell in line.items()}
        for line in lines
    )
    return text.getvalue()


def _label(row: RowResult) -> str:
    """The row's name, and what keeps it from being the system of that name."""
    return f"{row.name} (approximate graphs)" if row.approximate_graphs else row.name


def _scores(results: StudyResults, with_deviation: bool = False) -> Table:
    cells = {
        f"{SET_LABELS[name]}: {describe_scoring(scored)}": [
            _cells(row, name, results.rows, with_deviation) for row in results.rows
        ]
        for name, scored in results.sets.items()
    }
    every_row = [row for rows in cells.values() for row in rows]
    optional = ("Paper (1 / 2 / L)", "Over limit")
    shown = [
        key for key in every_row[0] if key not in optional or any(row[key] for row in every_row)
    ]
    groups = {
        caption: [[row[key] or _NONE for key in shown] for row in rows]
        for caption, rows in cells.items()
    }
    unit = length_unit(next(iter(results.sets.values()))).capitalize()
    return Table([unit if key == "Words" else key for key in shown], groups, text_columns=1)


def _cells(
    row: RowResult, set_name: str, rows: list[RowResult], with_deviation: bool
) -> dict[str, str]:
    scores = row.scores.get(set_name)
    rouge = ["not measured", "", ""]
    if scores:
        rivals = [own.scores[set_name] for own in rows if own.scores and own.bytes == row.bytes]
        rouge = [_score(scores, metric, rivals, with_deviation) for metric in METRICS]
    paper = row.paper[set_name].by_metric if set_name in row.paper else {}
    return {
        "System": _label(row),
        **dict(zip(METRIC_LABELS.values(), rouge, strict=True)),
        "Paper (1 / 2 / L)": " / ".join(f"{figure:.2f}" for figure in paper.values()),
        "Words": _number(scores.mean_words if scores else None, "{:.1f}"),
        "Bytes": _number(scores.mean_bytes if scores else None, "{:.1f}"),
        "Over limit": _number(scores.over_limit if scores else None, "{:.1f}%"),
        "Parameters": _number(row.parameters, "{:,}"),
        "Training": _number(row.training_minutes, "{:,.1f} min"),
    }


def _score(scores: RowScores, metric: str, rivals: list[RowScores], with_deviation: bool) -> str:
    """A mean and its spread. Means that round to the same figure are equally the best."""
    text = f"{scores.by_metric[metric]:.2f}"
    is_best = text == f"{max(rival.by_metric[metric] for rival in rivals):.2f}"
    if not with_deviation:
        text += " ({:.2f}–{:.2f})".format(*scores.intervals.by_metric[metric])
    elif len(scores.by_seed) > 1:  # the lead has no seeds
        text += f" ± {stdev(seed.by_metric[metric] for seed in scores.by_seed):.2f}"
    return Best(text) if is_best else text


def _number(value: float | None, pattern: str) -> str:
    return "" if value is None else pattern.format(value)


def _comparisons(results: StudyResults) -> Table:
    groups: dict[str, list[list[str]]] = {}
    labels = {row.name: _label(row) for row in results.rows}
    for claim in results.comparisons:
        pair = f"{labels[claim.better]} over {labels[claim.than]}"
        if len(claim.metrics) < len(METRICS):
            pair += f", in {' and '.join(METRIC_LABELS[name] for name in claim.metrics)}"
        tests = [difference_text(claim.tests[name]) if claim.tests else _NONE for name in METRICS]
        row = [claim.claim or _NONE, pair, claim.verdict, *tests]
        groups.setdefault(SET_LABELS[claim.set], []).append(row)
    return Table(["Claim", "Rows", "Verdict", *METRIC_LABELS.values()], groups, text_columns=3)


def _outcome(results: StudyResults) -> Iterator[str]:
    """A sentence on the winner of each set, and one on the model that is kept."""
    labels = {row.name: _label(row) for row in results.rows}
    for contest in results.contests:
        yield _describe_contest(contest, results.sets[contest.set].items, labels)
    if results.kept:
        yield _describe_kept(results.kept, len(results.seeds) > 1, labels)


def _describe_contest(contest: Contest, items: int, labels: dict[str, str]) -> str:
    where = SET_LABELS[contest.set] + (f", at {contest.bytes} bytes" if contest.bytes else "")
    leader = labels[contest.leader]
    if contest.winner:
        second, margin = next(iter(contest.margins.items()))
        return (
            f"Winner on {where}: {leader}. Its mean ROUGE beats each other row's at p < {LEVEL}, "
            f"and that of the next, {labels[second]}, by {margin.difference:.2f}."
        )
    if items < FEWEST_ITEMS:
        reason = f"under {FEWEST_ITEMS} items are too few to test that"
    else:
        reason = (
            f"the tests cannot tell it from {_listed([labels[name] for name in contest.undecided])}"
        )
    return f"No winner on {where}: {leader} has the best mean ROUGE, but {reason}."


def _describe_kept(kept: KeptModel, has_seeds: bool, labels: dict[str, str]) -> str:
    seed = f", with its best seed, {kept.seed}" if has_seeds else ""
    return (
        f"Kept in model/: {labels[kept.row]}, the trained row with the best mean ROUGE on "
        f"validation{seed}. No test set had a say."
    )


def _describe_corpus(corpus: CorpusManifest) -> str:
    names = list(dict.fromkeys(file.name for file in corpus.inputs if file.name))
    facts = (
        f"{corpus.counts.kept.get('train', 0):,} training pairs, fingerprint {corpus.fingerprint}"
    )
    return f"{_listed(names)} ({facts})" if names else facts


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _notes(results: StudyResults, with_deviation: bool = False) -> Iterator[str]:
    if results.note:
        yield results.note
    for row in results.rows:
        if row.not_measured:
            yield f"{row.name} was not measured: {row.not_measured}"
        if row.note:
            yield f"{row.name}: {row.note}"
    seeds = ", ".join(map(str, results.seeds))
    drawn = f"In brackets, 95% intervals from {RESAMPLES:,} resamples of"
    if len(results.seeds) == 1:
        spread = f"seed {seeds}. {drawn} the items: they leave out how much another seed would vary"
    elif with_deviation:
        spread = f"mean ± sample standard deviation over seeds {seeds}"
    else:
        spread = f"means over seeds {seeds}. {drawn} both the seeds and the items"
    yield f"Preset {results.preset}, {spread}. Training time includes validation, and MRT's MLE."
    if any(row.bytes for row in results.rows):
        yield "A headline is scored as far as its row's limit. Lengths are as written, uncut."
    if results.comparisons:
        yield (
            f"Differences are tested by the paired bootstrap, two-sided, at p < {LEVEL}, "
            "with no correction for the number of tests."
        )
    for name, scored in results.sets.items():
        if scored.items < FEW_ITEMS:
            yield f"{SET_LABELS[name]} has under {FEW_ITEMS} items: its intervals are too narrow."


def _csv_line(row: RowResult, set_name: str) -> dict[str, object]:
    scores, paper = row.scores.get(set_name), row.paper.get(set_name)
    line: dict[str, object] = {"system": _label(row), "set": set_name}
    for metric in METRICS:
        low, high = scores.intervals.by_metric[metric] if scores else (None, None)
        mean = scores.by_metric[metric] if scores else None
        line |= {metric: mean, f"{metric}_low": low, f"{metric}_high": high}
    line |= {f"paper_{metric}": paper.by_metric[metric] if paper else None for metric in METRICS}
    return line | {
        "mean_words": scores.mean_words if scores else None,
        "mean_bytes": scores.mean_bytes if scores else None,
        "over_limit": scores.over_limit if scores else None,
        "limit_bytes": row.bytes,
        "parameters": row.parameters,
        "training_minutes": row.training_minutes,
        "not_measured": row.not_measured,
        "note": row.note,
    }
