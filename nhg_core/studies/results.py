"""The content of a study's results.json, from which every table is made."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.reports.figures import backbone_note
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS
from nhg_core.scoring.signature import signature
from nhg_core.scoring.summary import percentage_array
from nhg_core.studies.design import Comparison, TableSpec
from nhg_core.studies.entries import RowResult
from nhg_core.studies.statistics import Scores, differences, intervals, verdict


def study_results(
    design: TableSpec, sets: Sequence[EvaluationSet], entries: Sequence[RowResult]
) -> dict[str, Any]:
    measured = [entry for entry in entries if not entry.not_measured]
    scores = {it.name: {entry.row.name: _scores(entry, it) for entry in measured} for it in sets}
    rows = []
    for entry in entries:
        name = entry.row.name
        found = {
            items.name: _summary(entry, items, scores[items.name][name])
            for items in sets
            if not entry.not_measured
        }
        rows.append({**_description(entry), "scores": found})
    return {
        **design.model_dump(mode="json", include={"title", "note", "preset", "seeds"}),
        "sets": {
            items.name: {
                "protocol": items.protocol,
                "items": len(items.sources),
                "signature": signature(PROTOCOLS[items.protocol], items.references, items.name),
            }
            for items in sets
        },
        "rows": rows,
        "comparisons": [
            {**comparison.model_dump(mode="json"), "set": name, **_compared(comparison, by_row)}
            for name, by_row in scores.items()
            for comparison in design.comparisons
        ],
    }


def _scores(entry: RowResult, items: EvaluationSet) -> Scores:
    """(seeds, items, metrics). Only headlines are cut: ROUGE's own -b cuts references too."""

    def cut(text: str) -> str:
        return text.encode()[: entry.row.bytes].decode(errors="ignore")

    by_seed = (list(map(cut, by_set[items.name])) for by_set in entry.headlines)
    return np.stack([percentage_array(it, items.references, items.protocol) for it in by_seed])


def _summary(entry: RowResult, items: EvaluationSet, scores: Scores) -> dict[str, Any]:
    """Lengths are of the headlines as written, before any cut."""
    lines = [line for by_set in entry.headlines for line in by_set[items.name]]
    sizes, limit = [len(line.encode()) for line in lines], entry.row.bytes
    return {
        **_by_metric(scores.mean(axis=(0, 1)).tolist()),
        "intervals": _by_metric(intervals(scores)),
        "by_seed": list(map(_by_metric, scores.mean(axis=1).tolist())),
        "mean_words": fmean(map(PROTOCOLS[items.protocol].length, lines)),
        "mean_bytes": fmean(sizes),
        "over_limit": 100 * fmean(size > limit for size in sizes) if limit else None,
    }


def _description(entry: RowResult) -> dict[str, Any]:
    origins = [manifest["origin"] for manifest in entry.manifests]
    return {
        "name": entry.row.name,
        "not_measured": entry.not_measured,
        "note": backbone_note(origins[0]) if origins else None,
        "bytes": entry.row.bytes,
        "paper": {name: _by_metric(figures) for name, figures in entry.row.paper.items()},
        "parameters": origins[0].get("parameters") if origins else None,
        "training_minutes": fmean(map(_minutes, origins)) if origins else None,
        "runs": [{key: it[key] for key in ("model", "decode", "origin")} for it in entry.manifests],
    }


def _minutes(origin: Mapping[str, Any] | None) -> float:
    """Of a stage and of those that it started from, with their validations."""
    if not origin:
        return 0.0
    own = max((point["minutes"] for point in origin.get("history", ())), default=0.0)
    return own + _minutes(origin.get("parent"))


def _compared(comparison: Comparison, scores: Mapping[str, Scores]) -> dict[str, Any]:
    if not {comparison.better, comparison.than} <= scores.keys():
        return {"verdict": "not measured", "tests": {}}
    tests = _by_metric(differences(scores[comparison.better], scores[comparison.than]))
    return {"verdict": verdict(tests, comparison.metrics), "tests": tests}


def _by_metric(values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(METRICS, values, strict=True))
