"""Top-k and sampling over long rows, in two stages: among blocks of 64, and then inside a few."""

import torch
from torch import Tensor

_BLOCK = 64


def topk(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Compute `values.topk(count)` of (N, V) values, from the `count` highest blocks alone."""
    blocks = values.shape[1] // _BLOCK
    if blocks < 4 * count:
        return values.topk(min(count, values.shape[1]))
    whole = values[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK))
    best = whole.amax(dim=2).topk(count).indices  # (N, count)
    inside = best[..., None] * _BLOCK + torch.arange(_BLOCK, device=values.device)
    rest = torch.arange(blocks * _BLOCK, values.shape[1], device=values.device)
    indices = torch.cat([inside.flatten(1), rest.expand(len(values), -1)], dim=1)
    top, which = values.gather(1, indices).topk(count)
    return top, indices.gather(1, which)


def sample_categorical(weights: Tensor, rows: Tensor, noise: Tensor) -> Tensor:
    """Draw an index for each of (D,) rows of (N, V) weights: where the running sum passes `noise`.

    `noise` is a share of the row's sum, in [0, 1). A row that is not finite gives index 0.
    """
    width = weights.shape[1]
    whole = width // _BLOCK * _BLOCK
    sums = weights[:, :whole].unflatten(1, (whole // _BLOCK, _BLOCK)).sum(dim=2)
    sums = torch.cat([sums, weights[:, whole:].sum(dim=1, keepdim=True)], dim=1)
    block, share = _invert(sums[rows], noise[:, None])  # (D, 1) each
    indices = block * _BLOCK + torch.arange(_BLOCK, device=weights.device)
    inside = weights[rows[:, None], indices.clamp(max=width - 1)] * (indices < width)
    return indices.gather(1, _invert(inside, share)[0])[:, 0].clamp(max=width - 1)


def _invert(weights: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
    """The entry in which a share of the sum falls, and how far into that entry it falls."""
    # A GPU sums in parallel, so its running sum can rise, or fall, at an entry that has no weight.
    running = weights.cumsum(dim=1).masked_fill_(weights == 0, 0)
    # Rounding must not carry the target to the sum itself, past the last entry with any weight.
    target = share.clamp(0, 1 - 2**-23) * running.amax(dim=1, keepdim=True)
    entry = (running > target).max(dim=1, keepdim=True).indices  # the first, or else 0
    size = weights.gather(1, entry)
    return entry, (target - running.gather(1, entry) + size) / size
