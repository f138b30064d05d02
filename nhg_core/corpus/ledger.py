"""A corpus's ledger: a line for each input row, kept or lost, in the input's order.

The data check reads it. It holds what the splits no longer show: where rows were lost, and how a
headline fits the whole of its article.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex

from nhg_core.corpus.overlap import article_hashes, text_hashes
from nhg_core.text.scripts import UNSPACED_LETTER

SCHEMA = pa.schema(
    [
        ("file", pa.string()),  # as the manifest names it
        ("id", pa.string()),  # or, for a row without one, where it is in its file
        ("reason", pa.string()),  # for dropping it, or empty
        ("excerpt", pa.string()),  # of a dropped row
        ("key", pa.uint64()),  # the same in a later corpus; 0 for a dropped row
        ("headline", pa.uint64()),  # a hash
        ("source", pa.uint64()),
        ("headline_start", pa.uint64()),  # a hash of its first few tokens
        ("headline_end", pa.uint64()),
        ("source_start", pa.uint64()),
        ("headline_length", pa.int32()),  # in tokens
        ("source_length", pa.int32()),
        ("is_unrelated", pa.bool_()),  # the headline does not belong to the text
        ("is_swapped", pa.bool_()),  # the headline is longer than the text
        ("is_copied", pa.bool_()),  # the source starts with the headline
        ("is_scored", pa.bool_()),  # the input itself holds it out
    ]
)

_CHARACTERS_READ = 2_000
_EXCERPT_CHARACTERS = 70
_EDGE = 3  # tokens
_NEIGHBOURS = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)
# Five letters stand for a stem, in any language. Shorter words are mostly function words.
# In the scripts of `_IN_PAIRS` (Indic to Burmese, Ethiopic, Khmer, CJK), two letters tell as much.
_IN_PAIRS = "\u0900-\u109f\u1200-\u137f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7a3"
_TERM = re.compile(rf"(?=([{_IN_PAIRS}]{{2}}))|(\d+|[^\W\d{_IN_PAIRS}]{{4,5}})[^\W\d{_IN_PAIRS}]*")
_ASCII_TERM = re.compile(r"([0-9]+|[a-z_]{4,5})[a-z_]*")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f\xa0\u2010-\u2027]")  # and beyond its dashes and quotes
# Spaces between the tokens of a script that has none, and marks, at which `_TERM` would stop.
_GAP_OR_MARK = regex.compile(
    rf"(?<={UNSPACED_LETTER}\p{{M}}{{0,4}}) (?={UNSPACED_LETTER})|\p{{M}}", regex.V1
)


class LedgerRow(NamedTuple):
    """An input row as it was saved, and what the job made of it."""

    id: str
    reason: str = ""
    raw_headline: str = ""
    raw_text: str = ""
    headline: str = ""  # as tokens
    source: str = ""
    is_scored: bool = False


def ledger_table(rows: Sequence[LedgerRow], file: str) -> pa.Table:
    """The ledger's lines for successive rows of one file."""
    headlines, sources = [row.headline for row in rows], [row.source for row in rows]
    is_kept = np.array([not row.reason for row in rows], dtype=bool)
    columns = [
        [file] * len(rows),
        [row.id for row in rows],
        [row.reason for row in rows],
        [excerpt(row.raw_headline, row.raw_text) if row.reason else "" for row in rows],
        article_hashes(sources, headlines)[:, 1] * is_kept,
        text_hashes(map(str.lower, headlines)),
        text_hashes(map(str.lower, sources)),
        text_hashes(map(_start, headlines)),
        text_hashes(" ".join(text.lower().rsplit(" ", _EDGE)[-_EDGE:]) for text in headlines),
        text_hashes(map(_start, sources)),
        [text.count(" ") + 1 for text in headlines],
        [text.count(" ") + 1 for text in sources],
        _unrelated(rows),
        [len(row.raw_headline) > len(row.raw_text) > 0 for row in rows],
        [bool(row.headline) and row.source.startswith(row.headline) for row in rows],
        [row.is_scored for row in rows],
    ]
    return pa.table(columns, schema=SCHEMA)


def excerpt(headline: str, text: str) -> str:
    """The start of both sides of a row, on one line."""
    if not (headline or text):
        return ""
    starts = (" ".join(side[: 4 * _EXCERPT_CHARACTERS].split()) for side in (headline, text))
    title, opening = (
        start if len(start) <= _EXCERPT_CHARACTERS else f"{start[:_EXCERPT_CHARACTERS]}..."
        for start in starts
    )
    return f'headline "{title}", text "{opening}"'


def _start(tokens: str) -> str:
    return " ".join(tokens.lower().split(" ", _EDGE)[:_EDGE])


def _unrelated(rows: Sequence[LedgerRow]) -> list[bool]:
    """Whether a headline shares no word with its text, or few, and more with a text near by.

    One week's stories share names, so a few shared words alone prove nothing.
    """
    kept = [index for index, row in enumerate(rows) if not row.reason]
    texts = [_terms(rows[index].raw_text) for index in kept]
    is_unrelated = [False] * len(rows)
    for position, index in enumerate(kept):
        headline = _terms(rows[index].headline)
        shared = len(headline & texts[position])
        if 2 * shared < len(headline):
            others = (texts[(position + step) % len(texts)] for step in _NEIGHBOURS)
            is_unrelated[index] = not shared or any(
                len(headline & other) > shared for other in others
            )
    return is_unrelated


def _terms(text: str) -> set[str]:
    """The stems of words, numbers, and pairs of characters."""
    start = text[:_CHARACTERS_READ].lower()
    if not _BEYOND_ASCII.search(start):  # several times faster
        return set(_ASCII_TERM.findall(start))
    return {pair or stem for pair, stem in _TERM.findall(_GAP_OR_MARK.sub("", start))}
