"""The one rule for when two rows are the same article, so that none is both learnt and scored.

An article is known by two 64-bit hashes of its letters alone, so that case, digits, punctuation
and tokenisation hide nothing. One is of the source. The other is of the headline with the start
of the source, and finds the article in a corpus that keeps more or less of it. Models and
registries store these hashes: changing them takes a new format version.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nhg_core.errors import InputError
from nhg_core.text.scripts import normalize_unicode

Hashes = NDArray[np.uint64]

NO_HASHES: Hashes = np.empty(0, np.uint64)
WRITTEN_COLUMNS = ["source_written", "headline_written"]

_STORED_TYPE = "<u8"
_OPENING_LETTERS = 20
_BRACKET = re.compile(r"-[lr][rsc]b-")  # as the treebank spells them
_NO_LETTERS = re.compile(rf"{_BRACKET.pattern}|[\W\d_]")
_ASCII_NO_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())


def article_hashes(sources: Sequence[str], headlines: Sequence[str]) -> Hashes:
    """Each row's hash of its source, and of its headline and opening: (rows, 2)."""
    texts = []
    for source, headline in zip(map(_letters, sources), map(_letters, headlines), strict=True):
        texts += [source, f"{headline} {source[:_OPENING_LETTERS]}"]
    return text_hashes(texts).reshape(-1, 2)


def table_hashes(tables: Iterable[Any]) -> Hashes:
    """`article_hashes` of a corpus's rows, given as blocks of `WRITTEN_COLUMNS`."""
    blocks = [article_hashes(*(table[name] for name in WRITTEN_COLUMNS)) for table in tables]
    return np.concatenate([NO_HASHES.reshape(0, 2), *blocks])


def text_hashes(texts: Iterable[str]) -> Hashes:
    """A 64-bit hash of each text. Splits follow from it, so a change moves articles among them."""
    digests = [_hash(text.encode("utf-8", "surrogatepass")) for text in texts]
    return np.frombuffer(b"".join(digests), dtype=_STORED_TYPE)


def is_among(hashes: Hashes, known: Hashes) -> NDArray[np.bool_]:
    """For each row, whether any of its hashes is in `known`, which is sorted."""
    if not known.size:
        return np.zeros(len(hashes), dtype=bool)
    is_known = known[np.searchsorted(known, hashes).clip(max=known.size - 1)] == hashes
    return np.asarray(is_known.any(axis=1) if is_known.ndim == 2 else is_known)


def to_bytes(hashes: Hashes) -> bytes:
    """Hashes in their stored form, which ends in a checksum."""
    content = hashes.astype(_STORED_TYPE).tobytes()
    return content + _hash(content)  # a damaged list would pass seen articles as unseen


def from_bytes(stored: bytes, owner: str) -> Hashes:
    """Read what `to_bytes` wrote. `owner` says whose list it is, should it be damaged."""
    content, checksum = stored[:-8], stored[-8:]
    if _hash(content) != checksum:
        raise InputError(f"the list of articles of {owner} is damaged: restore it")
    return np.frombuffer(content, dtype=_STORED_TYPE)


def _letters(text: str) -> str:
    if text.isascii():  # several times faster
        return _BRACKET.sub("", text.lower()).encode().translate(None, _ASCII_NO_LETTERS).decode()
    return _NO_LETTERS.sub("", normalize_unicode(text, "NFKC").casefold())


def _hash(content: bytes) -> bytes:
    return blake2b(content, digest_size=8).digest()
