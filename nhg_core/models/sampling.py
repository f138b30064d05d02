"""Drawing headlines from a network (Algorithm 1).

B sources, K samples, U distinct open prefixes of a source, T words, V ids.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from nhg_core.kernels.selection import sample_categorical
from nhg_core.models.interface import HeadlineModel, reorder_beam, select_batch
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID, Source

# MERGED decoding/alignment:
# Which source word an output word stands for. B sources, S source words, K hypotheses.


def align(words: Tensor, attention: Tensor, sources: Tensor, replace_unknown: bool) -> Tensor:
    """The (B, K) places of (B, K) words, or PAD_ID for one that the source lacks.

    Among the places that hold a word, the most attended wins: that turns `##` back into the right
    number. With `replace_unknown`, <unk> stands for the most attended word of all.
    """
    stands = words[..., None] == sources[:, None]  # (B, K, S)
    if replace_unknown:
        stands |= (words == UNK_ID)[..., None] & (sources != PAD_ID)[:, None]
    places = attention.masked_fill(~stands, -1.0).argmax(dim=-1)
    return places.masked_fill(~stands.any(dim=-1), PAD_ID)


@torch.no_grad()
def sample(
    network: HeadlineModel,
    sources: Tensor,
    noise: Tensor,
    max_lengths: Tensor,
    temperature: float = 1.0,
    replace_unknown: bool = True,
    details: Sequence[Source] = (),
) -> tuple[Tensor, Tensor]:
    """(B, K, T) ids, and their places in the source, both padded with PAD_ID.

    `noise` is (B, K, T), uniform in [0, 1), and decides every draw, so the samples don't depend
    on how a batch is split. A sample that reaches its source's (B,) `max_lengths` is cut there,
    with no end mark. The network steps once for all samples that agree so far, and not at all
    for those that have ended.
    """
    encoding = network.encode(sources, details)
    state = network.init_state(encoding, 1)
    ids = torch.full_like(noise, PAD_ID, dtype=torch.long)
    places = ids.clone()
    rows = torch.arange(len(sources), device=sources.device)  # (B,) places in `ids`
    previous = torch.full_like(sources[:, :1], EOS_ID)  # (B, U)
    prefix = torch.zeros_like(ids[..., 0])  # (B, K) each sample's place among the U
    is_open = torch.ones_like(prefix, dtype=torch.bool)

    for length in range(noise.shape[2]):
        step = network.step(encoding, state, previous)
        words = _draw(step.log_probs, prefix, noise[rows, :, length], temperature)  # (B, K)
        [attention] = reorder_beam((step.attention,), prefix)
        found_at = align(words, attention, sources, replace_unknown)
        ids[rows, :, length] = words.masked_fill(~is_open, PAD_ID)
        places[rows, :, length] = found_at.masked_fill(~is_open, PAD_ID)
        is_open = is_open & (words != EOS_ID) & (length + 1 < max_lengths[rows])[:, None]

        size = step.log_probs.shape[2]
        keys, prefix, counts = _distinct(prefix * size + words, is_open)
        widths = counts.tolist()
        if not any(widths):
            break
        keys = keys[:, : max(widths)]
        is_unused = torch.arange(keys.shape[1], device=keys.device) >= counts[:, None]
        state = reorder_beam(step.state, keys // size)
        previous = (keys % size).masked_fill(is_unused, PAD_ID)
        if not all(widths):
            kept = counts.nonzero()[:, 0]
            encoding, state = select_batch(encoding, kept), select_batch(state, kept)
            sources, rows, previous, prefix, is_open = select_batch(
                (sources, rows, previous, prefix, is_open), kept
            )
    return ids, places


def _draw(log_probs: Tensor, prefix: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """One random number a draw, where multinomial needs V. A diverged network draws EOS_ID."""
    if temperature != 1.0:
        log_probs = log_probs.sub_(log_probs.amax(dim=-1, keepdim=True)).div_(temperature)
    count, width = log_probs.shape[:2]
    rows = prefix + width * torch.arange(count, device=prefix.device)[:, None]
    return sample_categorical(
        log_probs.exp_().flatten(0, 1), rows.flatten(), noise.flatten()
    ).view_as(prefix)


def _distinct(keys: Tensor, is_open: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's distinct open keys, then zeros; each key's place among them; and their number."""
    highest = keys.masked_fill(~is_open, 0).amax(dim=1, keepdim=True)
    ordered, order = torch.where(is_open, keys, highest).sort(dim=1)  # the ended add no key
    ranks = (ordered.diff(dim=1, prepend=ordered[:, :1]) != 0).cumsum(dim=1)
    distinct = torch.zeros_like(keys).scatter_(1, ranks, ordered)
    counts = (ranks[:, -1] + 1) * is_open.any(dim=1)
    return distinct, torch.empty_like(ranks).scatter_(1, order, ranks), counts
