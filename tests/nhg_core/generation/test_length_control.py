"""fixLen and fixRng against exhaustive search, and a learnt length against its request."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.generation.headline_generator import HeadlineGenerator, benchmark_headlines
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import load_model
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.train import train
from tests.toy import (
    ARCHITECTURES,
    CPU,
    THINGS,
    every_headline,
    log_probs_of,
    random_model,
    write_corpus,
)
from tests.toy_systems import random_system, settings_of

WORDS = ("dog", "bb", "cccccc")


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(list(ARCHITECTURES)),
    st.integers(0, 1_000),
    st.integers(6, 12),
    st.sampled_from(["fixlen", "fixrng"]),
)
def test_a_wide_beam_finds_the_likeliest_that_the_rule_allows(architecture, seed, limit, rule):
    model = random_model(architecture, words=WORDS, seed=seed)
    source, allowed = model.encode_source("bb dog", "bb dog"), {}
    headlines = every_headline(model, source, range(1, 5))
    for ids, score in zip(headlines, log_probs_of(model, source, headlines).tolist(), strict=True):
        text = " ".join(model.vocabulary.words[word] for word in ids[:-1])
        is_full = len(f"{text} cccccc") > limit
        if len(text) <= limit and (is_full if rule == "fixlen" else len(text) >= limit - 5):
            allowed[text] = score
    config = DecodeConfig(beam=900, max_bytes=limit, length_control=rule, replace_unknown=False)
    [actual] = benchmark_headlines(model, ["bb dog"], config)
    assert allowed[actual] == pytest.approx(max(allowed.values()), abs=1e-4)


def test_fixlen_and_fixrng_fill_the_room_that_a_plain_limit_leaves():
    model, lengths = random_model("paper", scale=1.0), {}
    model.network.output.words.bias.data[EOS_ID] = 3.0
    for rule in ("limit", "fixlen", "fixrng"):
        config = DecodeConfig(beam=4, max_bytes=40, length_control=rule)
        [actual] = benchmark_headlines(model, ["a bb"], config)
        lengths[rule] = len(actual.encode())
    assert lengths["limit"] < 25 < min(lengths["fixlen"], lengths["fixrng"])
    assert max(lengths.values()) <= 40


def test_fixlen_writes_the_most_words_where_they_cannot_fill_the_bytes():
    config = DecodeConfig(beam=4, max_words=6, max_bytes=400, length_control="fixlen")
    [actual] = benchmark_headlines(random_model("paper", scale=1.0), ["a bb"], config)
    assert len(actual.split()) == 6


@pytest.mark.parametrize(("target", "most", "told"), [(75, 30, 30), (20, 30, 20), (None, 30, 30)])
def test_a_model_is_never_asked_for_more_than_it_may_write(target, most, told):
    config = DecodeConfig(beam=2, max_words=3, target_bytes=target, max_bytes=most)
    [[actual]] = HeadlineGenerator(random_system("len-emb"), config).from_tokenized(["a bb"])
    assert actual.source.wanted_bytes == told


@pytest.mark.parametrize("rule", ["fixlen", "fixrng"])
@pytest.mark.parametrize("architecture", ["t5", "pegasus"])
def test_a_backbone_writes_within_the_limit_under_either_rule(architecture, rule):
    config = DecodeConfig(beam=4, max_bytes=40, length_control=rule)
    [actual] = benchmark_headlines(random_model(architecture), ["a bb"], config)
    assert 0 < len(actual.encode()) <= 40


def test_duc_asks_for_its_own_length_only_where_the_settings_ask_for_none():
    plain = DecodeConfig().for_protocol("duc")
    assert (plain.min_words, plain.target_bytes, plain.max_bytes) == (10, 75, None)
    for config in (DecodeConfig(max_bytes=30), DecodeConfig(target_bytes=30)):
        assert config.for_protocol("duc") == config


@pytest.mark.parametrize("name", ["len-emb", "len-init"])
@pytest.mark.slow
def test_a_learnt_length_follows_the_request_uncut(name, tmp_path):
    """The article says nothing of the headline's length, so only the request can."""
    choose = random.Random(0)
    pairs = [
        (f"a {thing} opened", " ".join([thing] * choose.randint(2, 13)))
        for thing in choose.choices(THINGS, k=420)
    ]
    corpus = write_corpus(tmp_path / "corpus", train=pairs[:400], validation=pairs[400:])
    changes = ["model.embedding_size=16", "model.hidden_size=32", "model.encoder_size=8"]
    changes += ["mle.batch_size=16", "mle.max_steps=200", "mle.learning_rate=0.01", "mle.dropout=0"]
    train(corpus, str(tmp_path / "model"), settings_of(name, *changes), "mle")
    model = load_model(str(tmp_path / "model"), CPU)
    for wanted in (30, 50, 75):
        config = DecodeConfig(beam=2, target_bytes=wanted)
        actual = benchmark_headlines(model, [f"a {thing} opened" for thing in THINGS], config)
        assert sum(map(len, actual)) / len(actual) == pytest.approx(wanted, abs=5)
