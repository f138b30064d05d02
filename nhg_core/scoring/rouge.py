"""ROUGE-1, ROUGE-2 and ROUGE-L of one hypothesis, as ROUGE-1.5.5 computes them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

METRICS = ("rouge1", "rouge2", "rougeL")
METRIC_LABELS = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}

# A token that counts towards length and matches nothing, not even itself.
UNMATCHABLE = "<unk>"


class Score(NamedTuple):
    """One metric's recall, precision and F1, as fractions rounded to five decimals."""

    recall: float
    precision: float
    f: float


class References:
    """One item's references, indexed once for scoring any number of hypotheses.

    Counts are pooled over the references (the script's `-f A`), which is neither the mean nor the
    best of their separate scores.
    """

    def __init__(self, references: Iterable[Sequence[str]]) -> None:
        self._indexes = [_Index.of(tokens) for tokens in references]
        self._unigrams = sum(index.length for index in self._indexes)
        self._bigrams = sum(max(index.length - 1, 0) for index in self._indexes)

    def score(self, hypothesis: Sequence[str], metric: str) -> Score:
        """Score a hypothesis's tokens by one of METRICS."""
        size, total = len(hypothesis), self._unigrams
        if metric == "rouge1":
            hits = sum(_clipped_matches(hypothesis, index.unigrams) for index in self._indexes)
        elif metric == "rouge2":
            hits = sum(_clipped_matches(pairwise(hypothesis), i.bigrams) for i in self._indexes)
            size, total = size - 1, self._bigrams
        elif metric == "rougeL":
            hits = sum(_lcs_length(hypothesis, index) for index in self._indexes)
        else:
            raise ValueError(f"unknown metric {metric!r}: choose from {METRICS}")
        return _rounded_score(hits, total, size * len(self._indexes))


class _Index(NamedTuple):
    length: int
    unigrams: dict[Hashable, int]
    bigrams: dict[Hashable, int]
    positions: dict[str, int]  # bit i is set where the token stands at position i

    @classmethod
    def of(cls, tokens: Sequence[str]) -> "_Index":
        positions: dict[str, int] = {}
        for position, token in enumerate(tokens):
            positions[token] = positions.get(token, 0) | 1 << position
        positions.pop(UNMATCHABLE, None)
        bigrams = Counter(pair for pair in pairwise(tokens) if UNMATCHABLE not in pair)
        unigrams = {token: bits.bit_count() for token, bits in positions.items()}
        return cls(len(tokens), dict(unigrams.items()), dict(bigrams.items()), positions)


def _clipped_matches(grams: Iterable[Hashable], counts: dict[Hashable, int]) -> int:
    unused = counts.copy()
    hits = 0
    for gram in grams:
        if unused.get(gram):
            unused[gram] -= 1
            hits += 1
    return hits


def _lcs_length(hypothesis: Sequence[str], reference: _Index) -> int:
    """The length of the longest common subsequence.

    Bit-parallel: one integer holds a row of the usual table, with a 0 where the row rises.
    """
    row = ones = (1 << reference.length) - 1
    for positions in filter(None, map(reference.positions.get, hypothesis)):
        matches = row & positions
        row = (row + matches) | (row - matches)
    return reference.length - (row & ones).bit_count()


@lru_cache(maxsize=2**16)
def _rounded_score(hits: int, in_references: int, in_hypothesis: int) -> Score:
    if not hits:
        return Score(0.0, 0.0, 0.0)
    # The script derives F from recall and precision after it has rounded them.
    recall, precision = round(hits / in_references, 5), round(hits / in_hypothesis, 5)
    f = 2 * recall * precision / (recall + precision) if recall + precision else 0.0
    return Score(recall, precision, round(f, 5))
