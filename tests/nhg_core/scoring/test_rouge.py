from collections import Counter
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.errors import InputError
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References

tokens = st.lists(st.sampled_from("abcd"), max_size=8)
ALL = dict.fromkeys(METRICS, 100)
NONE = dict.fromkeys(METRICS, 0)


def subsequences(sequence):
    return {part for size in range(len(sequence) + 1) for part in combinations(sequence, size)}


def plain_hits(hypothesis, reference, metric):
    if metric == "rougeL":
        return max(map(len, subsequences(hypothesis) & subsequences(reference)))
    grams = pairwise if metric == "rouge2" else iter
    return (Counter(grams(hypothesis)) & Counter(grams(reference))).total()


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=100, deadline=None, derandomize=True)
@given(hypothesis=tokens, references=st.lists(tokens, min_size=1, max_size=3))
def test_scores_equal_pooled_brute_force_counts(metric, hypothesis, references):
    def size(sequence):
        return max(len(sequence) - (metric == "rouge2"), 0)

    hits = sum(plain_hits(hypothesis, reference, metric) for reference in references)
    recall = hits and hits / sum(map(size, references))
    precision = hits and hits / (len(references) * size(hypothesis))
    f = hits and 2 / (1 / recall + 1 / precision)

    index = References(references)

    for _ in range(2):
        assert index.score(hypothesis, metric) == pytest.approx((recall, precision, f), abs=2e-5)


def test_lcs_holds_for_references_longer_than_a_machine_word():
    reference = [str(number) for number in range(200)]
    assert References([reference]).score(reference[::2], "rougeL")[:2] == (0.5, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rates up #.# pct in U.S. mix-up", "rate up pct in u s mix up"),
        ("mayor <unk> quits UNK post", "mayor unk quit unk post"),
        ("mice were told, was ran", "mouse be tell was ran"),
        ("governmental settlement", "govern settlem"),
        ("Zürich 中文 K\u212a", "z rich k"),
    ],
)
def test_english_tokens_are_stemmed_runs_of_ascii_letters_and_digits(text, expected):
    assert PROTOCOLS["gigaword"].tokens(text) == expected.split()


def test_duc_cuts_at_75_bytes_of_the_stripped_line_even_inside_a_word():
    assert PROTOCOLS["duc"].tokens(f"  {'é' * 35} harbour") == ["harb"]
    assert PROTOCOLS["duc"].tokens(f"a{'é' * 40} harbour") == ["a"]


def test_duc_reports_recall_over_all_references_and_gigaword_f1():
    item = (["red fox"], [["red fox ran off", "big red hen ate"]])
    assert mean_rouge(*item, "duc")["rouge1"] == pytest.approx(100 * 3 / 8)
    assert mean_rouge(*item, "gigaword")["rouge1"] == pytest.approx(50)


def test_both_spellings_of_the_unknown_word_match_in_english():
    assert mean_rouge(["mayor <unk> quits"], [["mayor UNK quits"]], "gigaword") == ALL


def test_identical_chinese_scores_100_however_it_is_spaced():
    assert mean_rouge(["银行 下调\u3000利率"], [["银行下调利率"]], "lcsts") == ALL


def test_different_rare_characters_never_match():
    assert mean_rouge(["𠀀龘"], [["𠀁靐"]], "lcsts") == NONE


@pytest.mark.parametrize("unknown", ["<unk>", "UNK"])
def test_an_unknown_character_is_one_token_that_matches_nothing(unknown):
    scores = mean_rouge([f"银行{unknown}涨"], [[f"银行{unknown}涨"]], "lcsts")
    assert scores == pytest.approx({"rouge1": 75, "rouge2": 33.333, "rougeL": 75})


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_empty_headline_scores_zero_and_counts_in_the_mean(protocol):
    scores = mean_rouge(["", "red fox"], [["red fox"]] * 2, protocol)
    assert scores == dict.fromkeys(METRICS, 50)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [], "duc"), "1 headlines, but references for 0"),
        (([], [], "duc"), "no headlines"),
        ((["a"], [["a"]], "cnn"), "no protocol 'cnn': choose duc, gigaword, lcsts"),
    ],
)
def test_unusable_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        mean_rouge(*arguments)


def test_a_bare_string_is_not_taken_for_one_reference_a_letter():
    with pytest.raises(TypeError, match="sequence of references"):
        mean_rouge(["red fox"], ["red fox"], "duc")
