"""Which source words each word of a headline drew on.

B candidates, S source ids, T headline ids, W words.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.errors import InputError
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, Source
from nhg_core.text.detokenise import detokenise

_CANDIDATES_AT_ONCE = 32
_TINY = 1e-20
_ANCHOR = 3  # equal characters in a row, at which two spellings are in step again
_LONGEST_RESPELLING = 32  # characters


class AttentionMap(NamedTuple):
    """The attention of one headline over its article, word by word."""

    source: list[str]  # the tokens that the network read, spelt for a reader
    headline: list[str]  # likewise, before they are cased for print
    weights: list[list[float]]  # a row for each headline word, which sums to 1 over the source


def attention_maps(model: Model, candidates: Sequence[RankedHeadline]) -> list[AttentionMap]:
    """Make a map for each candidate that a `HeadlineGenerator` of this model gave.

    Raises `InputError` for a model that gives no attention weights.
    """
    maps = []
    for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
        batch = candidates[start : start + _CANDIDATES_AT_ONCE]
        for candidate, attention in zip(batch, _replay(model, batch), strict=True):
            maps.append(_by_word(model, candidate, attention))
    return maps


@torch.no_grad()
def _replay(model: Model, candidates: Sequence[RankedHeadline]) -> Tensor:
    """(B, T, S) attention of the step that wrote each id."""
    network = model.network.eval()
    encoding = network.encode_sources([_source_of(candidate) for candidate in candidates])
    state, rows = network.init_state(encoding, 1), []
    inputs = pad([(EOS_ID, *candidate.ids[:-1]) for candidate in candidates], network.device)
    for previous in inputs.unbind(1):
        _, attention, state = network.step(encoding, state, previous[:, None])
        if attention is None:
            raise InputError("this model gives no attention weights: ask for no attention maps")
        rows.append(attention[:, 0])
    return torch.stack(rows, dim=1).float().cpu()


def _source_of(candidate: RankedHeadline) -> Source:
    if candidate.source is None:
        raise ValueError(f"the candidate {candidate.headline!r} has no source to attend to")
    return candidate.source


def _by_word(model: Model, candidate: RankedHeadline, attention: Tensor) -> AttentionMap:
    source, ids = _source_of(candidate), candidate.ids[:-1]
    headline = model.vocabulary.decode(candidate.ids, candidate.positions, source)
    weights = attention[: len(ids), : len(source.ids)]  # (T, S)
    if isinstance(model.vocabulary, SubwordVocabulary):
        rows = _shares(model, source, ids, headline)
        # The prompt and the end mark are no words of the article, so their weight is left out.
        before, after = model.vocabulary.visible_around(source.wanted_bytes)
        columns = _shares(model, source, source.ids, [before, *source.words, after])[:, 1:-1]
        weights = rows.T @ weights @ columns
    weights = weights + _TINY  # a word that no piece accounts for gets an even row
    weights /= weights.sum(dim=1, keepdim=True)
    read = source.surface[: len(source.words)]  # text as written is cut at a sentence's end
    spelt = ([detokenise([w], model.text) for w in words] for words in (read, headline))
    return AttentionMap(next(spelt), next(spelt), weights.tolist())


def _shares(model: Model, source: Source, ids: Sequence[int], words: Sequence[str]) -> Tensor:
    """(ids, W) share of each piece that lies in each word.

    They are matched by their characters, since a tokenizer may drop or respell some.
    """
    pieces = ["".join(model.vocabulary.decode([piece], [NO_POSITION], source)) for piece in ids]
    (cut, piece_at), (whole, word_at) = _characters(pieces), _characters(words)
    pairs = []
    for start, end, first, last in _aligned_spans(cut, whole):
        if start < end and first < last:
            count = max(end - start, last - first)
            pairs += [
                piece_at[start + n * (end - start) // count] * len(words)
                + word_at[first + n * (last - first) // count]
                for n in range(count)
            ]
    counts = torch.tensor(pairs, dtype=torch.long).bincount(minlength=len(ids) * len(words))
    shares = counts.view(len(ids), len(words)).float()
    return shares / shares.sum(dim=1, keepdim=True).clamp(min=1)


def _aligned_spans(cut: str, whole: str) -> Iterator[tuple[int, int, int, int]]:
    """Each span of `cut`, in order, with the span of `whole` that it spells or replaces.

    difflib would take quadratic time or worse on text that repeats itself.
    """
    anchors = defaultdict(list)
    for position in range(len(whole)):
        anchors[whole[position : position + _ANCHOR]].append(position)
    start = first = 0
    while start < len(cut) and first < len(whole):
        meetings = [(start + 1, first + 1)] if cut[start] == whole[first] else []
        for end in () if meetings else range(start, start + _LONGEST_RESPELLING):
            positions = anchors.get(cut[end : end + _ANCHOR], [])
            if (index := bisect_left(positions, first)) < len(positions):
                meetings.append((end, positions[index]))
        end, last = min(meetings, key=sum, default=(start + 1, first + 1))
        yield start, end, first, last
        start, first = end, last


def _characters(parts: Sequence[str]) -> tuple[str, list[int]]:
    """The parts run together, and for each character the number of its part."""
    folded = ["".join(part.lower().split()) for part in parts]
    return "".join(folded), [number for number, part in enumerate(folded) for _ in part]
