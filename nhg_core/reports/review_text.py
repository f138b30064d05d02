"""A sample's scores as plain text, laid out as Tables 9 and 10."""

from collections.abc import Mapping
from typing import Any

from nhg_core.analysis.categories import CATEGORIES
from nhg_core.reports.figures import FEW_ITEMS, SET_LABELS, SYSTEM_LABELS, describe_scoring
from nhg_core.reports.terminal import table_text
from nhg_core.scoring.rouge import METRICS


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
