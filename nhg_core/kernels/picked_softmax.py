"""A log-softmax of which only a few entries are wanted. N rows, V words, P picks of C words."""

from typing import Any

import torch
from torch import Tensor


def picked_log_probs(logits: Tensor, rows: Tensor, words: Tensor) -> Tensor:
    """Compute `logits.log_softmax(-1)[rows[:, None], words]` in float32, for (P, C) `words`.

    Autograd makes up to five (N, V) tensors for that. This makes two.
    """
    return _PickedLogProbs.apply(logits, rows, words)


class _PickedLogProbs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        probs = logits.softmax(dim=1, dtype=torch.float32)  # bfloat16 would round 0.998 to 1
        # The likeliest word's probability cannot underflow, so it gives the normaliser.
        log_normaliser = logits.amax(dim=1).float() - probs.amax(dim=1).log()
        ctx.save_for_backward(probs, rows, words)
        return logits[rows[:, None], words].float() - log_normaliser[rows, None]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        probs, rows, words = ctx.saved_tensors
        scale = gradient.new_zeros(len(probs)).index_add_(0, rows, gradient.sum(dim=1))
        of_logits = probs * -scale[:, None]
        return of_logits.index_put_((rows[:, None], words), gradient, accumulate=True), None, None
