"""A study's results as cells of plain text, worded and rounded once for every format."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from nhg_core.reports.figures import (
    FEW_ITEMS,
    SET_LABELS,
    describe_scoring,
    difference_text,
    length_unit,
)
from nhg_core.scoring.bootstrap import RESAMPLES
from nhg_core.scoring.rouge import METRIC_LABELS, METRICS
from nhg_core.studies.statistics import LEVEL

Results = Mapping[str, Any]

_NONE = "–"


class Table(NamedTuple):
    header: list[str]
    groups: dict[str, list[list[str]]]  # rows, under a line that names their set
    text_columns: int  # so many of the first hold words, and the rest figures


class StudyDocument(NamedTuple):
    title: str
    tables: list[Table]
    notes: list[str]


def document_of(results: Results) -> StudyDocument:
    tables = [_scores(results), *([_comparisons(results)] if results["comparisons"] else [])]
    return StudyDocument(results["title"], tables, list(_notes(results)))


def _scores(results: Results) -> Table:
    sets, rows = results["sets"], results["rows"]
    cells = {_caption(results, name): [_cells(row, name) for row in rows] for name in sets}
    found = [row for group in cells.values() for row in group]
    optional = ("Paper (1 / 2 / L)", "Over limit")
    shown = [key for key in found[0] if key not in optional or any(it[key] for it in found)]
    groups = {name: [[it[key] or _NONE for key in shown] for it in cells[name]] for name in cells}
    unit = length_unit(next(iter(sets.values()))).capitalize()
    return Table([unit if key == "Words" else key for key in shown], groups, text_columns=1)


def _cells(row: Results, set_name: str) -> dict[str, str]:
    scores = row["scores"].get(set_name)
    rouge = [_with_interval(scores, it) for it in METRICS] if scores else ["not measured", "", ""]
    paper = row["paper"].get(set_name, {})
    scores = scores or {}
    return {
        "System": row["name"],
        **dict(zip(METRIC_LABELS.values(), rouge, strict=True)),
        "Paper (1 / 2 / L)": " / ".join(f"{figure:.2f}" for figure in paper.values()),
        "Words": _number(scores.get("mean_words"), "{:.1f}"),
        "Bytes": _number(scores.get("mean_bytes"), "{:.1f}"),
        "Over limit": _number(scores.get("over_limit"), "{:.1f}%"),
        "Parameters": _number(row["parameters"], "{:,}"),
        "Training": _number(row["training_minutes"], "{:,.1f} min"),
    }


def _with_interval(scores: Results, metric: str) -> str:
    low, high = scores["intervals"][metric]
    return f"{scores[metric]:.2f} ({low:.2f}–{high:.2f})"


def _number(value: float | None, pattern: str) -> str:
    return "" if value is None else pattern.format(value)


def _comparisons(results: Results) -> Table:
    groups: dict[str, list[list[str]]] = {}
    for it in results["comparisons"]:
        pair = f"{it['better']} over {it['than']}"
        if len(it["metrics"]) < len(METRICS):
            pair += f", in {' and '.join(METRIC_LABELS[name] for name in it['metrics'])}"
        tests = [difference_text(it["tests"][name]) if it["tests"] else _NONE for name in METRICS]
        row = [it["claim"] or _NONE, pair, it["verdict"], *tests]
        groups.setdefault(SET_LABELS[it["set"]], []).append(row)
    return Table(["Claim", "Rows", "Verdict", *METRIC_LABELS.values()], groups, text_columns=3)


def _caption(results: Results, name: str) -> str:
    return f"{SET_LABELS[name]}: {describe_scoring(results['sets'][name])}"


def _notes(results: Results) -> Iterator[str]:
    if results["note"]:
        yield results["note"]
    for row in results["rows"]:
        if row["not_measured"]:
            yield f"{row['name']} was not measured: {row['not_measured']}"
        if row["note"]:
            yield f"{row['name']}: {row['note']}"
    seeds = ", ".join(map(str, results["seeds"]))
    drawn = f"In brackets, 95% intervals from {RESAMPLES:,} resamples of"
    if len(results["seeds"]) == 1:
        spread = f"seed {seeds}. {drawn} the items: they leave out how much another seed would vary"
    else:
        spread = f"means over seeds {seeds}. {drawn} both the seeds and the items"
    yield f"Preset {results['preset']}, {spread}. Training time includes validation, and MRT's MLE."
    if any(row["bytes"] for row in results["rows"]):
        yield "A headline is scored as far as its row's limit. Lengths are as written, uncut."
    if results["comparisons"]:
        yield (
            f"Differences are tested by the paired bootstrap, two-sided, at p < {LEVEL}, "
            "with no correction for the number of tests."
        )
    for name, it in results["sets"].items():
        if it["items"] < FEW_ITEMS:
            yield f"{SET_LABELS[name]} has under {FEW_ITEMS} items: its intervals are too narrow."
