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
    count, width, longest = headlines.shape
    words = headlines.flatten(0, 1).cpu().numpy()
    previous = np.pad(words[:, :-1], ((0, 0), (1, 0)), constant_values=EOS_ID)
    prefix = np.arange(count).repeat(width)  # each headline's, as an index into the latest level
    open_sources = np.arange(count)
    levels, indices, word_prefixes, word_indices = [], [], [], []
    packed, ids = 0, previous.max() + 1

    def as_tensor(array: Indices) -> Tensor:
        return to_device(torch.from_numpy(array), device)

    for length in range(longest):
        rows = np.flatnonzero(words[:, length] != PAD_ID)
        if not len(rows):
            break
        keys = prefix[rows] * ids + previous[rows, length]
        keys, first, which = np.unique(keys, return_index=True, return_inverse=True)
        sources, layout_rows = np.unique(rows[first] // width, return_inverse=True)
        has_ended = len(sources) < len(open_sources)
        kept = as_tensor(np.searchsorted(open_sources, sources)) if has_ended else None
        levels.append(
            TrieLevel(as_tensor(keys // ids), kept, _layout(layout_rows, len(sources), device))
        )
        indices.append(rows[first] * longest + length)
        word_prefixes.append(packed + which)
        word_indices.append(rows * longest + length)
        prefix[rows], open_sources, packed = which, sources, packed + len(keys)

    flat_indices = np.concatenate(indices)
    owners = flat_indices // (width * longest)
    lists = (
        owners,
        previous.flatten()[flat_indices],
        flat_indices,
        *map(np.concatenate, (word_prefixes, word_indices)),
    )
    return PrefixTrie(levels, _layout(owners, count, device), *map(as_tensor, lists))


def _layout(rows: Indices, height: int, device: torch.device) -> PaddedLayout:
    counts = np.bincount(rows, minlength=height)
    columns = np.empty_like(rows)
    starts = (counts.cumsum() - counts).repeat(counts)
    columns[rows.argsort(kind="stable")] = np.arange(len(rows)) - starts
    width = int(counts.max())
    return PaddedLayout(
        to_device(torch.from_numpy(rows * width + columns), device), (height, width)
    )
