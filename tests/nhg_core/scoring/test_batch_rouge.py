"""The vectorised path against the plain one."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.scoring import corpus_scores, porter
from nhg_core.scoring.corpus_scores import item_percentages, item_scores, mean_rouge
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References
from nhg_core.scoring.stemming import irregular_forms, stem, stem_all

WORDS = """a b the said say Says studied study agreed agreement agreements U.S. #.# <unk> UNK café
    市 场 national nationals internationalize internationalization"""
lines = st.lists(
    st.sampled_from(WORDS.split()) | st.text("absY-é中1 \n\0\ud800", max_size=5), max_size=14
).map(" ".join)
items = st.lists(st.tuples(lines, st.lists(lines, max_size=3)), min_size=1, max_size=6)


def assert_equal_to_plain(pairs, protocol):
    tokens = PROTOCOLS[protocol].tokens
    plain = [
        tuple(References(map(tokens, texts)).score(tokens(line), metric) for metric in METRICS)
        for line, texts in pairs
    ]
    assert list(item_scores(*zip(*pairs, strict=True), protocol)) == plain


@pytest.mark.parametrize("protocol", PROTOCOLS)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(pairs=items)
def test_any_text_scores_exactly_as_on_the_plain_path(protocol, pairs):
    assert_equal_to_plain(pairs, protocol)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_lines_of_every_length_around_the_word_size_score_the_same_across_chunks(
    protocol, monkeypatch
):
    monkeypatch.setattr(corpus_scores, "_ITEMS_AT_ONCE", 170)
    rng = random.Random(0)

    def line():
        size = rng.choice([rng.randint(0, 70), 32, 63, 64, 65])
        return " ".join(rng.choices("abcdefg", k=size))

    pairs = [(line(), [line() for _ in range(rng.randint(1, 3))]) for _ in range(500)]
    assert_equal_to_plain(pairs, protocol)


def test_values_near_a_tie_round_as_on_the_plain_path():
    # Five references of 64 words: an odd number of 320ths has a 5 in its sixth decimal.
    references = ["a " * 64, *["b " * 64] * 4]
    assert_equal_to_plain([("a " * hits, references) for hits in range(65)], "gigaword")


def test_words_with_stacked_suffixes_stem_as_one_by_one():
    rng = random.Random(0)
    suffixes = [*porter.STEP_2, *porter.STEP_3, *porter.STEP_4]
    suffixes += 3 * ["s", "sses", "ies", "eed", "ed", "ing", "y", "e", "ll", "at", "bl", "iz"]
    suffixes += ["ment", "ent", "sion", "tion"]
    words = [
        "".join(rng.choices("aeiouyybcllsstwxz1", k=rng.choice([1, 2, 3, 4, 5, 6, 12])))
        + "".join(rng.choices(suffixes, k=rng.randint(0, 3)))
        for _ in range(20_000)
    ]
    words += [*map("".join, itertools.product("aeydsl", repeat=4)), *irregular_forms()]
    words = [word for word in words if word.isalnum()]
    assert stem_all(words) == list(map(stem, words))


def test_percentages_and_means_take_the_protocols_measure():
    hypotheses, references = ["a", "c"], [["a b"], ["d"]]
    assert item_percentages(hypotheses, references, "duc") == [(50, 0, 50), (0, 0, 0)]
    assert mean_rouge(hypotheses, references, "gigaword")["rougeL"] == pytest.approx(66.667 / 2)
