"""Output layers: from decoder features to word probabilities, always in float32 logarithms.

B sources, S source words, K hypotheses, N prefixes, P scored words, F features, E embedding,
W vocabulary, L listed words.
"""

from abc import ABC, abstractmethod
from math import inf
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import Linear
from nhg_core.kernels.softmax_loss import picked_logits
from nhg_core.models.vocabulary import EOS_ID


class Targets(NamedTuple):
    """The words that an output layer is to score, each after one of N prefixes."""

    features: Tensor  # (N, F)
    log_attention: Tensor  # (N, S)
    sources: Tensor  # (N, S)
    prefixes: Tensor  # (P,) the index of the prefix that each word follows
    words: Tensor  # (P,)
    is_mle: bool  # some layers score MLE's targets otherwise than search would


class Output(nn.Module, ABC):
    """Base for an output layer, which turns decoder features into log-probabilities of words."""

    @abstractmethod
    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        """Compute all ids' log-probabilities from (B, K, F) features and (B, K, S) attention."""

    @abstractmethod
    def score(self, targets: Targets, smoothing: float) -> Tensor:
        """Compute the (P,) log-probabilities of the targets."""


class Softmax:
    """One softmax for each prefix, and the log-probabilities of the (P,) `words` under it."""

    def __init__(
        self, readout: Tensor, weight: Tensor, bias: Tensor, prefixes: Tensor, words: Tensor
    ) -> None:
        self._readout, self._weight, self._bias = readout, weight, bias
        self._prefixes = prefixes
        logits, log_normalisers = picked_logits(readout, weight, bias, prefixes, words)
        self.log_normaliser = log_normalisers.index_select(0, prefixes)  # (P,) log-sum-exp
        self.picked = logits - self.log_normaliser

    def mean_log_prob(self) -> Tensor:
        """Return the (P,) mean over the vocabulary: the mean logit, less the normaliser."""
        # Not `mean`, whose gradient is one more tensor of the weight's size.
        sums = (self._readout * self._weight.sum(dim=0)).sum(dim=1) + self._bias.sum()
        return sums.index_select(0, self._prefixes) / len(self._bias) - self.log_normaliser


class SoftmaxOutput(Output):
    """A softmax over the whole vocabulary. With a `batch_vocabulary`, MLE trains only so many."""

    def __init__(
        self,
        feature_size: int,
        embedding_size: int,
        vocabulary_size: int,
        batch_vocabulary: int | None = None,
    ) -> None:
        super().__init__()
        # Linear: a tanh here saturates early, and then the rarer choices are learnt very slowly.
        self.readout = Linear(feature_size, embedding_size)
        self.dropout = Dropout()
        self.words = Linear(embedding_size, vocabulary_size)
        self._batch_vocabulary = batch_vocabulary

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        return self._generated(self.dropout(self.readout(features)), sources, shortlist)

    def score(self, targets: Targets, smoothing: float) -> Tensor:
        weight: Tensor = self.words.weight
        bias: Tensor = self.words.bias
        words = targets.words * (targets.words < len(weight))  # a copied word's result is ignored
        if targets.is_mle and self._batch_vocabulary:
            listed = batch_vocabulary(targets.sources, words, self._batch_vocabulary, len(weight))
            weight, bias = weight.index_select(0, listed), bias.index_select(0, listed)
            words = torch.searchsorted(listed, words)
        readout = self.dropout(self.readout(targets.features))
        softmax = Softmax(readout, weight, bias, targets.prefixes, words)
        log_probs = self._mixed(targets, softmax)
        # Of the softmax alone, or smoothing would hold a gate away from copying.
        return log_probs.lerp(softmax.mean_log_prob(), smoothing) if smoothing else log_probs

    def _mixed(self, targets: Targets, softmax: Softmax) -> Tensor:
        return softmax.picked

    def _generated(self, readout: Tensor, sources: Tensor, shortlist: int | None) -> Tensor:
        if shortlist and shortlist < self.words.out_features:
            return self._shortlisted(readout, sources, shortlist)
        return self.words(readout).log_softmax(dim=-1, dtype=torch.float32)

    def _shortlisted(self, readout: Tensor, sources: Tensor, size: int) -> Tensor:
        """A softmax over the `size` most frequent words, and each source's own rarer ones."""
        weight, bias = self.words.weight, self.words.bias
        is_repeat = (sources[:, :, None] == sources[:, None]).tril(-1).any(dim=-1)  # (B, S)
        is_added = (sources >= size) & (sources < len(weight)) & ~is_repeat
        ids = sources.masked_fill(~is_added, EOS_ID)
        added = readout @ weight[ids].mT + bias[ids].masked_fill(~is_added, -inf)[:, None]
        logits = torch.cat([linear(readout, weight[:size], bias[:size]), added], dim=-1)
        listed = logits.log_softmax(dim=-1, dtype=torch.float32)  # (B, K, size + S)
        log_probs = listed.new_full((*readout.shape[:2], len(weight)), -inf)
        log_probs.scatter_(2, ids[:, None].expand_as(added), listed[..., size:])
        log_probs[..., :size] = listed[..., :size]
        return log_probs


def batch_vocabulary(sources: Tensor, words: Tensor, size: int, whole: int) -> Tensor:
    """List a batch's ids, topped up with frequent ones to `size`: the large-vocabulary trick."""
    is_listed = torch.zeros(whole, dtype=torch.bool, device=words.device)
    is_listed[sources.clamp(min=EOS_ID) * (sources < whole)] = is_listed[words] = True
    is_listed |= (~is_listed).cumsum(dim=0) <= size - is_listed.sum()  # ids go by frequency
    return is_listed.nonzero()[:, 0]
