"""Output layers that can also write a word of the source (section 2.3.1).

B sources, S source words, K hypotheses, P scored words, W vocabulary.
"""

from math import inf

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from nhg_core.kernels.linear import Float32Linear, in_float32
from nhg_core.models.outputs import Softmax, SoftmaxOutput, Targets
from nhg_core.models.vocabulary import EOS_ID, PAD_ID

# Stands for the log of zero wherever a gradient passes, since that of -inf is NaN.
NEVER = -1e9


def mixed_distribution(
    generated: Tensor, gate: Tensor, log_attention: Tensor, sources: Tensor
) -> Tensor:
    """Mix g * generated + (1 - g) * the attention on a word, given (B, K, 1) logits of g."""
    unseen = generated.new_full((*generated.shape[:-1], sources.shape[1]), -inf)
    log_probs = torch.cat([generated, unseen], dim=-1)  # (B, K, W + S); `pad` would fill it first
    log_probs += logsigmoid(gate)
    # Padding acts as the first word again, so all positions of one id write the same value.
    ids = torch.where(sources == PAD_ID, sources[:, :1], sources)
    is_same = (ids[:, :, None] == ids[:, None]).float()  # (B, S, S)
    with in_float32():
        copied = (log_attention.exp() @ is_same).log() + logsigmoid(-gate)  # (B, K, S)
    ids = ids[:, None].expand_as(copied)
    return log_probs.scatter_(2, ids, torch.logaddexp(log_probs.gather(2, ids), copied))


def mixed_score(generated: Tensor, gate: Tensor, targets: Targets) -> Tensor:
    """Compute `mixed_distribution`'s log-probabilities for just the (P,) targets."""
    is_other = targets.sources[targets.prefixes] != targets.words[:, None]  # (P, S)
    weights = targets.log_attention.index_select(0, targets.prefixes)
    copied = weights.masked_fill(is_other, NEVER).logsumexp(dim=1)
    return torch.logaddexp(generated + logsigmoid(gate), copied + logsigmoid(-gate))


class CopyOutput(SoftmaxOutput):
    """A pointer-generator: a gate mixes the softmax with attention, and is latent in training."""

    def __init__(
        self,
        feature_size: int,
        embedding_size: int,
        vocabulary_size: int,
        batch_vocabulary: int | None = None,
    ) -> None:
        super().__init__(feature_size, embedding_size, vocabulary_size, batch_vocabulary)
        self.gate = self._gate(feature_size, embedding_size)

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        generated = super().distribution(features, log_attention, sources, shortlist)
        return mixed_distribution(generated, self.gate(features).float(), log_attention, sources)

    def _gate(self, feature_size: int, embedding_size: int) -> nn.Module:
        return Float32Linear(feature_size, 1)

    def _gates(self, targets: Targets) -> Tensor:
        return self.gate(targets.features).float()[:, 0].index_select(0, targets.prefixes)  # (P,)

    def _mixed(self, targets: Targets, softmax: Softmax) -> Tensor:
        generated = softmax.picked.masked_fill(targets.words >= self.words.out_features, NEVER)
        return mixed_score(generated, self._gates(targets), targets)


class SwitchOutput(CopyOutput):
    """The switching generator-pointer of Nallapati et al. (2016).

    MLE supervises the switch: it points only at an unknown word, and at its first position.
    """

    def _mixed(self, targets: Targets, softmax: Softmax) -> Tensor:
        if not targets.is_mle:
            return super()._mixed(targets, softmax)
        gate, positions = self._gates(targets), targets.words - self.words.out_features
        pointed = targets.log_attention[targets.prefixes, positions.clamp(min=0)] + logsigmoid(
            -gate
        )
        return torch.where(positions < 0, softmax.picked + logsigmoid(gate), pointed)


class PointerSoftmax(SwitchOutput):
    """The pointer softmax of Gulcehre et al. (2016), whose switch is a perceptron."""

    def _gate(self, feature_size: int, embedding_size: int) -> nn.Module:
        hidden = nn.Linear(feature_size, embedding_size)
        return nn.Sequential(hidden, nn.Tanh(), nn.Linear(embedding_size, 1))


class SharedSoftmax(SoftmaxOutput):
    """COPYNET's one softmax over words and source positions. It gets raw copy scores as attention.

    That is a mixture too: the odds of generating are the ratio of the two parts' normalisers.
    """

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        readout = self.dropout(self.readout(features))
        generated = self._generated(readout, sources, shortlist)
        end = (readout * self.words.weight[EOS_ID]).sum(dim=-1) + self.words.bias[EOS_ID]
        gate = end - generated[..., EOS_ID] - log_attention.logsumexp(dim=-1)  # (B, K)
        return mixed_distribution(
            generated, gate[..., None], log_attention.log_softmax(-1), sources
        )

    def _mixed(self, targets: Targets, softmax: Softmax) -> Tensor:
        scores = targets.log_attention
        gate = softmax.log_normaliser - scores.logsumexp(dim=1).index_select(0, targets.prefixes)
        generated = softmax.picked.masked_fill(targets.words >= self.words.out_features, NEVER)
        return mixed_score(
            generated, gate, targets._replace(log_attention=scores.log_softmax(dim=1))
        )
