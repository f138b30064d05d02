"""The content of a run's metrics.json."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal

from nhg_core.corpus.evaluation_set import ReportedSet, spread
from nhg_core.reports.config import ANALYSIS_SIZE
from nhg_core.reports.examples import shown_set, spread_examples
from nhg_core.reports.figures import sample_mark
from nhg_core.reports.matched_length import Matched, compare_matched
from nhg_core.reports.repeat_share import repeat_share
from nhg_core.scoring.other_measures import other_measures
from nhg_core.scoring.rouge import METRICS
from nhg_core.scoring.system_scores import SystemScores

_COMPARISONS = (("mle", "lead"), ("mrt", "mle"))
_EXAMPLES = 4


def evaluate(
    sets: Sequence[ReportedSet],
    headlines: Mapping[str, Mapping[str, Sequence[str]]],
    matched: Sequence[Matched] = (),
    notes: Mapping[str, str | None] | None = None,
    analysis_size: int = ANALYSIS_SIZE,
) -> dict[str, Any]:
    """Score every system on every set. `headlines[system][set name]` lines up with the set.

    `notes` are caveats by system, which go with each of its scores. ROUGE-1.5.5 counts every
    item, and the other measures, which are far slower, an even sample of `analysis_size`.
    """
    systems: dict[str, dict[str, Any]] = {system: {} for system in headlines}
    tests = {}
    for data in sets:
        scores, references = {}, data.references
        for system, by_set in headlines.items():
            lines = by_set[data.name]
            scores[system] = SystemScores(lines, references, data.protocol, split=data.name)
            systems[system][data.name] = {
                **scores[system].summary(),
                **sample_mark(data),
                "repeat_share": repeat_share(lines, data.protocol),
                "other_measures": _other_measures(lines, references, data.protocol, analysis_size),
            }
        tests[data.name] = [
            {"system": system, "baseline": baseline, **scores[system].against(scores[baseline])}
            for system, baseline in _COMPARISONS
            if system in scores and baseline in scores
        ]
    at_length = {it.items.name: compare_matched(it) for it in matched}
    for system, note in (notes or {}).items():
        if note:
            for found in (*systems[system].values(), *(it[system] for it in at_length.values())):
                found["note"] = note
    shown = shown_set(sets)
    examples = [
        {
            "set": shown.name,
            "line": example.line,
            "source": example.source,
            "reference": example.references[0],
            "headlines": example.headlines,
        }
        for example in spread_examples(shown, headlines, _EXAMPLES)
    ]
    return {
        "systems": systems,
        "paired_tests": tests,
        "matched_length": at_length,
        "examples": examples,
    }


def _other_measures(
    headlines: Sequence[str], references: Sequence[Sequence[str]], protocol: str, size: int
) -> Mapping[str, Any]:
    """A sample's figures say so in their signatures, which go wherever the figures are quoted."""
    rows = spread(len(headlines), size)
    found = other_measures([headlines[r] for r in rows], [references[r] for r in rows], protocol)
    if len(rows) < len(headlines):
        for measure in found.values():
            measure["signature"] += f"|sample:{len(rows)}-of-{len(headlines)}"
    return found


def better_stage(metrics: Mapping[str, Any]) -> Literal["mle", "mrt"]:
    """By mean ROUGE on validation alone, so that no test set chooses a model. A tie goes to MLE."""
    systems = metrics["systems"]

    def mean(stage: str) -> float:
        return fmean(systems[stage]["validation"][metric] for metric in METRICS)

    return "mrt" if "mrt" in systems and mean("mrt") > mean("mle") else "mle"
