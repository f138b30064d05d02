"""What may never be printed, whatever a network would like to write."""

import re
from functools import cache
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.checks.numbers import Numbers
from nhg_core.decoding.text_rules import NoDanglingEnd
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.kernels import low_precision
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import load_model
from nhg_core.models.interface import HeadlineModel, StepOutput
from nhg_core.models.vocabulary import EOS_ID, UNK_ID
from nhg_core.text.config import TextConfig
from tests.headlines import article_headlines
from tests.toy import CPU, random_model

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
WORDS = ("##", "#.#", "#", "-lrb-", "-rrb-", "``", "##-year-old", "five", "the", "rate", "up", ".")
PARTS = ["Rates", "rose", "4.25", "12", "(", ")", "#5", "<unk>", "UNK", "1,300", "Zürau", '"', "$7"]
CHINESE = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)


@cache
def fond_of_numbers(architecture, seed):
    """A random network that likes nothing better than digits and placeholders."""
    model = random_model(architecture, words=WORDS, seed=seed, scale=2.0)
    if not model.vocabulary.is_subword:
        return model
    step, liked = model.network.step, model.vocabulary.encode_target(["1 2 3 4 5 . , # 7 0 UNK"])
    [word, _] = model.vocabulary.encode_target(["of"])

    def biased(*arguments):
        actual = step(*arguments)
        actual.log_probs[..., liked] += 4
        # Random pieces need never make a word that fits, so one short word is always in reach.
        actual.log_probs[..., word] = actual.log_probs.amax(dim=-1) + 0.1 * (arguments[2] == EOS_ID)
        return actual._replace(log_probs=actual.log_probs.log_softmax(dim=-1))

    model.network.step = biased
    return model


@quick
@given(
    st.sampled_from(["small", "paper", "flan"]),
    st.integers(0, 2),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=8).map(" ".join),
    st.none() | st.integers(8, 30),
    st.integers(1, 3),
    st.sampled_from(["sentence", "title"]),
)
def test_no_placeholder_or_foreign_number_is_printed(architecture, seed, text, limit, beam, case):
    article = f"Banks in the city say that {text} is the rate today."
    config = DecodeConfig(beam=beam, max_words=5, min_words=2, max_bytes=limit)
    [actual] = HeadlineGenerator(fond_of_numbers(architecture, seed), config, beam).from_articles(
        [article], case
    )
    assert actual or limit or architecture != "small"  # the one that can copy the article's words
    for headline, *_ in actual:
        assert not re.search(r"#|<unk>|-[lr]rb-|\bfive\b", headline, re.IGNORECASE)
        assert set(FIGURE.findall(headline)) <= set(FIGURE.findall(article))
        assert len(headline.encode()) <= (limit or 999)


@quick
@given(st.integers(0, 1_000), st.text("城市涨了12.3 ", min_size=1, max_size=12))
def test_chinese_digits_add_up_to_the_articles_numbers_only(seed, text):
    model = random_model("small", words=tuple("123.四城"), seed=seed, text=CHINESE)
    [headline] = article_headlines(model, [f"城市涨了城{text}"], DecodeConfig(beam=2, min_words=3))
    assert headline
    assert "四" not in headline
    assert set(FIGURE.findall(headline)) <= set(FIGURE.findall(text))


def test_a_refused_number_gives_way_to_the_next_likeliest_word():
    model = random_model("paper", words=("##", "rises"))
    with torch.no_grad():
        model.network.output.words.bias[2:] = torch.tensor([100.0, 50.0])
    config = DecodeConfig(beam=1, max_words=1)
    assert article_headlines(model, ["Up by 47.", "Up by 4."], config) == ["47", "Rises"]


class Reciting(HeadlineModel):
    """Would write one headline. It likes stopping early second best, and nothing else at all."""

    copies = False

    def __init__(self, ids, size):
        super().__init__()
        self.table = torch.nn.Parameter(torch.full((len(ids) + 200, size), -30.0), False)
        self.table[:, EOS_ID] = -5.0
        self.table[range(len(ids)), ids] = 0.0

    def encode(self, sources, details=()):
        return (sources,)

    def init_state(self, encoding, hypotheses):
        return (torch.zeros(len(encoding[0]), hypotheses, dtype=torch.long),)

    def step(self, encoding, state, previous, shortlist=None):
        attention = torch.ones(*previous.shape, encoding[0].shape[1])
        return StepOutput(self.table[state[0]].log_softmax(dim=-1), attention, (state[0] + 1,))

    def score(self, encoding, headlines):
        raise NotImplementedError


def reciting(headline):
    model = random_model("t5")
    model.network = Reciting(
        model.vocabulary.encode_target(headline.split()), len(model.vocabulary)
    )
    return model


@pytest.mark.parametrize("beam", [1, 3])
def test_a_limit_gives_the_whole_headline_or_none(beam):
    model, whole = reciting("Harn negotiates quizzically"), "Harn negotiates quizzically"
    assert len(model.vocabulary.encode_target(["negotiates"])) > 4
    for limit in range(4, 29):
        [actual] = article_headlines(model, [whole], DecodeConfig(beam=beam, max_bytes=limit))
        assert actual == (whole if limit >= len(whole) else "")


