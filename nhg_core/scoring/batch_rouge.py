"""The scores of rouge.py, for many items at once.

I items, P pairs of a hypothesis and one of its references. A set of positions in a reference is
one 64-bit integer, so each step below takes the next word of every hypothesis together.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nhg_core.scoring.protocols import WORD_BYTES, Protocol
from nhg_core.scoring.rouge import METRICS, UNMATCHABLE, References
from nhg_core.scoring.stemming import stem_all

_LONGEST_LINE = 64  # tokens; an item with a longer line takes the plain path
_SHORT = 8  # letters that one integer holds
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(_SHORT + 1)], np.uint64).view(
    np.int64
)

Integers = NDArray[np.int64]


class TokenIds(NamedTuple):
    """The tokens of many lines, as integers that are equal where the tokens are."""

    ids: Integers  # (tokens,) line after line, each below the number of tokens
    lengths: Integers  # (lines,)


def batch_scores(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], protocol: Protocol
) -> NDArray[np.float64]:
    """Score many items: (I, 3, 3), by item, by metric, and as recall, precision and F."""
    items = len(hypotheses)
    ids, lengths = token_ids([*hypotheses, *chain.from_iterable(references)], protocol)
    starts = np.cumsum(lengths) - lengths
    item = np.repeat(np.arange(items), list(map(len, references)))  # (P,)
    lines = np.stack([item, np.arange(items, len(lengths))])  # (2, P) hypothesis and reference
    sizes = lengths[lines]
    fits = (sizes <= _LONGEST_LINE).all(axis=0)

    def pooled(counts: NDArray[np.integer]) -> NDArray[np.float64]:
        return np.stack([np.bincount(item, row, items) for row in counts], axis=1)  # (I, 3)

    hits = _hits(ids, starts[lines], sizes * fits)
    in_hypothesis, in_references = (pooled(np.stack([n, (n - 1).clip(0), n])) for n in sizes)
    scores = _rounded_scores(pooled(hits), in_references, in_hypothesis)
    for row in set(item[~fits].tolist()):
        index = References(map(protocol.tokens, references[row]))
        words = protocol.tokens(hypotheses[row])
        scores[row] = [index.score(words, metric) for metric in METRICS]
    return scores


def _hits(ids: Integers, starts: Integers, sizes: Integers) -> NDArray[np.uint8]:
    """(3, P) matches by metric, from the (2, P) spans of `ids` that are compared."""
    # With the longest hypotheses first, those that still have words are always a leading slice.
    order = np.argsort(-sizes[0], kind="stable")
    starts, sizes = starts[:, order], sizes[:, order]
    all_positions = _positions_in_reference(ids, starts, sizes)
    first_words = np.cumsum(sizes[0]) - sizes[0]
    free = np.full((3, len(order)), ~np.uint64(0))  # each match clears one bit
    previous = np.zeros(len(order), np.uint64)
    for word in range(sizes[0].max(initial=0)):
        active = np.count_nonzero(sizes[0] > word)
        positions = all_positions[first_words[:active] + word]
        unigrams, bigrams, row = free[:, :active]
        # An n-gram uses up the first free position where it ends, which clips its count.
        for unused, ends in (unigrams, positions), (bigrams, positions & previous[:active] << 1):
            matches = unused & ends
            unused ^= matches & -matches
        matches = row & positions
        row[:] = (row + matches) | (row - matches)  # as in `rouge._lcs_length`
        previous = positions
    hits = np.empty(free.shape, np.uint8)
    hits[:, order] = np.bitwise_count(~free)
    return hits


def _positions_in_reference(ids: Integers, starts: Integers, sizes: Integers) -> NDArray[np.uint64]:
    """For each hypothesis word, pair after pair, the positions where the reference has it."""

    def keys_and_positions(side: int) -> tuple[Integers, Integers]:
        pair = np.repeat(np.arange(sizes.shape[1]), sizes[side])
        position = np.arange(len(pair)) - (np.cumsum(sizes[side]) - sizes[side])[pair]
        return pair * len(ids) + ids[starts[side][pair] + position], position

    (wanted, _), (keys, positions) = keys_and_positions(0), keys_and_positions(1)
    keys, positions = np.divmod(np.sort(keys * _LONGEST_LINE + positions), _LONGEST_LINE)
    if not len(keys):
        return np.zeros(len(wanted), np.uint64)
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    keys, sets = keys[firsts], np.bitwise_or.reduceat(1 << positions.astype(np.uint64), firsts)
    slots = np.searchsorted(keys[:-1], wanted)
    return sets[slots] * (keys[slots] == wanted)


def _rounded_scores(
    hits: NDArray[np.float64],
    in_references: NDArray[np.float64],
    in_hypothesis: NDArray[np.float64],
) -> NDArray[np.float64]:
    recall, precision = _round(hits / in_references.clip(1)), _round(hits / in_hypothesis.clip(1))
    f = 2 * recall * precision / np.where(recall + precision, recall + precision, 1)
    return np.stack([recall, precision, _round(f)], axis=-1)


def _round(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """To five decimals. Scaling can tip a value near a tie, so Python's `round` takes those."""
    scaled = values * 1e5
    whole = np.rint(scaled)
    rounded, is_near_tie = whole / 1e5, np.abs(scaled - whole) > 0.499999
    rounded[is_near_tie] = [round(value, 5) for value in values[is_near_tie].tolist()]
    return rounded


