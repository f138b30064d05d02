"""Output layers: from decoder features to word probabilities, always in float32 logarithms.

B sources, S source words, K hypotheses, N prefixes, P scored words, F features, E embedding,
W vocabulary.
"""

from math import inf

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, logsigmoid, pad

from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.products import in_float32
from nhg_core.kernels.softmax_loss import picked_log_softmax
from nhg_core.models.vocabulary import END_ID, NO_WORD

# Stands for the log of zero wherever a gradient passes, since that of -inf is NaN.
_NEVER = -1e9


class SoftmaxOutput(nn.Module):
    """A softmax over the whole vocabulary."""

    def __init__(self, feature_size: int, embedding_size: int, vocabulary_size: int) -> None:
        super().__init__()
        # Linear: a tanh here saturates early, and then the rarer choices are learnt very slowly.
        self.readout = nn.Linear(feature_size, embedding_size)
        self.dropout = Dropout()
        self.words = nn.Linear(embedding_size, vocabulary_size)

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        """(B, K, F) features, (B, K, S) attention and (B, S) ids to log-probabilities of all."""
        readout = self.dropout(self.readout(features))
        if shortlist and shortlist < self.words.out_features:
            return self._shortlisted(readout, sources, shortlist)
        return self.words(readout).log_softmax(dim=-1, dtype=torch.float32)

    def score(
        self,
        features: Tensor,
        log_attention: Tensor,
        sources: Tensor,
        after: Tensor,
        words: Tensor,
        smoothing: float,
    ) -> Tensor:
        """The log-probabilities of (P,) words, each after one of N prefixes.

        The prefixes have (N, F) features, and (N, S) attention and source ids.
        """
        readout = self.dropout(self.readout(features))
        picked = picked_log_softmax(readout, self.words, after, words)
        if not smoothing:
            return picked
        return picked.lerp(self._mean_log_prob(readout, after, words, picked), smoothing)

    def _mean_log_prob(
        self, readout: Tensor, after: Tensor, words: Tensor, picked: Tensor
    ) -> Tensor:
        """Over the vocabulary. It differs from a picked word's as the mean logit does."""
        weight, bias = self.words.weight, self.words.bias
        gaps = readout.index_select(0, after) * (weight.mean(dim=0) - weight.index_select(0, words))
        return picked + gaps.sum(dim=1) + bias.mean() - bias.index_select(0, words)

    def _shortlisted(self, readout: Tensor, sources: Tensor, size: int) -> Tensor:
        """A softmax over the `size` most frequent words, and each source's own rarer ones."""
        weight, bias = self.words.weight, self.words.bias
        is_repeat = (sources[:, :, None] == sources[:, None]).tril(-1).any(dim=-1)  # (B, S)
        is_added = (sources >= size) & (sources < len(weight)) & ~is_repeat
        ids = sources.masked_fill(~is_added, END_ID)
        added = readout @ weight[ids].mT + bias[ids].masked_fill(~is_added, -inf)[:, None]
        logits = torch.cat([linear(readout, weight[:size], bias[:size]), added], dim=-1)
        listed = logits.log_softmax(dim=-1, dtype=torch.float32)  # (B, K, size + S)
        log_probs = listed.new_full((*readout.shape[:2], len(weight)), -inf)
        log_probs.scatter_(2, ids[:, None].expand_as(added), listed[..., size:])
        log_probs[..., :size] = listed[..., :size]
        return log_probs


class CopyOutput(SoftmaxOutput):
    """p(w) = g * softmax(w) + (1 - g) * the attention on the places where w stands."""

    def __init__(self, feature_size: int, embedding_size: int, vocabulary_size: int) -> None:
        super().__init__(feature_size, embedding_size, vocabulary_size)
        self.gate = nn.Linear(feature_size, 1)

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        gate = self.gate(features).float()  # (B, K, 1)
        generated = super().distribution(features, log_attention, sources, shortlist)
        log_probs = pad(generated, (0, sources.shape[1]), value=-inf)  # (B, K, W + S)
        log_probs += logsigmoid(gate)
        # Padding acts as the first word again, so all places of one id write the same value.
        ids = torch.where(sources == NO_WORD, sources[:, :1], sources)
        is_same = (ids[:, :, None] == ids[:, None]).float()  # (B, S, S)
        with in_float32():
            copied = (log_attention.exp() @ is_same).log() + logsigmoid(-gate)  # (B, K, S)
        ids = ids[:, None].expand_as(copied)
        return log_probs.scatter_(2, ids, torch.logaddexp(log_probs.gather(2, ids), copied))

    def score(
        self,
        features: Tensor,
        log_attention: Tensor,
        sources: Tensor,
        after: Tensor,
        words: Tensor,
        smoothing: float,
    ) -> Tensor:
        gate = self.gate(features).float()[:, 0].index_select(0, after)  # (P,)
        is_known = words < self.words.out_features
        readout, known = self.dropout(self.readout(features)), words * is_known
        picked = picked_log_softmax(readout, self.words, after, known)
        generated = picked.masked_fill(~is_known, _NEVER)
        is_other = sources[after] != words[:, None]  # (P, S)
        copied = log_attention.index_select(0, after).masked_fill(is_other, _NEVER).logsumexp(dim=1)
        mixed = torch.logaddexp(generated + logsigmoid(gate), copied + logsigmoid(-gate))
        if not smoothing:
            return mixed
        # Of the softmax alone, or smoothing would hold the gate away from copying.
        return mixed.lerp(self._mean_log_prob(readout, after, known, picked), smoothing)
