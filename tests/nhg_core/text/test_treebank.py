from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.text import treebank
from nhg_core.text.scripts import normalize_unicode

PARTS = ["Mill", "No", "U.S", "n't", "é", "e\u0301", "ʼs", "²", "4", "_", *" .,'\"-(\n\xa0’"]


def plain_tokens(text, version):
    """Every piece goes through the whole rule, and none is remembered."""
    pieces = normalize_unicode(text).split()
    tokens = " ".join(treebank._split(piece, version) for piece in pieces)
    tokens = treebank._NUMBER_SIGN.sub(r"\1. ", tokens)
    return f"{tokens} ." if tokens.endswith(".") and tokens[-2:-1].isalpha() else tokens


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(PARTS)).map("".join), st.sampled_from([1, 2]))
def test_plain_words_and_remembered_pieces_get_the_tokens_of_the_whole_rule(text, version):
    assert treebank.treebank_tokens(text, version) == plain_tokens(text, version)
