"""Rebuilding text from tokens, a column at a time, for inputs that have no raw text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise

_WORD = r"^[\pL\pM]+$"


def detokenise_column(texts: pa.Array, config: TextConfig) -> pa.Array:
    """`detokenise` of each text, several times faster.

    How a token is joined depends only on the one before it, and all plain words join alike. So
    `detokenise` is asked just once about each distinct pair of other tokens.
    """
    if not config.language.has_spaces:
        joined = [detokenise(text.split(" "), config) for text in texts.to_pylist()]
        return pa.array(joined, pa.string())
    tokens = pc.split_pattern(texts, " ")
    flat = tokens.flatten()
    encoded = pc.dictionary_encode(flat)
    is_word = np.asarray(pc.match_substring_regex(encoded.dictionary, _WORD), dtype=bool)
    kinds = ["", "x", *encoded.dictionary.filter(~is_word).to_pylist()]  # the start, and any word
    own = np.where(is_word, 1, 1 + np.cumsum(~is_word))[encoded.indices.to_numpy()]
    before = np.roll(own, 1)
    before[tokens.offsets.to_numpy()[:-1]] = 0
    pairs = pc.dictionary_encode(pa.array(before * len(kinds) + own))
    pieces = []
    for left, right in (divmod(pair, len(kinds)) for pair in pairs.dictionary.to_pylist()):
        start = len(detokenise([kinds[left]], config))
        piece = detokenise([kinds[left], kinds[right]], config)[start:]
        pieces.append(piece[:-1] if right == 1 else piece)
    gaps = pa.array(pieces, pa.string()).take(pairs.indices)
    spelt = pc.binary_join_element_wise(gaps, pc.if_else(own == 1, flat, ""), "")
    return pc.binary_join(pa.ListArray.from_arrays(tokens.offsets, spelt), "")
