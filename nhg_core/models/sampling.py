"""Sampling headlines from a network (Algorithm 1), and aligning their words with the source.

B sources, S source ids, K samples, U distinct open prefixes of a source, T words, V ids.
"""

from collections.abc import Sequence
from math import log

import torch
from torch import Tensor

from nhg_core.kernels.selection import sample_categorical
from nhg_core.models.interface import HeadlineModel, reorder_beam, select_batch, to_device
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, PAD_ID, UNK_ID, Source


def align(
    words: Tensor, attention: Tensor | None, sources: Tensor, replace_unknown: bool
) -> Tensor:
    """Return the (B, K) source positions of (B, K) words; NO_POSITION where the source lacks one.

    Among the positions that hold a word, the most attended wins: that turns `##` back into the
    right number. With `replace_unknown`, <unk> stands for the most attended word of all.
    Without (B, K, S) `attention`, the first position wins and <unk> is not replaced.
    """
    matches = words[..., None] == sources[:, None]  # (B, K, S)
    if attention is None:
        attention = torch.zeros_like(matches, dtype=torch.float32)
    elif replace_unknown:
        matches |= (words == UNK_ID)[..., None] & (sources != PAD_ID)[:, None]
    positions = attention.masked_fill(~matches, -1.0).argmax(dim=-1)
    return positions.masked_fill(~matches.any(dim=-1), NO_POSITION)


@torch.no_grad()
def sample(
    network: HeadlineModel,
    sources: Tensor,
    noise: Tensor,
    max_lengths: Tensor,
    temperature: float = 1.0,
    replace_unknown: bool = True,
    examples: Sequence[Source] = (),
) -> tuple[Tensor, Tensor]:
    """Sample (B, K, T) ids, padded with PAD_ID, and give their source positions or NO_POSITION.

    `noise` is (B, K, T), uniform in [0, 1), and decides every draw, so the samples don't depend
    on how a batch is split. A sample that reaches its source's (B,) `max_lengths` is cut there,
    with no end mark. The network steps once for all samples that agree so far, and not at all
    for those that have ended.
    """
    encoding = network.encode(sources, examples)
    state = network.init_state(encoding, 1)
    ids = torch.full_like(noise, PAD_ID, dtype=torch.long)
    positions = torch.full_like(ids, NO_POSITION)
    rows = torch.arange(len(sources), device=sources.device)  # (B,) indices into `ids`
    previous = torch.full_like(sources[:, :1], EOS_ID)  # (B, U)
    prefix = torch.zeros_like(ids[..., 0])  # (B, K) each sample's index among the U
    is_open = torch.ones_like(prefix, dtype=torch.bool)

    for length in range(noise.shape[2]):
        step = network.step(encoding, state, previous)
        words = _draw(step.log_probs, prefix, noise[rows, :, length], temperature)  # (B, K)
        attention = None if step.attention is None else reorder_beam((step.attention,), prefix)[0]
        aligned = align(words, attention, sources, replace_unknown)
        ids[rows, :, length] = words.masked_fill(~is_open, PAD_ID)
        positions[rows, :, length] = aligned.masked_fill(~is_open, NO_POSITION)
        is_open = is_open & (words != EOS_ID) & (length + 1 < max_lengths[rows])[:, None]

        size = step.log_probs.shape[2]
        keys, prefix, counts = _distinct(prefix * size + words, is_open)
        widths = counts.tolist()  # a step's only wait for a GPU
        if not any(widths):
            break
        keys = keys[:, : max(widths)]
        is_unused = torch.arange(keys.shape[1], device=keys.device) >= counts[:, None]
        state = reorder_beam(step.state, keys // size)
        previous = (keys % size).masked_fill(is_unused, PAD_ID)
        if not all(widths):
            kept = to_device(torch.tensor(widths).nonzero()[:, 0], counts.device)
            encoding, state = select_batch(encoding, kept), select_batch(state, kept)
            sources, rows, previous, prefix, is_open = select_batch(
                (sources, rows, previous, prefix, is_open), kept
            )
    return ids, positions


def _draw(log_probs: Tensor, prefix: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """Draw (B, K) ids by one random number each; multinomial needs V. NaN draws EOS_ID."""
    if temperature != 1.0:
        log_probs = log_probs.sub_(log_probs.amax(dim=-1, keepdim=True))
    weights = log_probs.div_(temperature * log(2)).exp2_()  # up to three times as fast as exp
    count, width = log_probs.shape[:2]
    rows = prefix + width * torch.arange(count, device=prefix.device)[:, None]
    return sample_categorical(weights.flatten(0, 1), rows.flatten(), noise.flatten()).view_as(
        prefix
    )


def _distinct(keys: Tensor, is_open: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's distinct open keys, then zeros; each key's index among them; and their number."""
    highest = keys.masked_fill(~is_open, 0).amax(dim=1, keepdim=True)
    ordered, order = torch.where(is_open, keys, highest).sort(dim=1)  # the ended add no key
    ranks = (ordered.diff(dim=1, prepend=ordered[:, :1]) != 0).cumsum(dim=1)
    distinct = torch.zeros_like(keys).scatter_(1, ranks, ordered)
    counts = (ranks[:, -1] + 1) * is_open.any(dim=1)
    return distinct, torch.empty_like(ranks).scatter_(1, order, ranks), counts
