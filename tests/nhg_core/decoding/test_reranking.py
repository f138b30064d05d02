from math import exp
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.checks.repetition import repeats_word
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.constraints import Hypothesis
from nhg_core.decoding.reranking import rerank
from nhg_core.generation.headline_generator import decode_set
from nhg_core.models.decode_config import DecodeConfig, TuneConfig
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.text.language import CHINESE, ENGLISH
from nhg_core.training.decode_tuning import tune
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.stop_signals import StopSignals
from nhg_core.training.validation import validate
from pipelines.settings import load_settings
from tests.toy import random_model

texts = st.lists(st.sampled_from(["bank", "banks", "cuts", "rate", "a"]), min_size=1, max_size=5)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.dictionaries(texts.map(" ".join), st.floats(-9, 0), min_size=1, max_size=5))
def test_mbr_ranks_by_the_expected_official_rouge(log_probs):
    hypotheses = [Hypothesis((0,), (), log_prob, text) for text, log_prob in log_probs.items()]
    actual = rerank(hypotheses, DecodeConfig(selection="mbr"), ENGLISH)
    total = sum(map(exp, log_probs.values()))
    for headline, score, *_ in actual:
        expected = sum(
            exp(log_prob) / total * fmean(mean_rouge([headline], [[other]], "gigaword").values())
            for other, log_prob in log_probs.items()
        )
        assert 100 * score == pytest.approx(expected)
    assert [item.score for item in actual] == sorted((item.score for item in actual), reverse=True)


def test_tuning_keeps_the_settings_that_score_best_when_decoded_one_by_one():
    model = random_model("small", words=("dog", "bb", "cccc"), scale=1.5)
    model.decode = start = DecodeConfig(beam=4, max_words=6)
    sources = ["dog zebra bb", "cccc yak", "bb bb gnu dog", "okapi cccc dog"]
    validation = EvaluationSet("validation", sources, [(source,) for source in sources], "gigaword")
    duc = EvaluationSet("duc2003", sources, validation.references, "duc")
    grid = TuneConfig(length_penalty="0,1,3", selection="likeliest,mbr", duc_min_words="1,5")
    account = tune(model, grid, validation, duc)
    tuned, trials = model.decode, account["trials"]
    assert tuned == start.model_copy(update=account["chosen"]) != start
    for items, before, count in (validation, start, 6), (duc, tuned, 2):
        own = [trial for trial in trials if trial["set"] == items.name]
        assert len(own) == count
        for trial in own:
            model.decode = before.model_copy(update=trial["settings"])
            scores = mean_rouge(decode_set(model, items), items.references, items.protocol)
            assert trial["score"] == pytest.approx(fmean(scores.values()))
        assert max(own, key=lambda item: item["score"])["settings"].items() <= dict(tuned).items()


def test_a_decoding_setting_that_the_user_gives_is_not_tuned():
    assert load_settings("small").tune.length_penalty
    tuning = load_settings("small", None, ["decode.length_penalty=0.3"]).tune
    assert (tuning.length_penalty, bool(tuning.selection)) == ((), True)
    assert load_settings("paper").tune == TuneConfig()


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("police arrest police chief", ENGLISH, True),
        ("Attacks follow attack", ENGLISH, True),
        ("Japan's yen falls in Japan", ENGLISH, True),
        ("talks in in paris", ENGLISH, True),
        ("u.s. and u.n. in talks in the north of the city", ENGLISH, False),
        ("## dead , ## hurt", ENGLISH, False),
        ("北京开通北京地铁", CHINESE, True),
        ("天天向上的人和人才", CHINESE, False),
    ],
)
def test_what_counts_as_a_repeat(text, language, expected):
    assert repeats_word(text, language) == expected


def test_a_checkpoint_can_be_judged_under_the_ranking_that_suits_it():
    model = random_model("small", words=("dog", "bb", "cccc"), scale=1.5)
    model.decode = DecodeConfig(beam=4, max_words=6)
    sources = ["dog zebra bb", "cccc yak", "bb bb gnu dog", "okapi cccc dog"]
    items = EvaluationSet("validation", sources, [(source,) for source in sources], "gigaword")
    grid = {"length_penalty": "0,3", "selection": "likeliest,mbr"}
    with StopSignals() as signals:
        plain, suited = (
            validate(
                model,
                [items],
                TuneConfig(**grid, at_checkpoints=item),
                DistributedContext(),
                None,
                signals,
            ).score
            for item in (False, True)
        )
    scores = [trial["score"] for trial in tune(model, TuneConfig(**grid), items, None)["trials"]]
    assert (plain, suited) == pytest.approx((scores[0], max(scores)))
    assert suited > plain
