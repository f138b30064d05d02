"""A linear layer, a softmax and the choice of words in one operation.

N rows, E features, V words, P picks.
"""

from typing import Any

import torch
from torch import Tensor

from nhg_core.kernels.linear import for_products, linear


def picked_log_softmax(
    inputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
) -> Tensor:
    """Compute `linear(inputs, weight, bias).log_softmax(-1)[rows, words]` in float32.

    `inputs` are (N, E). Autograd makes four (N, V) tensors for that, and this makes one.
    """
    return _PickedLogSoftmax.apply(inputs, weight, bias, rows, words)


class _PickedLogSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, words: Tensor
    ) -> Tensor:
        inputs, weight, bias = map(for_products, (inputs, weight, bias))
        logits = linear(inputs, weight, bias)  # (N, V)
        picked, highest = logits[rows, words].float(), logits.amax(dim=1).float()
        probs = torch.softmax(logits, 1, out=logits)
        # The likeliest word's probability cannot underflow, so it gives the normaliser.
        log_normaliser = highest - probs.amax(dim=1).float().log()
        ctx.save_for_backward(inputs, weight, probs, rows, words)
        return picked - log_normaliser[rows]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        # The logits' gradient is `gradient` at the picks, plus probs times `scale`. Both terms
        # are applied to the small factors of each product, so probs is only ever read.
        inputs, weight, probs, rows, words = ctx.saved_tensors
        scale = -gradient.new_zeros(len(inputs)).index_add_(0, rows, gradient)[:, None]  # (N, 1)
        picks = gradient[:, None]  # (P, 1)
        of_inputs = (linear(probs, weight.T) * scale).index_add_(0, rows, picks * weight[words])
        of_weight = linear(probs.T, (inputs * scale).to(probs.dtype).T).float()
        of_weight.index_add_(0, words, picks * inputs[rows])
        of_bias = (scale.T.to(probs.dtype) @ probs)[0].float().index_add_(0, words, gradient)
        return of_inputs, of_weight, of_bias, None, None
