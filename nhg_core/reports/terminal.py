"""Scores as plain text."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.registry.format import Decision, GateReport, History
from nhg_core.reports.formatting import (
    FEW_ITEMS,
    SET_LABELS,
    SYSTEM_LABELS,
    UNTRAINED_NOTE,
    describe_scoring,
    difference_text,
    interval_text,
    length_unit,
    notes_of,
)
from nhg_core.scoring.rouge import METRIC_LABELS, METRICS

_SOURCE_WIDTH = 200
_FEW_ITEMS_NOTE = f"With under {FEW_ITEMS} items, intervals and p-values are not reliable."


def summary_text(metrics: Mapping[str, Any]) -> str:
    """A run's score tables and a few of its headlines, from the content of metrics.json."""
    set_names = next(iter(metrics["systems"].values()))
    tables = [_set_text(metrics, name) for name in set_names]
    if not metrics.get("trained", True):
        tables.append(UNTRAINED_NOTE)
    elif matched := metrics.get("matched_length"):
        tables.append(_matched_text(matched))
    return "\n\n".join([*tables, *map(_example_text, metrics["examples"])])


def score_text(scores: Mapping[str, Any]) -> str:
    """One system's summary, and its comparison with another where it has one under `against`."""
    rows = [["", "score", "95% interval"]]
    rows += [
        [label, f"{scores[metric]:.2f}", interval_text(scores["intervals"][metric])]
        for metric, label in METRIC_LABELS.items()
    ]
    parts = [f"ROUGE-1.5.5: {describe_scoring(scores)}", table_text(rows)]
    parts += [f"Mean length: {scores['mean_words']:.1f} {length_unit(scores)}", scores["signature"]]
    if against := scores.get("against"):
        rows = [["", "its score", "difference", "95% interval"]]
        for metric, test in against["paired_tests"].items():
            figures = [f"{against[metric]:.2f}", difference_text(test)]
            rows.append([METRIC_LABELS[metric], *figures, interval_text(test["interval"])])
        parts += ["", f"Against {against['file']}: paired bootstrap, two-sided", table_text(rows)]
        parts.append(f"Its mean length: {against['mean_words']:.1f} {length_unit(scores)}")
    if scores["items"] < FEW_ITEMS:
        parts.append(_FEW_ITEMS_NOTE)
    return "\n".join(parts)


def other_measures_text(measures: Mapping[str, Mapping[str, Any]]) -> str:
    lines = [f"{m['label']:<20}{m['score']:7.2f}  {m['signature']}" for m in measures.values()]
    return "\n".join(["Other measures, not comparable with published ROUGE", *lines])


def _set_text(metrics: Mapping[str, Any], name: str) -> str:
    by_system = {system: sets[name] for system, sets in metrics["systems"].items()}
    first = next(iter(by_system.values()))
    rows = [["", *METRIC_LABELS.values(), length_unit(first)]]
    for system, scores in by_system.items():
        figures = [f"{scores[metric]:.2f}" for metric in METRICS]
        rows.append([SYSTEM_LABELS[system], *figures, f"{scores['mean_words']:.1f}"])
    for test in metrics["paired_tests"][name]:
        label = f"{SYSTEM_LABELS[test['system']]} - {SYSTEM_LABELS[test['baseline']]}"
        rows.append([label, *(difference_text(test[metric]) for metric in METRICS), ""])
    title = f"{SET_LABELS[name]}: {describe_scoring(first)}"
    return "\n".join([title, table_text(rows), *_footnotes(by_system.values())])


def _matched_text(matched: Mapping[str, Any]) -> str:
    scores = [found[system] for found in matched.values() for system in ("mle", "mrt")]
    rows = [["", *METRIC_LABELS.values(), f"{length_unit(scores[0])}: MRT, MLE", "items"]]
    for name, found in matched.items():
        tests = (difference_text(found["paired_test"][metric]) for metric in METRICS)
        lengths = f"{found['mrt']['mean_words']:.1f}, {found['mle']['mean_words']:.1f}"
        rows.append([SET_LABELS[name], *tests, lengths, f"{found['mle']['items']:,}"])
    return "\n".join(["MRT - MLE at matched length", table_text(rows), *_footnotes(scores)])


def _footnotes(scores: Collection[Mapping[str, Any]]) -> list[str]:
    is_few = any(it["items"] < FEW_ITEMS for it in scores)
    return [*notes_of(scores), *([_FEW_ITEMS_NOTE] if is_few else [])]


def _example_text(example: Mapping[str, Any]) -> str:
    source = example["source"]
    source = source if len(source) <= _SOURCE_WIDTH else f"{source[:_SOURCE_WIDTH]}..."
    lines = {"Article": source, "Reference": example["reference"]}
    lines |= {SYSTEM_LABELS[system]: text for system, text in example["headlines"].items()}
    return "\n".join(
        textwrap.fill(f"{label:<11}{text}", width=100, subsequent_indent=" " * 11)
        for label, text in lines.items()
    )


