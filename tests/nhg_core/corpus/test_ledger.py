"""The ledger's fast path for English, against its rule for any script."""

from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.corpus.ledger import _terms


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("abcDE_019 .-\n\xa0\u2014\u2019\u201c\u2026", max_size=60))
def test_a_text_has_the_same_terms_beside_a_foreign_letter(text):
    assert _terms(text) == _terms(f"{text} é")
