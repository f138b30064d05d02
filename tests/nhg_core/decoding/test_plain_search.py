"""The search and its incremental spelling, against the plain forms that read whole prefixes."""

from functools import cache, partial

import pytest
import tokenizers
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.decoding.spelling import Speller, Spelling
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.models.backbone.tokenizer import SubwordVocabulary
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.vocabulary import NO_POSITION, Source
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from tests.plain_search import plain_search
from tests.toy import random_model

CHINESE = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)
WORDS = ("the", "in", "ferry", "ferries", "##", "five", "'s", ",", ".", "$", "-lrb-", "u.s.", "``")
CHARACTERS = tuple("城市涨三十12.ip！")
ENGLISH_PARTS = ["Harn", "ferry", "sold", "the", "12", "4.5", "Zürau", "five", "U.S.", "$7", '"a"']
CHINESE_PARTS = ["城市", "涨", "三十", "12", "1.2", "ip", "Pi", "！", "新"]


def seeded(examples):
    return settings(max_examples=examples, deadline=None, derandomize=True, database=None)


@cache
def model_of(kind, seed):
    if kind == "chinese":
        return random_model("small", words=CHARACTERS, seed=seed, scale=3.0, text=CHINESE)
    model = random_model(kind, words=WORDS, seed=seed, scale=3.0)
    if model.vocabulary.is_subword:
        model.vocabulary.max_ids = lambda words: words + 3  # or one word would go on and on
        # Both searches spell the same few ids many times over.
        spell = cache(partial(model.vocabulary.decode, positions=(), source=None))
        model.vocabulary.decode = lambda ids, *_: spell(tuple(ids))
    return model


@st.composite
def configs(draw):
    max_bytes = draw(st.none() | st.integers(9, 30))
    controls = ["limit", "fixlen", "fixrng"] if max_bytes else ["limit"]
    return DecodeConfig(
        beam=draw(st.integers(1, 5)),
        min_words=draw(st.integers(1, 4)),
        max_words=draw(st.integers(4, 7)),
        max_bytes=max_bytes,
        length_control=draw(st.sampled_from(controls)),
        allow_repeats=draw(st.booleans()),
        replace_unknown=draw(st.booleans()),
        extractive=draw(st.sampled_from([None, None, (1.0, 0.5, 0.25, -1.0)])),
    )


def check(kind, data):
    model, config = model_of(kind, data.draw(st.integers(0, 3))), data.draw(configs())
    parts, gap = (CHINESE_PARTS, "") if kind == "chinese" else (ENGLISH_PARTS, " ")
    text = st.lists(st.sampled_from(parts), min_size=1, max_size=6).map(gap.join)
    texts = data.draw(st.lists(text, min_size=1, max_size=3))
    n_best, is_printed = data.draw(st.integers(1, config.beam)), data.draw(st.booleans())
    generator, lengths = HeadlineGenerator(model, config, n_best), None
    if is_printed:
        actual = generator.search_openings(texts)
    else:
        lengths = [data.draw(st.sampled_from([0, 0, 0, 1, 3])) for _ in texts]
        actual = generator.search_tokenized(texts, lengths)
    with LinearPrecision("float32"):  # as in a search, so that the scores agree to the last bit
        expected = plain_search(model, texts, config, n_best, is_printed, lengths)
    assert [[h[:4] for h in row] for row in actual] == [[p[:4] for p in row] for row in expected]


@pytest.mark.parametrize("kind", ["paper", "small", "chinese"])
@seeded(40)
@given(data=st.data())
def test_a_word_models_hypotheses_are_those_of_the_plain_search(kind, data):
    check(kind, data)


@seeded(14)
@given(data=st.data())
def test_a_backbones_hypotheses_are_those_of_the_plain_search(data):
    check("flan", data)


def spells_as_a_whole(vocabulary, text, ids):
    join, source = partial(detokenise, config=text), Source([], [], [])
    speller, spelling = Speller(vocabulary, join, text), Spelling()
    settled, words, size = "", 0, 0
    for length, token_id in enumerate(ids, 1):
        spelling = speller.extend(spelling, token_id, NO_POSITION, source)
        words, size = words + spelling.added_words, size + spelling.added_bytes
        tokens = vocabulary.decode(ids[:length], [NO_POSITION] * length, source)
        whole = join(tokens)
        assert (settled + spelling.recent, words, size) == (whole, len(tokens), len(whole.encode()))
        settled += spelling.recent[: spelling.settled]
    return settled


TRICKY = ["No", "No.", ".", "5", "U.S.", "do", "n't", "don't", "'s", "'", "$", "#", "UNK", "a,b"]


@seeded(150)
@given(st.lists(st.sampled_from([*TRICKY, "ferry", "1,200", "--", "...", "%"]), max_size=8))
def test_pieces_spelt_one_by_one_give_the_whole_text(words):
    model = model_of("flan", 0)
    ids = model.vocabulary.tokenizer(" ".join(words), add_special_tokens=False).input_ids
    spells_as_a_whole(model.vocabulary, model.text, ids)


@pytest.mark.parametrize("kind", ["small", "chinese", "flan"])
@seeded(50)
@given(data=st.data())
def test_any_ids_spelt_one_by_one_give_the_whole_text(kind, data):
    model = model_of(kind, 0)
    ids = data.draw(st.lists(st.integers(1, len(model.vocabulary) - 1), max_size=12))
    spells_as_a_whole(model.vocabulary, model.text, ids)


@cache
def byte_vocabulary(text):
    """Its pieces can end in the middle of a character."""
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    lines = [" ".join([*TRICKY, *ENGLISH_PARTS]), "".join(CHINESE_PARTS), " ".join(CHINESE_PARTS)]
    tokenizer.train_from_iterator(lines * 2, 330, special_tokens=["</s>"], show_progress=False)
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>")
    return SubwordVocabulary(fast, text, "", [0], len(fast), 128)


@pytest.mark.parametrize("text", [TextConfig(), CHINESE], ids=["English", "Chinese"])
@seeded(60)
@given(
    st.lists(st.sampled_from([*TRICKY, *CHINESE_PARTS, *[" "] * 12, "Zürau", "桥"]), max_size=12)
)
def test_bytes_spelt_one_by_one_give_the_whole_text(text, parts):
    vocabulary = byte_vocabulary(text)
    spells_as_a_whole(vocabulary, text, vocabulary.tokenizer("".join(parts)).input_ids)


@pytest.mark.parametrize(
    ("kind", "headline", "settled"),
    [
        ("small", "the ferry in u.s.", "the ferry in"),
        ("chinese", "城 市 涨 三 十", "城市"),
        ("flan", "Harn sells its old ferry", "Harn sells its"),
    ],
)
def test_all_but_the_last_words_are_settled_and_never_read_again(kind, headline, settled):
    model = model_of(kind, 0)
    ids = model.vocabulary.encode_target(headline.split(), None)[:-1]
    assert spells_as_a_whole(model.vocabulary, model.text, ids) == settled
