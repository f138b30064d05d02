"""A trie of the distinct prefixes of a batch of headlines, which is all that teacher forcing reads.

A decoder that walks this tree spends nothing on padding, and reads a prefix that several
candidates share once. B sources, K headlines a source, T words, N prefixes, P words in all.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import EOS_ID, PAD_ID

Indices = NDArray[np.int64]


class PaddedLayout(NamedTuple):
    """The map between a packed list of prefixes and a padded row for each source.

    Attention needs the padded form, and the other layers run on the packed one.
    """

    slots: Tensor
    shape: tuple[int, int]

    def to_padded(self, packed: Tensor) -> Tensor:
        """Turn (N, ...) into (sources, width, ...), with zeros in the unused slots."""
        empty = packed.new_zeros(self.shape[0] * self.shape[1], *packed.shape[1:])
        return empty.index_copy_(0, self.slots, packed).unflatten(0, self.shape)

    def to_packed(self, laid_out: Tensor) -> Tensor:
        """Turn (sources, width, ...) into (N, ...)."""
        return laid_out.flatten(0, 1).index_select(0, self.slots)


class TrieLevel(NamedTuple):
    """The prefixes of one length. The parents of the first level are the sources themselves."""

    parents: Tensor  # each one's index in the level before
    kept: Tensor | None  # the rows of the layout before that remain, unless all do
    layout: PaddedLayout


class PrefixTrie(NamedTuple):
    """A batch's distinct prefixes, level by level. Indices are into the flat (B, K, T) ids."""

    levels: list[TrieLevel]
    layout: PaddedLayout  # of all levels together
    sources: Tensor  # (N,)
    previous: Tensor  # (N,) each prefix's last word; EOS_ID for the empty one
    indices: Tensor  # (N,) of one word that follows it
    word_prefixes: Tensor  # (P,) the prefix that each word of the headlines follows
    word_indices: Tensor  # (P,)

    @property
    def sizes(self) -> list[int]:
        """The number of prefixes in each level."""
        return [len(level.parents) for level in self.levels]


def build_prefix_trie(headlines: Tensor, device: torch.device) -> PrefixTrie:
    """Build the trie of (B, K, T) ids. This runs on the host, so ids there make no GPU wait."""
    count, width, length = headlines.shape
    words = headlines.flatten(0, 1).cpu().numpy()
    owners = np.arange(count).repeat(width)
    order = np.lexsort([*words.T[::-1], owners])  # headlines with one prefix become neighbours
    depth = int((words != PAD_ID).any(axis=0).sum())

    # Tables of (levels, B * K), for the prefix that each word follows.
    words = words[order, :depth].T
    is_word, is_new = words != PAD_ID, _starts_prefix(words, width)
    numbers = is_new.cumsum(axis=1) - 1  # in its level
    parents = np.vstack([owners, numbers[:-1]])
    previous = np.vstack([np.full_like(owners, EOS_ID), words[:-1]])
    indices = order * length + np.arange(depth)[:, None]
    ranks = is_new.reshape(depth, count, width).cumsum(axis=2)  # among its source's, from 1

    # Tables of (levels, B), for the layouts.
    counts = ranks[:, :, -1]
    is_open, widths, whole_width = counts > 0, counts.max(axis=1), int(counts.sum(axis=0).max())
    rows = is_open.cumsum(axis=1) - 1
    level_starts = rows * widths[:, None]
    whole_starts = np.arange(count) * whole_width + counts.cumsum(axis=0) - counts
    level_slots, whole_slots = (
        (starts[:, :, None] + ranks - 1).reshape(words.shape)
        for starts in (level_starts, whole_starts)
    )

    sizes = counts.sum(axis=1)
    all_parents, all_slots, all_kept, slots, *lists = _uploaded(
        device,
        parents[is_new],
        level_slots[is_new],
        np.vstack([np.arange(count), rows[:-1]])[is_open],
        whole_slots[is_new],
        owners[is_new.nonzero()[1]],
        previous[is_new],
        indices[is_new],
        (numbers + (sizes.cumsum() - sizes)[:, None])[is_word],
        indices[is_word],
    )
    heights = is_open.sum(axis=1).tolist()
    layouts = map(
        PaddedLayout, all_slots.split(sizes.tolist()), zip(heights, widths.tolist(), strict=True)
    )
    kept = (
        part if len(part) < before else None
        for part, before in zip(all_kept.split(heights), [count, *heights], strict=False)
    )
    levels = list(map(TrieLevel, all_parents.split(sizes.tolist()), kept, layouts))
    return PrefixTrie(levels, PaddedLayout(slots, (count, whole_width)), *lists)


def _starts_prefix(words: Indices, width: int) -> NDArray[np.bool_]:
    """Mark the first word after each distinct prefix, in (T, B * K) ids of sorted headlines."""
    beside = np.roll(words, 1, axis=1)
    is_first = np.arange(words.shape[1]) % width == 0  # of its source
    has_parted = np.logical_or.accumulate(np.vstack([is_first, words[:-1] != beside[:-1]]))
    return (words != PAD_ID) & (has_parted | (beside == PAD_ID))


def _uploaded(device: torch.device, *arrays: Indices) -> tuple[Tensor, ...]:
    """Send arrays to a device in one copy."""
    joined = to_device(torch.from_numpy(np.concatenate(arrays)), device)
    return joined.split([len(array) for array in arrays])
