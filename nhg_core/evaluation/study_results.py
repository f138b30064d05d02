"""The content of a study's results.json, from which every table is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.headline_folder import (
    HEADLINES,
    lead_headlines,
    read_headlines,
    references_digest,
)
from nhg_core.evaluation.study_spec import Comparison, RowSpec, TableSpec, lead_name
from nhg_core.models.format import backbone_note
from nhg_core.scoring.bootstrap import RESAMPLES, PairedTest, confidence_intervals, paired_tests
from nhg_core.scoring.corpus_scores import percentage_array
from nhg_core.scoring.protocols import PROTOCOLS, signature
from nhg_core.scoring.rouge import METRICS

# MERGED studies/statistics:
# Intervals and paired tests over test items and, where there are several, over seeds.
#
# Scores are (seeds, items, metrics). With one seed, the figures are those of `nhg score`.

Scores = NDArray[np.float64]

LEVEL = 0.05


def intervals(scores: Scores) -> list[list[float]]:
    """The 95% interval of each metric's mean."""
    if len(scores) == 1:
        return confidence_intervals(scores[0])
    return _percentiles(_resampled_means(scores))


def differences(scores: Scores, baseline: Scores) -> list[PairedTest]:
    """Paired by item and by seed. A side without seeds, such as the lead, meets each of them."""
    gains = scores - baseline
    if len(gains) == 1:
        return paired_tests(scores[0], baseline[0])
    observed, means = gains.mean(axis=(0, 1)), _resampled_means(gains)
    as_extreme = (np.abs(means - observed) >= np.abs(observed) - 1e-9).sum(axis=0)
    p_values = (as_extreme + 1) / (RESAMPLES + 1)
    found = zip(observed.tolist(), _percentiles(means), p_values.tolist(), strict=True)
    return [PairedTest(difference=gain, interval=ends, p_value=p) for gain, ends, p in found]


def verdict(tests: Mapping[str, PairedTest], metrics: Sequence[str]) -> str:
    """On the claim that the difference is above zero in each of `metrics`."""
    clear = [tests[name]["difference"] for name in metrics if tests[name]["p_value"] < LEVEL]
    if clear and max(clear) < 0:
        return "contradicted"
    if clear and min(clear) > 0:
        return "supported" if len(clear) == len(metrics) else "partly supported"
    return "mixed" if clear else "can't tell"


def _resampled_means(scores: Scores) -> Scores:
    """(resamples, metrics). Each draws seeds, and one sample of items for all of those seeds."""
    seeds, items, _ = scores.shape
    random = np.random.default_rng(0)

    def shares(size: int) -> Scores:
        return np.bincount(random.integers(size, size=size), minlength=size) / size

    draws = ((shares(seeds), shares(items)) for _ in range(RESAMPLES))
    return np.stack([np.einsum("s,i,sim->m", *drawn, scores) for drawn in draws])


def _percentiles(means: Scores) -> list[list[float]]:
    return np.quantile(means, [LEVEL / 2, 1 - LEVEL / 2], axis=0).T.tolist()


# MERGED studies/entries:
# The rows of a study with what was decoded for them, and the lead baseline among them.


@dataclass(frozen=True)
class RowResult:
    row: RowSpec
    headlines: list[dict[str, list[str]]] = field(default_factory=list)  # by seed and set
    manifests: list[dict[str, Any]] = field(default_factory=list)  # by seed; the lead has none
    not_measured: str | None = None  # the reason


def row_results(
    design: TableSpec, sets: Sequence[EvaluationSet], decoded: Path
) -> Iterator[RowResult]:
    """`decoded` holds a folder of headlines under each key. A lead opens the rows of each limit."""
    references, limits = references_digest(sets), set()
    for row in design.rows:
        if row.bytes not in limits:
            limits.add(row.bytes)
            lead = RowSpec(name=lead_name(row.bytes), keys=(), bytes=row.bytes)
            yield RowResult(lead, [{items.name: lead_headlines(items) for items in sets}])
        folders = [str(decoded / key) for key in row.keys]
        manifests = list(map(HEADLINES.read_manifest, folders))
        if reason := manifests[0].get("not_measured"):
            yield RowResult(row, not_measured=reason)
        elif manifests[0]["references"] != references:
            yield RowResult(row, not_measured="its data. settings give it other test items")
        else:
            yield RowResult(row, list(map(read_headlines, folders)), manifests)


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