def token_ids(lines: Sequence[str], protocol: Protocol) -> TokenIds:
    """Number the tokens that `protocol.tokens` gives for each line."""
    if protocol.is_ascii_only and protocol.stems:
        return _stem_ids(lines, protocol)
    return _plain_ids(lines, protocol)


def _stem_ids(lines: Sequence[str], protocol: Protocol) -> TokenIds:
    """The fast path for ASCII words, which stems each distinct word once."""
    scored = list(map(protocol.scored_bytes, lines))
    text = b" ".join([b"", *scored, b" " * _SHORT]).translate(WORD_BYTES)
    is_letter = np.frombuffer(text, np.uint8) != ord(" ")
    starts, ends = (np.flatnonzero(is_letter[1:] != is_letter[:-1]) + 1).reshape(-1, 2).T
    line_ends = np.cumsum(np.fromiter(map(len, scored), np.int64, len(scored)) + 1)
    lengths = np.diff(np.searchsorted(starts, line_ends), prepend=0)
    words, numbers = _distinct_words(text, starts, ends)
    stem_ids, _ = _first_positions(stem_all(words))
    return TokenIds(stem_ids[numbers], lengths)


def _distinct_words(text: bytes, starts: Integers, ends: Integers) -> tuple[list[str], Integers]:
    """The words at these spans, each once, and every span's index in that list."""
    numbers, is_short = np.empty(len(starts), np.int64), ends - starts <= _SHORT
    # Most words fit in an integer, and sorting integers is far cheaper than making strings.
    from_each_byte = np.ndarray(len(text) - _SHORT + 1, "<i8", text, strides=1)
    packed = from_each_byte[starts[is_short]] & _FIRST_BYTES[(ends - starts)[is_short]]
    distinct, numbers[is_short] = np.unique(packed, return_inverse=True)
    short_words = distinct.astype("<i8").view(f"S{_SHORT}").tolist()

    spans = map(slice, starts[~is_short].tolist(), ends[~is_short].tolist())
    long_words: dict[bytes, int] = defaultdict(count(len(short_words)).__next__)
    numbers[~is_short] = [long_words[text[span]] for span in spans]
    return b" ".join([*short_words, *long_words]).decode().split(), numbers


def _plain_ids(lines: Sequence[str], protocol: Protocol) -> TokenIds:
    tokens = list(map(protocol.tokens, lines))
    ids, first_positions = _first_positions(list(chain.from_iterable(tokens)))
    # Its own position is an id that no other token has.
    unknown = np.flatnonzero(ids == first_positions.get(UNMATCHABLE, -1))
    ids[unknown] = unknown
    return TokenIds(ids, np.fromiter(map(len, tokens), np.int64, len(tokens)))


def _first_positions(tokens: Sequence[str]) -> tuple[Integers, dict[str, int]]:
    """Where each token first stands: for every token, and by spelling."""
    first: dict[str, int] = {}
    return np.fromiter(map(first.setdefault, tokens, count()), np.int64, len(tokens)), first
