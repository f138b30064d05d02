import pytest

from nhg_core.checks.content_words import ContentWords, content_stem
from nhg_core.text.language import ENGLISH


@pytest.mark.parametrize("token", ["The", "of", "3.5", "#.#", ",", "'s", "<unk>", "-LRB-"])
def test_function_words_numbers_and_marks_have_no_content(token):
    assert content_stem(token) == ""


def test_every_form_of_a_content_word_has_one_stem():
    assert {content_stem(token) for token in ("bank", "Banks", "bank's", "(banking),")} == {"bank"}


def test_the_analysis_reads_the_content_words_that_are_no_stop_words():
    words = ContentWords("The banks were closing after 3 raids", ENGLISH).words
    assert [word.stem for word in words] == ["bank", "close", "raid"]
    assert content_stem("after") == "after"
