"""The extractive features of ABS+ (Rush et al. 2015), which a search adds to a network's scores.

B sources, S source words, K hypotheses, V ids.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from nhg_core.models.vocabulary import PAD_ID, UNK_ID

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
