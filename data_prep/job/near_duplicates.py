"""Finding near-duplicates, such as a wire story that was sent twice with a changed word.

MinHash with locality-sensitive hashing proposes pairs of rows, and `are_near_duplicates` checks
each. A row meets a bounded number of others, so the time is about linear in the rows.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nhg_core.text.word_lists import WEEKDAYS

Terms = NDArray[np.uint32]  # (rows, width): hashes of words, padded with 0; odd for a number
Rows = NDArray[np.intp]

SOURCE_TERMS, HEADLINE_TERMS = 48, 16  # from the start of each
SKETCH_TERMS = SOURCE_TERMS + HEADLINE_TERMS
_MINHASH_BANDS = 16  # of two hashes each: they miss 1% of the pairs that share half their bigrams
BANDS = _MINHASH_BANDS + 1  # the last is the headline's
KEYS_IN_MEMORY = 250_000

_FEWEST_TERMS, _FEWEST_HEADLINE_TERMS = 6, 4
_SHARED, _SHARED_UNDER_ONE_HEADLINE = 0.8, 0.6  # of the shorter source's words
_SHARED_OF_LONGER = 0.4
_SHORT_SOURCE_TERMS, _LONG_SOURCE_TERMS = 14, 17
_NEIGHBOURS = 2  # that a row meets in each band's bucket
_PAIRS_AT_ONCE = 2_000
_MIXER = np.uint32(0x9E3779B1)
_SEEDS = np.array([zlib.crc32(b"%d" % seed) for seed in range(2 * _MINHASH_BANDS)], np.uint32)
_BRACKET = r"^-[lr][rsc]b-$"


def sketch(sources: pa.Array, headlines: pa.Array, *, by_character: bool) -> tuple[Terms, Terms]:
    """Each row's distinct terms, (rows, SKETCH_TERMS), and its key in each band, (rows, BANDS).

    Both sides are tokens as written. A key of 0 matches no other.
    """
    source = _terms(sources, SOURCE_TERMS, by_character)
    headline = _terms(headlines, HEADLINE_TERMS, by_character)
    bigrams = _mix(source[:, :-1]) + source[:, 1:]
    bigrams = np.where(source[:, 1:] != 0, bigrams, bigrams[:, :1])  # padding adds no bigram
    bigrams = _mix(bigrams)
    minima = np.stack([((bigrams ^ seed) * _MIXER).min(axis=1) for seed in _SEEDS], axis=1)
    source, headline = _distinct(source), _distinct(headline)
    of_headline = _mix(headline).sum(axis=1, dtype=np.uint32)
    keys = np.column_stack([_mix(minima[:, ::2]) + minima[:, 1::2], of_headline])
    keys[(np.count_nonzero(source, axis=1) < _FEWEST_TERMS) | ~headline.any(axis=1)] = 0
    return np.hstack([source, headline]), keys


def are_near_duplicates(first: Terms, second: Terms) -> NDArray[np.bool_]:
    """For each pair of sketches, whether they tell one story.

    Their sources must share most words. Stories that fill in one formula do so too, but differ in
    what their headlines name, or in several figures. Long sources that differ in just one word are
    one story, whatever their headlines say.
    """
    sources = first[:, :SOURCE_TERMS], second[:, :SOURCE_TERMS]
    headlines = first[:, SOURCE_TERMS:], second[:, SOURCE_TERMS:]
    sizes = np.count_nonzero(sources, axis=2)  # (2, pairs)
    headline_sizes = np.count_nonzero(headlines, axis=2)
    shared, changed = _count_shared(*sources), headline_sizes - _count_shared(*headlines)
    has_one_headline = ~changed.any(axis=0) & (headline_sizes[0] >= _FEWEST_HEADLINE_TERMS)
    least = np.where(has_one_headline, _SHARED_UNDER_ONE_HEADLINE, _SHARED) * sizes.min(axis=0)
    is_alike = (shared >= least) & (shared >= _SHARED_OF_LONGER * sizes.max(axis=0))
    is_alike &= sizes.min(axis=0) >= _FEWEST_TERMS
    # In a short sentence, a word that changes along with one of the headline is the news.
    is_in_step = (changed == 1).all(axis=0) & (shared < sizes.min(axis=0))
    is_one_word_apart = shared >= sizes.max(axis=0) - 1
    rows = np.flatnonzero(is_alike & is_in_step & is_one_word_apart)
    is_in_step[rows] = ~_differ_in_weekday(sources[0][rows], sources[1][rows])
    is_alike &= ~is_in_step | (sizes.min(axis=0) > _SHORT_SOURCE_TERMS)
    is_resent = is_one_word_apart & (sizes.min(axis=0) >= _LONG_SOURCE_TERMS)
    rows = np.flatnonzero(is_alike & ~is_resent)
    subjects, figures = zip(
        _differences(first[rows], second[rows]),
        _differences(second[rows], first[rows]),
        strict=True,
    )
    is_alike[rows] = (np.minimum(*subjects) == 0) & (np.minimum(*figures) < 2)
    return np.asarray(is_alike)


def find_groups(count: int, keys: Callable[[int], Iterable[Terms]], sketches: IO[bytes]) -> Terms:
    """For each of `count` rows, the first row of its group of near-duplicates, or else itself.

    `keys` yields all rows' keys in one band, in blocks. `sketches` holds their terms, row by row.
    """
    parents = np.arange(count, dtype=np.uint32)
    for band in range(BANDS):
        for left, right in _candidates(count, keys, band):
            is_open = _roots(parents, left) != _roots(parents, right)
            left, right = left[is_open], right[is_open]
            is_twin = are_near_duplicates(_read(sketches, left), _read(sketches, right))
            _join(parents, left[is_twin], right[is_twin])
    while not np.array_equal(parents, grandparents := parents[parents]):
        parents = grandparents
    return parents


def _terms(texts: pa.Array, width: int, by_character: bool) -> Terms:
    """The hashes of each text's first words in order, or of its pairs of characters."""
    tokens = pc.list_slice(pc.split_pattern(texts, " ", max_splits=2 * width), 0, 2 * width)
    encoded = pc.dictionary_encode(tokens.flatten())
    words = pc.utf8_lower(encoded.dictionary)
    hashes = np.fromiter(map(zlib.crc32, words.cast(pa.binary()).to_pylist()), np.uint32)
    is_word = _matches(words, r"[\pL\pN]") & ~_matches(words, _BRACKET)
    hashes = ((_mix(hashes) | 2) & ~np.uint32(1) | _matches(words, r"^\pN")) * is_word
    values, rows = hashes[encoded.indices.to_numpy()], pc.list_parent_indices(tokens).to_numpy()
    values, rows = values[values != 0], rows[values != 0]
    if by_character:  # a number counts once, at its last digit
        before, after, is_inside = values[:-1], values[1:], rows[:-1] == rows[1:]
        values = ((_mix(before) + after) | 2) & ~np.uint32(1) | (before & ~after & 1)
        values, rows = values[is_inside], rows[1:][is_inside]
    positions = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(texts)))[rows]
    terms, fits = np.zeros((len(texts), width), np.uint32), positions < width
    terms[rows[fits], positions[fits]] = values[fits]
    return terms


