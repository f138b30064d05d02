"""A network that gives no attention weights, through search, sampling, MLE and MRT."""

import pytest
import torch

from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.encoder_decoder import EncoderDecoder
from nhg_core.models.interface import pad
from nhg_core.models.sampling import align, sample
from nhg_core.models.vocabulary import NO_POSITION, UNK_ID
from nhg_core.training.train import train
from pipelines.settings import load_settings
from tests.toy import random_model, without_attention


def test_a_word_aligns_with_its_first_position_and_unk_with_none():
    sources, words = pad([[5, 7, 7], [7]]), torch.tensor([[7, 6, UNK_ID]] * 2)
    positions = align(words, None, sources, replace_unknown=True)
    assert positions.tolist() == [[1, NO_POSITION, NO_POSITION], [0, NO_POSITION, NO_POSITION]]


def test_the_same_words_are_sampled():
    sources, noise, limits = pad([[2, 6, 3], [4]]), torch.rand(2, 20, 5), torch.tensor([5, 3])
    expected = sample(random_model().network, sources, noise, limits, replace_unknown=False)
    actual = sample(without_attention(random_model()).network, sources, noise, limits)
    torch.testing.assert_close(actual, expected)  # no source has a word twice


@pytest.mark.parametrize("max_bytes", [None, 9])
def test_the_search_finds_the_same_headlines(max_bytes):
    config = DecodeConfig(beam=3, min_words=2, max_words=4, max_bytes=max_bytes)
    with_unk = config.model_copy(update={"replace_unknown": False})
    articles = ["a zebra bb", "cccc"]
    plain = HeadlineGenerator(random_model(), with_unk)
    blind = HeadlineGenerator(without_attention(random_model()), config)
    expected, actual = (
        [[headline.ids for headline in ranked] for ranked in generator.search_tokenized(articles)]
        for generator in (plain, blind)
    )
    assert all(actual)
    assert actual == expected


def test_both_stages_train(toy_corpus, tmp_path, monkeypatch):
    step = EncoderDecoder.step
    monkeypatch.setattr(EncoderDecoder, "step", lambda *args: step(*args)._replace(attention=None))
    changes = ["mle.max_steps=3", "mrt.max_steps=2", "mrt.samples=3", "decode.max_words=4"]
    config, mle = load_settings("tiny", None, changes), str(tmp_path / "mle")
    assert train(toy_corpus, mle, config, "mle").steps == 3
    assert train(toy_corpus, str(tmp_path / "mrt"), config, "mrt", mle).steps == 2