@pytest.mark.parametrize("wanted", ["Quizzically sells", "UNK sells"])
def test_a_first_word_that_is_refused_is_not_garbled(wanted):
    [actual] = article_headlines(
        reciting(wanted), ["Harn sold it."], DecodeConfig(beam=1, max_bytes=9)
    )
    assert not re.search(r"quiz|\bunk|^un", actual.lower())


@quick
@given(st.integers(0, 1_000), st.integers(3, 16))
def test_a_limit_never_cuts_a_latin_word_in_chinese(seed, limit):
    model = random_model("small", words=tuple("iP城"), seed=seed, text=CHINESE)
    config = DecodeConfig(beam=2, max_bytes=limit, max_words=12)
    [headline] = article_headlines(model, ["小城卖iPhone和Pro"], config)
    assert not re.search("[a-z]", re.sub("iphone|pro", "", headline.lower()))


@pytest.mark.parametrize(
    "article",
    [
        "Nearby Harn sold its old ferry on Friday, officials said. Photo: Harn Post",
        "Breaking! Nearby Harn sold its old ferry on Friday, officials said.",
        "NEARBY HARN SOLD ITS OLD FERRY ON FRIDAY, OFFICIALS SAID.",
    ],
)
def test_articles_as_people_paste_them_get_their_headline(article, toy_model):
    model = load_model(toy_model, CPU)
    assert article_headlines(model, [article], model.decode) == ["Harn sells ferry"]


def test_a_number_in_pieces_is_written_whole_or_not_at_all():
    model, config = reciting("Harn pays 1,250"), DecodeConfig(beam=2)
    actual = article_headlines(model, ["Harn paid 1,250 pounds.", "Harn paid 1,255."], config)
    assert actual[0] == "Harn pays 1,250"
    assert set(FIGURE.findall(actual[1])) <= {"1,255"}


def test_a_headline_does_not_end_on_a_word_that_promises_more():
    model = reciting("Harn sells to the")
    model.network.table[:, EOS_ID] += 4 + torch.arange(len(model.network.table)) / 10
    [actual] = article_headlines(
        model, ["Harn sold it."], DecodeConfig(beam=2, min_words=2, max_bytes=17)
    )
    assert actual == "Harn sells"


def test_a_model_that_keeps_unknown_words_still_prints_none():
    model = random_model("paper")
    with torch.no_grad():
        model.network.output.words.bias[UNK_ID] = 100.0
    config = DecodeConfig(beam=1, max_words=1, replace_unknown=False)
    assert article_headlines(model, ["Zürau Zürau Zürau"], config) == ["Zürau"]


@pytest.mark.parametrize(
    ("headline", "is_covered", "may_become_so"),
    [
        ("Rate at 4.25 for 12", True, True),
        ("Rate at 4", False, True),
        ("Rate at 4.", False, True),
        ("Rate at 4 now", False, False),
        ("Rate at 25", False, False),
        ("Six of 12 million", True, True),
        ("Seven", False, True),  # or Seventh
        ("Seven banks", False, False),
        ("Twenty-six banks", False, False),
        ("Forty-two banks", True, True),
        ("Two banks", False, False),
        ("三十五人", True, True),
        ("三十", False, True),
        ("五人", False, False),
        ("One of thousands", True, True),
    ],
)
def test_which_numbers_an_article_covers(headline, is_covered, may_become_so):
    numbers = Numbers("Six banks lent 12 mln dlrs at 4.25 pct to forty-two of 三十五.")
    assert (numbers.cover(headline), numbers.cover(headline, True)) == (is_covered, may_become_so)


@pytest.mark.parametrize(
    ("text", "has_byte_limit", "is_fine"),
    [
        ("Harn wins Group A", False, True),
        ("Harn wins in A", False, False),
        ("Harn buys McDonald's", False, True),
        ("Harn meets Poland's", True, False),
    ],
)
def test_a_letter_or_a_possessive_ends_a_headline_only_where_it_can(text, has_byte_limit, is_fine):
    assert NoDanglingEnd(has_byte_limit).ends_well(text) == is_fine


def test_a_token_too_long_to_print_is_never_copied():
    model = random_model("small")
    torch.nn.init.constant_(model.network.output.gate.bias, -100.0)
    actual = HeadlineGenerator(model, DecodeConfig(max_words=2), 5).from_articles(
        [f"A yak ran {'x' * 5_000}"]
    )
    assert actual[0]
    assert all("xx" not in candidate.headline.lower() for candidate in actual[0])


def test_the_generators_of_one_model_can_share_their_converted_weights(monkeypatch):
    monkeypatch.setattr("nhg_core.kernels.low_precision._SMALLEST_WEIGHT", 1)
    model, converted, counts = random_model("small"), {}, []
    with patch.object(low_precision, "_float32", wraps=low_precision._float32) as converting:
        for limit in (20, 30):
            HeadlineGenerator(
                model, DecodeConfig(max_bytes=limit), converted=converted
            ).from_articles(["a bb cccc"])
            counts.append(converting.call_count)
    assert 0 < counts[0] == counts[1]