def table_text(rows: Sequence[Sequence[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for label, *cells in rows
    )


# MERGED reports/decisions:
# The gate's decisions as plain text.


def decision_text(decision: Decision) -> str:
    number, evidence = decision.version, decision.evidence
    live = f"Version {decision.live} stays live." if decision.live else "No version is live."
    if not decision.is_new:
        lines = [f"Nothing new: this training gave version {number} ({decision.status}). {live}"]
    elif decision.status == "live":
        lines = [f"Promoted: version {number} is live."]
    else:
        lines = [f"Turned down: version {number} is stored, but not promoted. {live}"]
    if evidence and evidence.comparison:
        lines.append(f"  Mean ROUGE {_margin_text(evidence)}, on {evidence.articles:,} articles.")
        if found := evidence.trusted:
            left_out = evidence.trusted_left_out
            lines.append(
                f"  On {evidence.trusted_articles:,} trusted articles: {found.difference:+z.2f}."
                + (f" {left_out:,} more are left out as seen or repeated." if left_out else "")
            )
        lines += [f"  {note}" for note in evidence.notes]
    if evidence and decision.status == "turned down":
        lines += [f"  {text[0].upper()}{text[1:]}." for text in evidence.objections]
        lines.append(f"  To use it all the same: nhg models promote {number} --registry DIR")
    return "\n".join(lines)


def _margin_text(evidence: GateReport) -> str:
    """For example `+1.20 against version 3 (p=0.004)`."""
    opponent = f"version {evidence.against}" if evidence.against else "lead"
    if not (found := evidence.comparison):
        return f"not compared with {opponent}"
    return f"{found.difference:+z.2f} against {opponent} (p={found.p_value:.3f})"


def versions_text(history: History, model_urls: Mapping[int, str]) -> str:
    if not history.versions:
        return "There are no versions yet: `nhg run --registry` adds one."
    added = {event.version: event.time for event in history.events if event.added}
    rows = [["Version", "Status", "Added", "Pairs", "From", "Mean ROUGE", "Model"]]
    notes: dict[str, str] = {}  # each with its mark
    for number, version in history.versions.items():
        evidence = history.evidence(number)
        facts = [str(number), history.status(number), added[number], f"{version.training_pairs:,}"]
        margin = _margin_text(evidence) if evidence else ""
        for note in evidence.notes if evidence else ():
            margin += " " + notes.setdefault(note, f"[{len(notes) + 1}]")
        rows.append([*facts, str(version.parent or "-"), margin, model_urls[number]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *(f"{mark} {note}" for note, mark in notes.items())])


# MERGED reports/review_text:
# A sample's scores as plain text, laid out as Tables 9 and 10.


def review_text(results: Mapping[str, Any]) -> str:
    tables = [text for name, found in results.items() for text in _set_tables(name, found)]
    return "\n\n".join([*tables, f"A mean of under {FEW_ITEMS} items is not reliable."])


def _set_tables(name: str, found: Mapping[str, Any]) -> tuple[str, str]:
    overall = found["overall"]
    columns = [f"{SYSTEM_LABELS[stage]} R-{size}" for stage in _stages(overall) for size in "12L"]
    groups = {
        CATEGORIES[key].label if key in CATEGORIES else key: group
        for key, group in found["categories"].items()
    } | {"All": overall}
    rows = [["", "items", "labelled", *columns]]
    rows += [
        [label, str(it["items"]), str(it["labelled"]), *_cells(it)] for label, it in groups.items()
    ]
    scoring = describe_scoring({"protocol": found["protocol"], "items": overall["items"]})
    notes = []
    if labelled := overall["labelled"]:
        notes.append(f"The rules' estimate matches {found['as_estimated']} of {labelled} labels.")
    if unlabelled := overall["items"] - labelled:
        notes.append(f"Where there is no label ({unlabelled}), the category is an estimate.")
    by_category = "\n".join([f"{SET_LABELS[name]}: {scoring}", table_text(rows), *notes])
    if not overall["rewritten"]:
        return by_category, "No `new reference` column is filled in."

    rows = [["", "items", "references", *columns]]
    for label, group in groups.items():
        if rewritten := group["rewritten"]:
            rows.append([label, str(rewritten["items"]), "old", *_cells(rewritten["old"])])
            rows.append(["", "", "new", *_cells(rewritten["new"])])
    return by_category, f"{SET_LABELS[name]}: the items with new references\n{table_text(rows)}"


def _cells(scores: Mapping[str, Any]) -> list[str]:
    return [f"{scores[stage][metric]:.2f}" for stage in _stages(scores) for metric in METRICS]


def _stages(scores: Mapping[str, Any]) -> list[str]:
    return [system for system in SYSTEM_LABELS if system in scores]
