"""A study's results as cells: worded and rounded once for every markup, or unrounded as CSV."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from nhg_core.evaluation.formula_guard import guarded
from nhg_core.evaluation.study_results import RowResult, RowScores, StudyResults
from nhg_core.evaluation.study_statistics import LEVEL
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
    return StudyDocument(results.title, tables, list(_notes(results)))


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


def _scores(results: StudyResults) -> Table:
    cells = {
        f"{SET_LABELS[name]}: {describe_scoring(scored)}": [
            _cells(row, name) for row in results.rows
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


def _cells(row: RowResult, set_name: str) -> dict[str, str]:
    scores = row.scores.get(set_name)
    rouge = [_with_interval(scores, key) for key in METRICS] if scores else ["not measured", "", ""]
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


def _with_interval(scores: RowScores, metric: str) -> str:
    low, high = scores.intervals.by_metric[metric]
    return f"{scores.by_metric[metric]:.2f} ({low:.2f}–{high:.2f})"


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


def _notes(results: StudyResults) -> Iterator[str]:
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
