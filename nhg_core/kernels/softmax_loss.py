"""A linear layer, a softmax and the choice of words in one operation.

N rows, E features, V words, P picks.
"""

from collections.abc import Callable
from math import log
from typing import Any

import torch
from torch import Tensor

from nhg_core.kernels.linear import for_products, linear, padded_rows

_BITS = 1 / log(2)  # in a nat
# Well inside the range of floats, since small gradients are divided by a sum.
_LEAST_SUM, _MOST_SUM = 2.0**-40, 2.0**60


def picked_log_softmax(
    inputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
) -> Tensor:
    """Compute `linear(inputs, weight, bias).log_softmax(-1)[rows, words]` in float32.

    `inputs` are (N, E). Autograd makes four (N, V) tensors for that, and this makes one.
    """
    picked, log_normalisers = picked_logits(inputs, weight, bias, rows, words)
    return picked - log_normalisers.index_select(0, rows)


def picked_logits(
    inputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
) -> tuple[Tensor, Tensor]:
    """Compute the two terms of `picked_log_softmax`: (P,) logits, and each row's log-sum-exp."""
    return _PickedLogits.apply(inputs, weight, bias, rows, words)


class _PickedLogits(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
    ) -> tuple[Tensor, Tensor]:
        # In bits, since torch's exp2 is up to three times as fast as its exp.
        weight, bias = for_products(weight), for_products(bias * _BITS)
        padded = padded_rows(inputs.float() * _BITS, weight.dtype)
        logits = linear(padded, weight, bias)  # (N, V)
        picked = logits[rows, words].float()
        odds, sums, shifts = _exponentiated(logits, lambda: linear(padded, weight, bias))
        sums, shifts = sums[: len(inputs)], shifts[: len(inputs)]
        ctx.save_for_backward(inputs, weight, odds, sums, rows, words)
        return picked / _BITS, (sums.log2() + shifts) / _BITS

    @staticmethod
    def backward(ctx: Any, of_picked: Tensor, of_normalisers: Tensor) -> tuple[Tensor | None, ...]:
        # The logits' gradient is `of_picked` at the picks, plus the odds times `scale`. Both terms
        # are applied to the small factors of each product, so the odds are only ever read.
        inputs, weight, odds, sums, rows, words = ctx.saved_tensors
        scale, picks = (of_normalisers / sums)[:, None], of_picked[:, None]  # (N, 1) and (P, 1)
        of_inputs = linear(odds, weight.T)[: len(inputs)] * scale
        of_inputs.index_add_(0, rows, picks * weight.index_select(0, words))
        of_weight = linear(odds.T, padded_rows(inputs * scale, odds.dtype).T).float()
        of_weight.index_add_(0, words, picks * inputs.index_select(0, rows))
        of_bias = (padded_rows(scale, odds.dtype).T @ odds)[0].float()
        return of_inputs, of_weight, of_bias.index_add_(0, words, of_picked), None, None


def _exponentiated(logits: Tensor, again: Callable[[], Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Turn (N, V) logits into 2 ** (logits - shift) in place, with each row's sum and shift."""
    # The usual shift by the maximum takes two passes, and a CPU can see whether it was needed.
    if logits.is_cpu:
        sums = logits.exp2_().sum(dim=1).float()
        if ((sums > _LEAST_SUM) & (sums < _MOST_SUM)).all():
            return logits, sums, torch.zeros_like(sums)
        logits = again()
    shifts = logits.amax(dim=1)
    return logits.sub_(shifts[:, None]).exp2_(), logits.sum(dim=1).float(), shifts
