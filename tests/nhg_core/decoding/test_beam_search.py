import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import (
    HeadlineGenerator,
    benchmark_headlines,
)
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID
from nhg_core.text.config import TextConfig
from tests.headlines import article_headlines
from tests.toy import ARCHITECTURES, CPU, every_headline, log_probs_of, random_model

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
architectures = st.sampled_from(list(ARCHITECTURES))
seeds = st.integers(0, 10_000)
WORDS = ["a", "bb", "cccc", "zebra", "café", "12"]
articles = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)


@quick
@given(architectures, seeds, articles, st.integers(1, 3), st.none() | st.integers(5, 12))
def test_a_wide_beam_equals_exhaustive_search(architecture, seed, article, min_words, max_bytes):
    model = random_model(architecture, seed=seed)
    source = model.encode_source(article, article)
    spelling = dict(enumerate(model.vocabulary.words)) | dict(
        zip(source.ids, source.surface, strict=True)
    )
    scores = {}
    headlines = every_headline(model, source, range(min_words, 4))
    for ids, score in zip(headlines, log_probs_of(model, source, headlines).tolist(), strict=True):
        text = " ".join(spelling[word] for word in ids[:-1])
        if len(text.encode()) <= (max_bytes or 99):
            scores[text] = score
    config = DecodeConfig(
        beam=700, min_words=min_words, max_words=3, max_bytes=max_bytes, replace_unknown=False
    )
    [actual] = benchmark_headlines(model, [article], config)
    assert scores[actual] == pytest.approx(max(scores.values()), abs=1e-4)


@quick
@given(architectures, seeds, articles, st.booleans(), st.sampled_from([0.0, 1.0]))
def test_candidates_are_the_likeliest_that_meet_the_constraint_in_the_order_of_their_scores(
    architecture, seed, article, allow_repeats, penalty
):
    model = random_model(architecture, words=("dog", "bb", "cccc"), seed=seed)
    source = model.encode_source(article, article)
    spelling = dict(enumerate(model.vocabulary.words))
    spelling |= dict(zip(source.ids, source.surface, strict=True))
    headlines, expected = every_headline(model, source, [1, 2]), {}
    for ids, score in zip(headlines, log_probs_of(model, source, headlines).tolist(), strict=True):
        if allow_repeats or len(set(ids)) == len(ids):
            expected[" ".join(spelling[word] for word in ids[:-1])] = score / len(ids) ** penalty
    config = DecodeConfig(
        beam=100,
        max_words=2,
        replace_unknown=False,
        allow_repeats=allow_repeats,
        length_penalty=penalty,
    )
    [actual] = HeadlineGenerator(model, config, candidates=3).from_tokenized([article])
    best = sorted(expected.values(), reverse=True)[:3]
    assert [item.score for item in actual] == pytest.approx(best, abs=1e-4)
    assert [expected[item.headline] for item in actual] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("architecture", ["small", "paper", "flan", "bart"])
def test_each_headline_has_the_length_asked_for(architecture):
    generator = HeadlineGenerator(random_model(architecture), DecodeConfig(beam=3))
    actual = generator.from_tokenized(["a zebra bb"] * 3, lengths=[1, 5, 3])
    assert [len(item.headline.split()) for [item] in actual] == [1, 5, 3]


@quick
@given(architectures, seeds, articles)
def test_a_beam_of_one_is_greedy(architecture, seed, article):
    network = (model := random_model(architecture, seed=seed)).network
    source = model.encode_source(article)
    encoding = network.encode(pad([source.ids], CPU))
    state, greedy = network.init_state(encoding, 1), [EOS_ID]
    while len(greedy) == 1 or (greedy[-1] != EOS_ID and len(greedy) <= 8):
        step = network.step(encoding, state, torch.tensor([greedy[-1:]]))
        first = len(greedy) == 1  # a headline is never empty
        greedy.append(int(step.log_probs[0, 0, int(first) :].argmax()) + first)
        state = step.state
    [[actual]] = HeadlineGenerator(model, DecodeConfig(beam=1, max_words=8)).search_tokenized(
        [article]
    )
    assert list(actual.ids[:-1]) == [word for word in greedy if word != EOS_ID]


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "flan", "bart"])
@pytest.mark.parametrize(
    "limits",
    [{}, {"min_words": 4, "max_bytes": 18}, {"allow_repeats": False, "selection": "mbr"}],
)
def test_headlines_are_the_same_alone_batched_and_reordered(architecture, limits):
    model, rng = random_model(architecture, seed=3), random.Random(0)
    lines = [" ".join(rng.choices(WORDS, k=rng.randrange(12))) for _ in range(25)]
    if model.vocabulary.is_subword:
        lines, model.vocabulary.max_ids = lines[:9], lambda words: words + 2
    config = DecodeConfig(beam=3, max_words=8, batch_size=7, **limits)
    alone = [benchmark_headlines(model, [line], config)[0] for line in lines]
    assert len(set(alone)) > 3
    assert benchmark_headlines(model, lines, config) == alone
    assert benchmark_headlines(model, lines[::-1], config) == alone[::-1]


@quick
@given(architectures, seeds, articles, st.integers(1, 6), st.integers(0, 12), st.integers(1, 4))
def test_both_limits_hold_for_the_printed_text(architecture, seed, article, words, spare, beam):
    model = random_model(architecture, words=("a", "bb", "##", "café"), seed=seed)
    config = DecodeConfig(beam=beam, min_words=words, max_bytes=2 * words - 1 + spare)
    for write in (benchmark_headlines, article_headlines):
        [headline] = write(model, [article], config)
        assert len(headline.encode()) <= config.max_bytes
    assert len(benchmark_headlines(model, [article], config)[0].split()) >= words


def test_limits_that_cannot_both_hold_are_refused():
    with pytest.raises(InputError, match=r"10 word.* cannot fit in 12 byte"):
        benchmark_headlines(random_model(), ["a"], DecodeConfig(min_words=10, max_bytes=12))


def always_writing(word, **options):
    model = random_model("paper", **options)
    with torch.no_grad():
        model.network.output.words.bias[word] = 100.0
    return model


@pytest.mark.parametrize("seed", range(4))
def test_the_unknown_word_becomes_the_most_attended_source_word(seed):
    network = (model := always_writing(UNK_ID, seed=seed)).network
    source = model.encode_source(article := "gnu a yak zebra okapi")
    encoding = network.encode(pad([source.ids], CPU))
    step = network.step(encoding, network.init_state(encoding, 1), torch.tensor([[EOS_ID]]))
    config = DecodeConfig(max_words=1, beam=1)
    assert benchmark_headlines(model, [article], config) == [source.words[step.attention.argmax()]]
    plain = config.model_copy(update={"replace_unknown": False})
    assert benchmark_headlines(model, [article], plain) == ["<unk>"]


def test_a_masked_number_gets_back_the_digits_of_the_source():
    model, config = always_writing(2, words=("##",)), DecodeConfig(max_words=1, beam=1)
    assert benchmark_headlines(model, ["in 1998 , 47 left", "## left"], config) == ["47", "##"]


def test_chinese_is_read_by_character_and_written_without_spaces():
    text = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)
    model = always_writing(2, words=("城",), text=text)
    config = DecodeConfig(beam=1, max_bytes=10)
    assert benchmark_headlines(model, ["小城新开图书馆"], config) == ["城城城"]


def test_an_empty_line_gives_an_empty_headline():
    for write in (benchmark_headlines, article_headlines):
        actual = write(random_model(), ["", "a bb cccc", "  "], DecodeConfig())
        assert [bool(headline) for headline in actual] == [False, True, False]
