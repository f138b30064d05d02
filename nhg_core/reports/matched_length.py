"""MRT against MLE where both write equally long headlines, so that length explains no gain."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from nhg_core.corpus.evaluation_set import EvaluationSet, ReportedSet, spread
from nhg_core.reports.repeat_share import repeat_share
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.system_scores import SystemScores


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
