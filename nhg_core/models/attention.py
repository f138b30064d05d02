"""Attention over a source's words.

B sources, S source words, K hypotheses, H hidden, M memory size.
Attention stays in float32 under autocast. Its products are small, and come in so many shapes that
oneDNN would never stop compiling kernels for them.
"""

from math import inf
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nhg_core.kernels.linear import in_float32
from nhg_core.models.interface import Encoding
from nhg_core.models.vocabulary import PAD_ID


class EncoderMemory(NamedTuple):
    """The encoder's output as a decoder attends to it: the first tensors of an encoding."""

    ids: Tensor  # (B, S)
    states: Tensor  # (B, S, M)
    keys: Tensor  # (B, S, H)
    summary: Tensor  # (B, M)

    @classmethod
    def of(cls, encoding: Encoding) -> "EncoderMemory":
        """Take the memory from the start of an encoding."""
        return cls(*encoding[: len(cls._fields)])


@in_float32()
def attend(scores: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
    """Turn (B, K, S) scores into the (B, K, M) context and the log of the weights."""
    log_weights = without_padding(scores, memory).log_softmax(dim=-1)
    return log_weights.exp() @ memory.states, log_weights


def without_padding(scores: Tensor, memory: EncoderMemory) -> Tensor:
    """Set (B, K, S) scores to -inf at the source's padding."""
    return scores.masked_fill((memory.ids == PAD_ID)[:, None], -inf)


@in_float32()
def mean_state(matches: Tensor, memory: EncoderMemory) -> Tensor:
    """Average the encoder's states where (B, K, S) `matches` holds. With no match, give zeros."""
    return (matches / matches.sum(dim=-1, keepdim=True).clamp(min=1)) @ memory.states


class Attention(nn.Module):
    """Base for an attention layer, which maps a (B, K, H) query to what `attend` returns."""

    key: nn.Module  # projects the encoder's keys


class DotAttention(Attention):
    """Bilinear attention: the product of the query with each projected key."""

    def __init__(self, size: int, memory_size: int) -> None:
        super().__init__()
        self.key = nn.Linear(memory_size, size, bias=False)

    @in_float32()
    def forward(self, query: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
        return attend(query.float() @ memory.keys.mT, memory)


class ScaledAttention(DotAttention):
    """Dot attention divided by the square root of H, for keys made of bare embeddings.

    The keys' matrix could absorb the divisor. But without it Adam soon drives all weight onto one
    word, and no gradient is left to move it.
    """

    def forward(self, query: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
        return super().forward(query.float() / query.shape[-1] ** 0.5, memory)


class AdditiveAttention(DotAttention):
    """The additive attention of Bahdanau et al.: v . tanh(W query + key)."""

    def __init__(self, size: int, memory_size: int) -> None:
        super().__init__(size, memory_size)
        self.query, self.energy = nn.Linear(size, size), nn.Linear(size, 1, bias=False)

    @in_float32()
    def forward(self, query: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
        doubled = torch.add(
            2 * self.query(query.float())[:, :, None], memory.keys[:, None], alpha=2
        )
        return attend(energies(doubled, self.energy), memory)


class NoAttention(Attention):
    """A stand-in for attention: the context is the encoder's summary, and the weights are even."""

    def __init__(self, size: int, memory_size: int) -> None:
        super().__init__()
        self.key = nn.Identity()

    def forward(self, query: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
        even = memory.states.new_zeros(*query.shape[:2], memory.ids.shape[1])
        context = memory.summary.float()[:, None].expand(-1, query.shape[1], -1)
        return context, without_padding(even, memory).log_softmax(dim=-1)


@in_float32()
def energies(doubled: Tensor, energy: nn.Module) -> Tensor:
    """Compute v . tanh(query + key) from twice that sum, less a constant that softmax ignores.

    tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is up to three times as fast as its tanh.
    """
    return 2 * energy(doubled.sigmoid_())[..., 0]
