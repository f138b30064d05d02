"""The protocol `unicode`, against a plain implementation and on the text that it is for."""

import unicodedata
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core import api
from nhg_core.scoring.external import other_measures, sentence_scorer
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.language import get_language

UNICODE = PROTOCOLS["unicode"]


def plain_words(text):
    runs = groupby(text, lambda char: unicodedata.category(char)[0] in "LNM")
    words = ("".join(run) for is_word, run in runs if is_word)
    return [unicodedata.normalize("NFC", word.casefold()) for word in words]


def rouge1(headline, reference):
    return api.score([headline], [reference], protocol="unicode")["rouge1"]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from([*"aAßÄäЖжςΣ7 -'_.«", "a\u0308", "कि", "ở", "ድ", "한"])))
def test_tokens_are_the_folded_runs_of_letters_digits_and_marks(pieces):
    assert UNICODE.tokens("".join(pieces)) == plain_words("".join(pieces))


@pytest.mark.parametrize(
    ("headline", "reference", "score"),
    [
        ("STRASSE İzmir", "Straße izmir", 100),
        (unicodedata.normalize("NFD", "Fähre ở"), "Fähre ở", 100),
        ("Fäh\xadre می\u200cرود ＮＨＫ", "Fähre میرود nhk", 100),
        ("ferries", "ferry", 0),
        ("नया पुल", "नई पल", 0),
        ("<unk> UNK Brücke fällt", "<unk> UNK Brücke fällt", 50),
        ("NHKが橋を", "NHK が ▁ 道 を", 75),
        ("ที่น้", "ที่นี", 50),
    ],
)
def test_only_the_same_whole_word_matches(headline, reference, score):
    assert rouge1(headline, reference) == pytest.approx(score)


def test_the_summary_gives_lengths_in_the_scripts_unit_and_claims_no_run_of_perl():
    assert [UNICODE.length(text) for text in ("E-Auto fährt", "NHKが▁橋を")] == [2, 4]
    one, other = (
        api.score(["x"], [text], protocol="unicode")["signature"] for text in ("Fähre,", "fähre ,")
    )
    assert one == other
    assert one.startswith("ROUGE|protocol:unicode|measure:f|")


@pytest.mark.parametrize(
    ("code", "text"), [("ru", "Город открыл новый мост"), ("ja", "市が新しい橋を開通")]
)
def test_the_other_measures_read_every_script(code, text):
    measures = other_measures([text.upper()], [(text,)], "unicode")
    assert [measure["score"] for measure in measures.values()] == pytest.approx([100] * 5)
    for name in ("bleu", "chrf", "rouge-score"):
        reward = sentence_scorer(name, get_language(code))
        assert reward(text, text) == pytest.approx(1)
        assert reward("Паром", text) < 0.1
