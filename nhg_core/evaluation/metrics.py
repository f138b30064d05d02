"""The content of a run's metrics.json."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, Literal, NamedTuple

from nhg_core.checks.repetition import repeat_share
from nhg_core.corpus.evaluation_set import EvaluationSet, ReportedSet, spread
from nhg_core.evaluation.config import ANALYSIS_SIZE
from nhg_core.scoring.corpus_scores import SystemScores
from nhg_core.scoring.external import other_measures
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS


def sample_mark(items: ReportedSet) -> dict[str, int]:
    """The field by which the scores of a capped set say how large the whole is."""
    return {"sample_of": items.total} if items.size < items.total else {}


# MERGED reports/matched_length:
# MRT against MLE where both write equally long headlines, so that length explains no gain.


class Matched(NamedTuple):
    items: EvaluationSet  # an even sample of a reported set
    lines: list[int]  # from 1, as in the headline files
    headlines: dict[str, list[str]]  # of "mle" and "mrt"


def line_up(
    sets: Sequence[ReportedSet],
    mle: Mapping[str, Sequence[str]],
    mrt: Mapping[str, Sequence[str]],
) -> list[Matched]:
    """By the name of the set, `mle` holds the matched headlines and `mrt` all of MRT's."""
    found = []
    for data in sets:
        if ours := list(mle.get(data.name, ())):
            rows, theirs = spread(data.size, len(ours)), mrt[data.name]
            headlines = {"mle": ours, "mrt": [theirs[row] for row in rows]}
            found.append(Matched(data.take(rows), [row + 1 for row in rows], headlines))
    return found


def compare_matched(matched: Matched) -> dict[str, Any]:
    """`equal_share` is the percentage of items on which the search met the length."""
    items, summaries, scores = matched.items, {}, {}
    for system, lines in matched.headlines.items():
        scores[system] = SystemScores(lines, items.references, items.protocol, split=items.name)
        repeats = repeat_share(lines, items.protocol)
        summaries[system] = scores[system].summary() | {"repeat_share": repeats}
    length = PROTOCOLS[items.protocol].length
    pairs = zip(*matched.headlines.values(), strict=True)
    return {
        **summaries,
        "paired_test": {"system": "mrt", "baseline": "mle", **scores["mrt"].against(scores["mle"])},
        "equal_share": 100 * fmean(length(ours) == length(theirs) for ours, theirs in pairs),
    }


def matched_table(matched: Matched) -> list[str]:
    """Tab-separated lines under a header. No headline holds a tab."""
    rows = zip(map(str, matched.lines), *matched.headlines.values(), strict=True)
    return ["\t".join(row) for row in [("line", *matched.headlines), *rows]]


# MERGED reports/examples:
# Example headlines, chosen by position alone so that they flatter no system.


class ShownExample(NamedTuple):
    line: int  # from 1, as in the headline files
    source: str
    references: tuple[str, ...]
    headlines: dict[str, str]  # by system


def spread_examples(
    data: ReportedSet, headlines: Mapping[str, Mapping[str, Sequence[str]]], count: int
) -> list[ShownExample]:
    rows = middle_rows(data.size, count)
    items, lines = data.take(rows), headlines_at(headlines, data.name, rows)
    return [
        ShownExample(
            line=row + 1,
            source=items.sources[index],
            references=items.references[index],
            headlines={system: found[index] for system, found in lines.items()},
        )
        for index, row in enumerate(rows)
    ]


def headlines_at(
    headlines: Mapping[str, Mapping[str, Sequence[str]]], name: str, rows: Sequence[int]
) -> dict[str, list[str]]:
    """Each system's headlines for these rows of one set."""
    whole = ((system, by_set[name]) for system, by_set in headlines.items())
    return {system: [lines[row] for row in rows] for system, lines in whole}


def middle_rows(size: int, count: int) -> list[int]:
    """The middle of each of `count` equal stretches."""
    count = min(count, size)
    return [(2 * stretch + 1) * size // (2 * count) for stretch in range(count)]


def shown_set(sets: Sequence[ReportedSet]) -> ReportedSet:
    """Where there is room for only one."""
    return next((data for data in sets if data.name == "test"), sets[0])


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
