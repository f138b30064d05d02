import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.corpus.overlap import article_hashes, text_hashes

PARTS = ["Mill", "-LRB-", "-rsb-", "-lc", "b-", "rrb", "-", " ", "4", "_", "\x1c"]
ascii_texts = st.lists(st.sampled_from(PARTS)).map("".join)
texts = ascii_texts | st.tuples(ascii_texts, st.text(max_size=9)).map("".join)


def plain_letters(text):
    return re.sub(r"-[lr][rsc]b-|[\W\d_]", "", unicodedata.normalize("NFKC", text).casefold())


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(texts, texts)
def test_an_article_is_known_by_its_letters_without_spelt_brackets(source, headline):
    letters = plain_letters(source)
    expected = text_hashes([letters, f"{plain_letters(headline)} {letters[:20]}"])
    assert article_hashes([source], [headline]).tolist() == [expected.tolist()]
