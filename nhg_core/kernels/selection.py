"""Selection from long rows: the highest entries, those above a floor, and a draw.

Top-k and sampling go in two stages: among blocks of 64, and then inside a few. On a CPU, torch
compares and finds a maximum's index one entry at a time, so NumPy's vector code does those.
"""

from math import inf

import numpy as np
import torch
from torch import Tensor

_BLOCK = 64


def highest(values: Tensor) -> tuple[Tensor, Tensor]:
    """Compute `values.max(dim=-1, keepdim=True)`: the entries, and their indices."""
    if not values.is_cpu:
        return values.max(dim=-1, keepdim=True)
    indices = torch.from_numpy(values.numpy().argmax(axis=-1, keepdims=True))
    return values.gather(-1, indices), indices


def keep_above(values: Tensor, floors: Tensor, among: Tensor | None = None) -> None:
    """Set to -inf the (B, K, V) values that are below their (B, K, 1) floors, or not (V,) `among`.

    A row whose floor is -inf or NaN stays whole, and on a CPU it is never read.
    """
    if not values.is_cpu:
        is_out = values < floors
        values.masked_fill_(is_out if among is None else is_out | (floors > -inf) & ~among, -inf)
        return
    rows, limits = values.numpy(), floors.numpy()[..., 0]
    is_among = None if among is None else among.numpy()
    for index in zip(*(limits > -inf).nonzero(), strict=True):
        row = rows[index]
        kept = np.flatnonzero(row >= limits[index])
        kept = kept if is_among is None else kept[is_among[kept]]
        entries = row[kept]
        row.fill(-inf)
        row[kept] = entries


def topk(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Compute `values.topk(count)` of (N, V) values; on a CPU, from the `count` highest blocks."""
    rows, width = values.shape
    blocks = width // _BLOCK
    if blocks < 4 * count or not values.is_cpu:
        return values.topk(min(count, width))
    whole = values[:, : blocks * _BLOCK].view(rows, blocks, _BLOCK)
    best = whole.amax(dim=2).topk(count).indices.numpy()  # (N, count)
    inside = (best[..., None] * _BLOCK + np.arange(_BLOCK)).reshape(rows, -1)
    rest = np.arange(blocks * _BLOCK, width)[None].repeat(rows, axis=0)
    indices = torch.from_numpy(np.concatenate([inside, rest], axis=1))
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
