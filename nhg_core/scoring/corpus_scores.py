"""ROUGE of lines of text: for each item, as means, and as a system's full result on a test set."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nhg_core.errors import InputError
from nhg_core.scoring.batch_rouge import batch_scores
from nhg_core.scoring.bootstrap import PairedTest, confidence_intervals, paired_tests
from nhg_core.scoring.protocols import find_protocol, signature
from nhg_core.scoring.rouge import METRICS, Score

_ITEMS_AT_ONCE = 10_000  # bounds memory


def score_array(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> NDArray[np.float64]:
    """Score each item: (items, METRICS, the fields of Score), as fractions.

    `references[i]` holds all the references of item i.
    """
    scoring = find_protocol(protocol)
    if len(hypotheses) != len(references):
        raise InputError(
            f"there are {len(hypotheses)} headlines, but references for {len(references)}"
        )
    if not hypotheses:
        raise InputError("there are no headlines to score")
    if any(isinstance(texts, str) for texts in references):
        raise TypeError("each item needs a sequence of references, not a single string")
    parts = (slice(row, row + _ITEMS_AT_ONCE) for row in range(0, len(hypotheses), _ITEMS_AT_ONCE))
    return np.concatenate([batch_scores(hypotheses[p], references[p], scoring) for p in parts])


def percentage_array(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> NDArray[np.float64]:
    """Score each item by the protocol's own measure: (items, METRICS), as percentages."""
    field = Score._fields.index(find_protocol(protocol).measure)
    return 100 * score_array(hypotheses, references, protocol)[..., field]


def item_scores(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> Iterator[tuple[Score, ...]]:
    """Yield each item's scores in the order of METRICS."""
    for scores in score_array(hypotheses, references, protocol):
        yield tuple(map(Score._make, scores.tolist()))


def item_percentages(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> list[tuple[float, ...]]:
    """The rows of `percentage_array`, as tuples."""
    return list(map(tuple, percentage_array(hypotheses, references, protocol).tolist()))


def mean_rouge(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: str
) -> dict[str, float]:
    """Each metric's mean over the items, as a percentage under the protocol's measure."""
    means = percentage_array(hypotheses, references, protocol).mean(axis=0)
    return dict(zip(METRICS, means.tolist(), strict=True))


class SystemScores:
    """A system's result on one test set: its means, intervals, length and signature.

    Each item is scored once, for the summary and for any number of comparisons.
    """

    def __init__(
        self,
        hypotheses: Sequence[str],
        references: Sequence[Sequence[str]],
        protocol: str,
        split: str | None = None,
    ) -> None:
        self._protocol = find_protocol(protocol)
        self._items = percentage_array(hypotheses, references, protocol)  # (items, 3)
        self._mean_words = fmean(map(self._protocol.length, hypotheses))
        self._signature = signature(self._protocol, references, split)

    def summary(self) -> dict[str, Any]:
        """Percentages under the protocol's measure, unrounded and ready for JSON."""
        return {
            **dict(zip(METRICS, self._items.mean(axis=0).tolist(), strict=True)),
            "mean_words": self._mean_words,
            "signature": self._signature,
            "protocol": self._protocol.name,
            "items": len(self._items),
            "intervals": dict(zip(METRICS, confidence_intervals(self._items), strict=True)),
        }

    def against(self, baseline: "SystemScores") -> dict[str, PairedTest]:
        """Paired bootstrap tests by metric. A positive difference favours this system."""
        if self._signature != baseline._signature:
            raise ValueError("a paired test needs the same references and protocol on both sides")
        return dict(zip(METRICS, paired_tests(self._items, baseline._items), strict=True))
