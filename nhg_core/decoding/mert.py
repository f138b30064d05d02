"""The extractive features of ABS+ (Rush et al. 2015), which a search adds to a network's scores.

B sources, S source words, K hypotheses, V ids.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from nhg_core.decoding.constraints import Hypothesis
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID

Weights = tuple[float, float, float, float]  # unigram, bigram, trigram, reordering


def extractive_features(sources: Tensor, before: Tensor, last: Tensor) -> Tensor:
    """(B, K, S, 4) zeros and ones for the word at each place, after two (B, K) ids.

    They say that it stands in the source, that it ends a bigram or a trigram that does, and that
    it stands there before the last word. A word has the same features at all its places.
    """
    is_word = (sources != PAD_ID)[:, None]
    is_last, is_before = ((ids[..., None] == sources[:, None]) & is_word for ids in (last, before))
    bigram = pad(is_last, (1, 0))[..., :-1]
    trigram = bigram & pad(is_before, (2, 0))[..., :-2]
    goes_back = is_last.sum(dim=-1, keepdim=True) > is_last.cumsum(dim=-1)
    at_place = torch.stack([is_word.expand_as(bigram), bigram, trigram, goes_back], dim=-1)
    is_same = (sources[:, :, None] == sources[:, None]) & is_word  # (B, S, S)
    return (is_same[:, None].float() @ at_place.float()).clamp(max=1)


def as_written(sources: Tensor, width: int | None) -> Tensor:
    """A network with `width` ids that cannot copy writes <unk> for the source's unseen words."""
    return sources if width is None else sources.masked_fill(sources >= width, UNK_ID)


def add_extractive_scores(
    log_probs: Tensor, sources: Tensor, before: Tensor, last: Tensor, weights: Weights
) -> None:
    """Add the weighted features to (B, K, V) `log_probs`."""
    sources = as_written(sources, log_probs.shape[2])
    gains = extractive_features(sources, before, last).float() @ log_probs.new_tensor(
        weights
    )  # (B, K, S)
    # Padding acts as the first word again, so all places of one id write the same value.
    is_padding = sources == PAD_ID
    gains = torch.where(is_padding[:, None], gains[..., :1], gains)
    ids = torch.where(is_padding, sources[:, :1], sources)[:, None].expand_as(gains)
    log_probs.scatter_(2, ids, log_probs.gather(2, ids) + gains)


# MERGED decoding/minimum_error:
# Minimum error rate training (Och 2003) of the extractive weights, over pooled drafts.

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
