"""ABS+: its features, the search that adds them, and the tuning of their weights."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.constraints import Hypothesis
from nhg_core.decoding.mert import feature_counts
from nhg_core.generation.headline_generator import HeadlineGenerator, decode_set
from nhg_core.models.decode_config import DecodeConfig, TuneConfig
from nhg_core.models.vocabulary import EOS_ID, Source
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.training.decode_tuning import tune
from tests.toy import every_headline, log_probs_of
from tests.toy_systems import random_system

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
ids = st.lists(st.integers(1, 4), min_size=1, max_size=6)


def plain_counts(source, headline):
    def shared(n):
        grams = {tuple(source[i : i + n]) for i in range(len(source))}
        return sum(tuple(headline[i : i + n]) in grams for i in range(len(headline) - n + 1))

    def goes_back(last, word):
        return any(
            word in source[:position] for position, item in enumerate(source) if item == last
        )

    return [shared(1), shared(2), shared(3), sum(map(goes_back, headline, headline[1:]))]


@quick
@given(ids, ids)
def test_the_features_equal_a_plain_count(source, headline):
    hypothesis = Hypothesis((*headline, EOS_ID), source=Source([], [], source))
    assert feature_counts(hypothesis, None) == plain_counts(source, headline)


@quick
@given(st.integers(0, 1_000), st.tuples(*[st.floats(-2, 2)] * 4))
def test_the_search_maximises_the_log_probability_plus_the_weighted_features(seed, weights):
    model = random_system("abs", seed=seed)
    source, expected = model.encode_source("bb a cccc a"), {}
    headlines = every_headline(model, source, [3])
    for words, score in zip(
        headlines, log_probs_of(model, source, headlines).tolist(), strict=True
    ):
        counts = plain_counts(source.ids, words[:-1])
        expected[words] = score + sum(a * b for a, b in zip(counts, weights, strict=True))
    config = DecodeConfig(beam=99, min_words=3, max_words=3, extractive=weights)
    [[best], _] = HeadlineGenerator(model, config).from_tokenized(["bb a cccc a", "a a a a a a"])
    assert expected[best.ids] == pytest.approx(max(expected.values()), abs=1e-4)
    assert best.log_prob == pytest.approx(expected[best.ids], abs=1e-4)


def evaluation_set(name, protocol):
    sources = ["dog cat", "hen pig", "cow dog", "pig cat", "cat hen"]
    return EvaluationSet(name, sources, [(text,) for text in sources], protocol)


@pytest.mark.parametrize("has_duc", [False, True])
def test_tuning_finds_weights_that_help_under_each_protocol(has_duc):
    model = random_system("abs", words=("dog", "cat", "hen", "pig", "cow"), scale=1.0)
    model.decode = DecodeConfig(min_words=2, max_words=2, duc_min_words=2)
    validation, duc = evaluation_set("validation", "gigaword"), evaluation_set("duc2003", "duc")

    def score():
        return mean_rouge(decode_set(model, validation), validation.references, "gigaword")

    before = score()
    account = tune(model, TuneConfig(extractive_rounds=4), validation, duc if has_duc else None)
    assert account["sets"] == ["validation", *["duc2003"] * has_duc]
    assert model.decode.extractive == account["chosen"]["extractive"]
    assert model.decode.duc_extractive == account["chosen"].get("duc_extractive")
    assert model.decode.extractive[3] <= 0
    assert before["rouge2"] < 50 < score()["rouge2"]


def test_weights_that_suit_ducs_recall_lengthen_no_other_headline():
    model = random_system("abs", words=("dog", "cat", "hen", "pig", "cow"), scale=0.1)
    model.decode = DecodeConfig(max_words=4, duc_min_words=1)
    sources = ["dog cat hen pig", "cow pig hen cat"]
    validation = EvaluationSet("validation", sources, [("dog",), ("cow",)], "gigaword")
    duc = EvaluationSet("duc2003", sources, [(text,) for text in sources], "duc")
    tune(model, TuneConfig(extractive_rounds=2), validation, duc)
    assert [len(text.split()) for text in decode_set(model, duc)] == [4, 4]
    assert [len(text.split()) for text in decode_set(model, validation)] == [1, 1]


@pytest.mark.parametrize("max_bytes", [None, 30])
def test_duc_takes_its_own_weights_or_else_the_general_ones(max_bytes):
    general = DecodeConfig(extractive="1,0,0,0", max_bytes=max_bytes)
    both = DecodeConfig(extractive="1,0,0,0", duc_extractive="2,0,0,0", max_bytes=max_bytes)
    assert general.for_protocol("duc").extractive == both.for_protocol("gigaword").extractive
    assert both.for_protocol("duc").extractive == (2, 0, 0, 0)


def test_weights_that_the_user_gave_are_not_tuned_away():
    model = random_system("abs")
    model.decode = DecodeConfig(extractive="1,0,0,-1")
    assert not tune(model, TuneConfig(extractive_rounds=1), evaluation_set("v", "gigaword"), None)
    assert model.decode.extractive == (1, 0, 0, -1)
