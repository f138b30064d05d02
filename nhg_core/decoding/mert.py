"""The extractive features of ABS+ (Rush et al. 2015), and the tuning of their weights.

A search adds the weighted features to a network's scores. `NBestPool` fits the weights by minimum
error rate training (MERT; Och 2003).

B sources, S source words, K hypotheses, V ids.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from nhg_core.decoding.constraints import Hypothesis
from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID

Weights = tuple[float, float, float, float]  # unigram, bigram, trigram, reordering

# Tried for one weight while the others stand. Going back may only cost, as in ABS+'s own tuning.
_GRIDS = (*[np.arange(-2, 4.01, 0.25)] * 3, np.arange(-4, 0.01, 0.25))
_SWEEPS = 3


def extractive_features(sources: Tensor, before: Tensor, last: Tensor) -> Tensor:
    """Compute (B, K, S, 4) zeros and ones for each source word, if it followed two (B, K) ids.

    They say that it stands in the source, that it ends a bigram or a trigram that does, and that
    it stands there before the last word. A word has the same features at all its positions.
    """
    is_word = (sources != PAD_ID)[:, None]
    is_last, is_before = ((ids[..., None] == sources[:, None]) & is_word for ids in (last, before))
    bigram = pad(is_last, (1, 0))[..., :-1]
    trigram = bigram & pad(is_before, (2, 0))[..., :-2]
    goes_back = is_last.sum(dim=-1, keepdim=True) > is_last.cumsum(dim=-1)
    at_position = torch.stack([is_word.expand_as(bigram), bigram, trigram, goes_back], dim=-1)
    is_same = (sources[:, :, None] == sources[:, None]) & is_word  # (B, S, S)
    return (is_same[:, None].float() @ at_position.float()).clamp(max=1)


def as_written(sources: Tensor, width: int | None) -> Tensor:
    """Turn the source ids that a network with `width` output ids cannot write into <unk>."""
    return sources if width is None else sources.masked_fill(sources >= width, UNK_ID)


def add_extractive_scores(
    log_probs: Tensor, sources: Tensor, before: Tensor, last: Tensor, weights: Weights
) -> None:
    """Add the weighted features to (B, K, V) `log_probs`."""
    sources = as_written(sources, log_probs.shape[2])
    features = extractive_features(sources, before, last).float()
    gains = features @ to_device(torch.tensor(weights), log_probs.device)  # (B, K, S)
    # Padding acts as the first word again, so all positions of one id write the same value.
    is_padding = sources == PAD_ID
    gains = torch.where(is_padding[:, None], gains[..., :1], gains)
    ids = torch.where(is_padding, sources[:, :1], sources)[:, None].expand_as(gains)
    log_probs.scatter_(2, ids, log_probs.gather(2, ids) + gains)


class NBestPool:
    """The hypotheses of several searches, to which MERT fits the extractive weights.

    For each, it keeps the log-probability, the four counts, the length divisor and the ROUGE score.
    """

    def __init__(self, length_penalty: float, sources: int) -> None:
        self._penalty = length_penalty
        self._rows: list[dict[tuple[int, ...], list[float]]] = [{} for _ in range(sources)]

    def add(
        self,
        hypotheses: Sequence[tuple[int, Hypothesis]],
        scores: Sequence[float],
        weights: Weights,
        width: int | None,
    ) -> None:
        """Add (source, hypothesis) pairs, whose log-probabilities include these `weights`."""
        for (row, hypothesis), score in zip(hypotheses, scores, strict=True):
            counts = feature_counts(hypothesis, width)
            log_prob = hypothesis.log_prob - float(np.dot(counts, weights))
            self._rows[row][hypothesis.ids] = [
                log_prob,
                *counts,
                len(hypothesis.ids) ** self._penalty,
                score,
            ]

    def best_weights(self, start: Weights) -> Weights:
        """The weights whose first choices score best. A tie goes to the smallest change."""
        table = np.zeros((len(self._rows), max(1, *map(len, self._rows)), 7))
        table[..., 0], table[..., 5] = -np.inf, 1
        for row, hypotheses in zip(table, self._rows, strict=True):
            row[: len(hypotheses)] = np.reshape(list(hypotheses.values()), (-1, 7))

        def quality(weights: list[float]) -> float:
            chosen = ((table[..., 0] + table[..., 1:5] @ weights) / table[..., 5]).argmax(axis=1)
            return table[np.arange(len(table)), chosen, 6].mean()

        weights = list(start)
        for _ in range(_SWEEPS):
            for index, grid in enumerate(_GRIDS):
                nearest = grid[np.argsort(abs(grid - weights[index]), kind="stable")].tolist()
                trials = ([*weights[:index], value, *weights[index + 1 :]] for value in nearest)
                weights = max(trials, key=quality)
        return weights[0], weights[1], weights[2], weights[3]


def feature_counts(hypothesis: Hypothesis, width: int | None) -> list[float]:
    """Count how often each of the four features fires in a hypothesis."""
    assert hypothesis.source is not None
    source = as_written(torch.tensor([hypothesis.source.ids]), width)
    ids = torch.tensor([[EOS_ID, EOS_ID, *hypothesis.ids]])
    features = extractive_features(source, ids[:, :-2], ids[:, 1:-1])[0]  # (T, S, 4)
    return (features * (ids[0, 2:, None] == source)[..., None]).amax(dim=1).sum(dim=0).tolist()