def _matches(words: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(words, pattern), dtype=bool)


def _mix(values: Terms) -> Terms:
    product = values * _MIXER
    return np.asarray(product ^ (product >> 15), np.uint32)


def _distinct(terms: Terms) -> Terms:
    terms = np.sort(terms, axis=1)
    terms[:, 1:][terms[:, 1:] == terms[:, :-1]] = 0
    return np.sort(terms, axis=1)


def _count_shared(first: Terms, second: Terms) -> Rows:
    merged = np.sort(np.hstack([first, second]), axis=1)
    return np.asarray(((merged[:, 1:] == merged[:, :-1]) & (merged[:, 1:] != 0)).sum(axis=1))


def _differences(own: Terms, other: Terms) -> tuple[Rows, Rows]:
    """How many words on both sides of a row, and numbers of its source, the other row lacks."""
    source, headline = own[:, :SOURCE_TERMS], own[:, SOURCE_TERMS:]
    is_subject = (headline % 2 == 0) & _is_in(headline, source) & ~_is_in(headline, other)
    is_figure = (source % 2 == 1) & ~_is_in(source, other[:, :SOURCE_TERMS])
    return (is_subject & (headline != 0)).sum(axis=1), is_figure.sum(axis=1)


def _differ_in_weekday(first: Terms, second: Terms) -> NDArray[np.bool_]:
    days = _terms(pa.array([" ".join(WEEKDAYS)]), len(WEEKDAYS), by_character=False)
    return np.asarray((_is_in(days, first) != _is_in(days, second)).any(axis=1))


def _is_in(terms: Terms, others: Terms) -> NDArray[np.bool_]:
    return np.asarray((terms[:, :, None] == others[:, None, :]).any(axis=2))


def _candidates(
    count: int, keys: Callable[[int], Iterable[Terms]], band: int
) -> Iterator[tuple[Rows, Rows]]:
    """Pairs of rows with one key in this band. Each pass takes one residue of the keys."""
    passes = 1 + count // KEYS_IN_MEMORY
    for residue in range(passes):
        blocks, start = [np.empty((3, 0), np.uint32)], 0
        # The next band orders a crowded bucket, so that its most similar rows are neighbours.
        for own, following in zip(keys(band), keys((band + 1) % BANDS), strict=True):
            taken = np.flatnonzero((own != 0) & (own % passes == residue))
            blocks.append(np.stack([own[taken], following[taken], np.uint32(start + taken)]))
            start += len(own)
        own, following, rows = np.hstack(blocks)
        order = np.argsort(own.astype(np.uint64) << 32 | following, kind="stable")
        own, rows = own[order], rows[order].astype(np.intp)
        for distance in range(1, _NEIGHBOURS + 1):
            positions = np.flatnonzero(own[distance:] == own[:-distance])
            for first in range(0, len(positions), _PAIRS_AT_ONCE):
                chunk = positions[first : first + _PAIRS_AT_ONCE]
                yield rows[chunk], rows[chunk + distance]


def _read(sketches: IO[bytes], rows: Rows) -> Terms:
    """Rows of a file of sketches. Mapping it instead would bring all of it into memory."""
    size, parts = 4 * SKETCH_TERMS, []
    for row in rows.tolist():
        sketches.seek(row * size)
        parts.append(sketches.read(size))
    return np.frombuffer(b"".join(parts), np.uint32).reshape(-1, SKETCH_TERMS)


def _roots(parents: Terms, rows: Rows) -> Terms:
    """The find of union-find, with path halving."""
    nodes = parents[rows]
    while not np.array_equal(nodes, above := parents[nodes]):
        parents[nodes] = parents[above]
        nodes = parents[nodes]
    parents[rows] = nodes
    return nodes


def _join(parents: Terms, left: Rows, right: Rows) -> None:
    while True:
        roots = np.sort([_roots(parents, left), _roots(parents, right)], axis=0)
        if np.array_equal(*roots):
            return
        np.minimum.at(parents, roots[1], roots[0])
