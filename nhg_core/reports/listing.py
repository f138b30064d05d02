"""Which examples the page lists. The counts cover all that were analysed; the list is shorter."""

from collections.abc import Sequence
from heapq import nlargest, nsmallest
from operator import attrgetter

from nhg_core.analysis.examples import AnalysedExample
from nhg_core.corpus.evaluation_set import spread

MOST_LISTED = 500  # of each set
_EXTREMES = 25


def listed_examples(examples: Sequence[AnalysedExample]) -> dict[str, list[AnalysedExample]]:
    """By the title of the group. No example is in two."""
    change = attrgetter("change")
    gains = [it for it in nlargest(_EXTREMES, examples, key=change) if it.change > 0]
    losses = [it for it in nsmallest(_EXTREMES, examples, key=change) if it.change < 0]
    taken = {it.line for it in gains + losses}
    rest = [it for it in examples if it.line not in taken]
    rows = spread(len(rest), MOST_LISTED - len(taken))
    groups = {
        "Best changes from MLE to MRT": gains,
        "Worst changes from MLE to MRT": losses,
        "Evenly spaced, whatever their scores": [rest[row] for row in rows],
    }
    return {title: group for title, group in groups.items() if group}
