"""The distinct beginnings of a batch of headlines, which is all that teacher forcing must read.

A decoder that walks this tree spends nothing on padding, and reads a beginning that several
candidates share once. B sources, K headlines a source, T words, N prefixes, P words in all.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import EOS_ID, PAD_ID

Indexes = NDArray[np.int64]


class Grid(NamedTuple):
    """Lays a list of prefixes out with a row for each source, as attention needs them."""

    slots: Tensor
    shape: tuple[int, int]

    def spread(self, listed: Tensor) -> Tensor:
        empty = listed.new_zeros(self.shape[0] * self.shape[1], *listed.shape[1:])
        return empty.index_copy_(0, self.slots, listed).unflatten(0, self.shape)

    def collect(self, laid_out: Tensor) -> Tensor:
        return laid_out.flatten(0, 1).index_select(0, self.slots)


class Level(NamedTuple):
    """The prefixes of one length. Before the first level stand the sources themselves."""

    parents: Tensor  # each one's place in the level before
    kept: Tensor | None  # the rows of the grid before that remain, unless all do
    grid: Grid


class PrefixTrie(NamedTuple):
    """Prefixes are listed level by level. Places count through the flat (B, K, T) headlines."""

    levels: list[Level]
    grid: Grid  # of all levels together
    sources: Tensor  # (N,)
    previous: Tensor  # (N,) each prefix's last word; EOS_ID for the empty one
    places: Tensor  # (N,) of one word that follows it
    word_prefixes: Tensor  # (P,) the prefix that each word of the headlines follows
    word_places: Tensor  # (P,)

    @property
    def sizes(self) -> list[int]:
        return [len(level.parents) for level in self.levels]


def build_prefix_trie(headlines: Tensor, device: torch.device) -> PrefixTrie:
    """The tree is built on the host, so headlines that are there make no GPU wait."""
    count, width, longest = headlines.shape
    words = headlines.flatten(0, 1).cpu().numpy()
    previous = np.pad(words[:, :-1], ((0, 0), (1, 0)), constant_values=EOS_ID)
    prefix = np.arange(count).repeat(width)  # each headline's, as a place in the latest level
    open_sources = np.arange(count)
    levels, places, word_prefixes, word_places = [], [], [], []
    listed, ids = 0, previous.max() + 1

    def moved(indexes: Indexes) -> Tensor:
        return to_device(torch.from_numpy(indexes), device)

    for length in range(longest):
        rows = np.flatnonzero(words[:, length] != PAD_ID)
        if not len(rows):
            break
        keys = prefix[rows] * ids + previous[rows, length]
        keys, first, which = np.unique(keys, return_index=True, return_inverse=True)
        sources, grid_rows = np.unique(rows[first] // width, return_inverse=True)
        has_ended = len(sources) < len(open_sources)
        kept = moved(np.searchsorted(open_sources, sources)) if has_ended else None
        levels.append(Level(moved(keys // ids), kept, _grid(grid_rows, len(sources), device)))
        places.append(rows[first] * longest + length)
        word_prefixes.append(listed + which)
        word_places.append(rows * longest + length)
        prefix[rows], open_sources, listed = which, sources, listed + len(keys)

    at = np.concatenate(places)
    owners = at // (width * longest)
    lists = (owners, previous.flatten()[at], at, *map(np.concatenate, (word_prefixes, word_places)))
    return PrefixTrie(levels, _grid(owners, count, device), *map(moved, lists))


def _grid(rows: Indexes, height: int, device: torch.device) -> Grid:
    counts = np.bincount(rows, minlength=height)
    columns = np.empty_like(rows)
    starts = (counts.cumsum() - counts).repeat(counts)
    columns[rows.argsort(kind="stable")] = np.arange(len(rows)) - starts
    width = int(counts.max())
    return Grid(to_device(torch.from_numpy(rows * width + columns), device), (height, width))
