"""Minimum error rate training (Och 2003) of the extractive weights, over pooled drafts."""

from collections.abc import Sequence

import numpy as np
import torch

from nhg_core.decoding.brief import Hypothesis
from nhg_core.decoding.extractive import Weights, as_written, extractive_features
from nhg_core.models.vocabulary import EOS_ID

# Tried for one weight while the others stand. Going back may only cost, as in ABS+'s own tuning.
_GRIDS = (*[np.arange(-2, 4.01, 0.25)] * 3, np.arange(-4, 0.01, 0.25))
_SWEEPS = 3


class NBestPool:
    """For each source, every draft's log-probability, four counts, divisor and ROUGE."""

    def __init__(self, length_penalty: float, sources: int) -> None:
        self._penalty = length_penalty
        self._rows: list[dict[tuple[int, ...], list[float]]] = [{} for _ in range(sources)]

    def add(
        self,
        drafts: Sequence[tuple[int, Hypothesis]],
        scores: Sequence[float],
        weights: Weights,
        width: int | None,
    ) -> None:
        """The numbered drafts were found under `weights`, which are part of their scores."""
        for (row, draft), score in zip(drafts, scores, strict=True):
            counts = feature_counts(draft, width)
            log_prob = draft.log_prob - float(np.dot(counts, weights))
            self._rows[row][draft.ids] = [log_prob, *counts, len(draft.ids) ** self._penalty, score]

    def best_weights(self, start: Weights) -> Weights:
        """Those whose first choices score best. Of equal values the nearest to the last wins."""
        table = np.zeros((len(self._rows), max(1, *map(len, self._rows)), 7))
        table[..., 0], table[..., 5] = -np.inf, 1
        for row, drafts in zip(table, self._rows, strict=True):
            row[: len(drafts)] = np.reshape(list(drafts.values()), (-1, 7))

        def quality(weights: list[float]) -> float:
            chosen = ((table[..., 0] + table[..., 1:5] @ weights) / table[..., 5]).argmax(axis=1)
            return table[np.arange(len(table)), chosen, 6].mean()

        weights = list(start)
        for _ in range(_SWEEPS):
            for place, grid in enumerate(_GRIDS):
                nearest = grid[np.argsort(abs(grid - weights[place]), kind="stable")].tolist()
                trials = ([*weights[:place], value, *weights[place + 1 :]] for value in nearest)
                weights = max(trials, key=quality)
        return weights[0], weights[1], weights[2], weights[3]


def feature_counts(draft: Hypothesis, width: int | None) -> list[float]:
    assert draft.source is not None
    source = as_written(torch.tensor([draft.source.ids]), width)
    ids = torch.tensor([[EOS_ID, EOS_ID, *draft.ids]])
    found = extractive_features(source, ids[:, :-2], ids[:, 1:-1])[0]  # (T, S, 4)
    return (found * (ids[0, 2:, None] == source)[..., None]).amax(dim=1).sum(dim=0).tolist()
