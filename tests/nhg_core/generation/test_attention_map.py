import pytest
import torch

from nhg_core.annotation.record import Annotations
from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.errors import InputError
from nhg_core.generation.attention_map import _aligned_spans, attention_maps
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import StepOutput
from nhg_core.models.vocabulary import PAD_ID
from nhg_core.text.config import TextConfig
from nhg_core.text.tokenise import tokenise
from tests.toy import ARCHITECTURES, random_model, without_attention
from tests.toy_backbones import random_backbone
from tests.toy_systems import NEURAL, annotations_of, random_system, source_of

ARTICLES = ["Harn sold its old ferry again on Friday", "Calder opened 12 schools", "Brenn"]


def candidates_of(model, articles=ARTICLES):
    generator = HeadlineGenerator(model, DecodeConfig(beam=3, min_words=2, max_words=4), 3)
    notes = [annotations_of(tokenise(article, model.text)) for article in articles]
    return [
        item for actual in generator.from_articles(articles, annotations=notes) for item in actual
    ]


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, *NEURAL, "t5", "bart"])
def test_each_headline_word_has_a_distribution_over_source_words_whatever_the_batch(architecture):
    model = (random_system if architecture in NEURAL else random_model)(architecture)
    source = source_of(model, "Harn sold its ferry")
    ids = tuple(model.vocabulary.encode_target(["Harn", "sells"], source))
    given = RankedHeadline("", 0, 0, ids, (PAD_ID,) * len(ids), source)
    candidates = [given, *candidates_of(model)]
    for candidate, actual in zip(candidates, attention_maps(model, candidates), strict=True):
        weights = torch.tensor(actual.weights)
        assert weights.shape == (len(actual.headline), len(candidate.source.words))
        assert len(actual.source) == len(candidate.source.words)
        torch.testing.assert_close(weights.sum(dim=1), torch.ones(len(weights)))
        [alone] = attention_maps(model, [candidate])
        torch.testing.assert_close(weights, torch.tensor(alone.weights), atol=1e-4, rtol=0)


def test_the_source_ends_with_the_last_sentence_that_a_backbone_read():
    model = random_backbone("t5").changed(as_written=True, max_source_words=7)
    text = "Harn sold its old ferry. Calder opened its new school."
    source = model.encode_source(text, text)
    ids = tuple(model.vocabulary.encode_target(["Harn", "sells"], source))
    [actual] = attention_maps(model, [RankedHeadline("", 0, 0, ids, (PAD_ID,) * len(ids), source)])
    assert (" ".join(actual.source), len(actual.weights[0])) == ("Harn sold its old ferry.", 5)


def test_an_unknown_word_is_the_source_word_that_its_row_weighs_most():
    model = random_model("paper", words=())
    maps = attention_maps(model, candidates_of(model, ["harn sold seven old ferries to calder"]))
    assert maps
    for source, headline, weights in maps:
        assert headline == [source[row.index(max(row))] for row in weights]


def test_quotes_and_brackets_are_spelt_for_a_reader():
    model = random_model()
    [actual] = attention_maps(
        model, candidates_of(model, ['Harn sold its "old" ferry (again).'])[:1]
    )
    assert " ".join(actual.source) == 'Harn sold its " old " ferry ( again ) .'


def test_chinese_has_a_row_and_a_column_for_each_character():
    text = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)
    model = random_model(words=("新", "桥"), text=text)
    [candidate, *_] = candidates_of(model, ["新桥今日通车"])
    [actual] = attention_maps(model, [candidate])
    assert actual.source == list("新桥今日通车")
    assert "".join(actual.headline) == candidate.headline
    assert len(actual.weights) == len(actual.headline)


def test_pieces_are_merged_into_their_words_and_the_prompt_is_left_out(monkeypatch):
    model = random_backbone(prompt="summarize: ")
    source = model.encode_source("`` Xylo '' sold -LRB- 45 -RRB- quizzes , Wyvq said")
    words = ["Wyvq", "quizzes"]
    ids = tuple(model.vocabulary.encode_target(words))
    assert len(ids) > 2 * len(words)
    # Half of each step's attention goes to the prompt, and half to the last piece of the same word.
    pieces = model.vocabulary.tokenizer.convert_ids_to_tokens(source.ids)
    first = len(model.vocabulary.encode_target(words[:1])) - 1
    ends = [pieces.index(",") - 1] * (len(ids) - first)
    positions = iter([len(pieces) - 1 - pieces[::-1].index("q")] * first + ends)

    def step(encoding, state, previous):
        attention = torch.zeros(1, 1, len(source.ids))
        attention[..., [2, next(positions)]] = 0.5
        return StepOutput(None, attention, state)

    monkeypatch.setattr(model.network, "step", step)
    [actual] = attention_maps(model, [RankedHeadline("", 0, 0, ids, (PAD_ID,) * len(ids), source)])
    assert actual.headline == words
    for word, row in zip(words, actual.weights, strict=True):
        assert row[actual.source.index(word)] == pytest.approx(1)


@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        ("zoesoldferry", "zoësoldferry"),
        ("harnsoldferry", f"harn{'新' * 500}soldferry"),  # which the tokenizer lacks
        ("harnsoldferry", "harn新soldferry" + "onfriday" * 50),  # cut short
        ("ha1/2soldferry", "ha½soldferry"),
    ],
    ids=["respelt", "dropped", "cut", "longer"],
)
def test_pieces_find_their_words_again_after_a_difference(cut, whole):
    positions = {start: first for start, end, first, _ in _aligned_spans(cut, whole) if start < end}
    assert [positions[cut.index(word)] for word in ("sold", "ferry")] == [
        whole.index(word) for word in ("sold", "ferry")
    ]


def test_a_rule_points_at_each_word_that_it_kept():
    model = random_system("hedge-trimmer")
    tree = "(S (NP (DT the) (NN council)) (VP (VBD opened) (NP (DT a) (NN bridge))))"
    [actual] = HeadlineGenerator(model, DecodeConfig(max_bytes=75)).from_tokenized(
        ["the council opened a bridge"], annotations=[Annotations(parse=tree)]
    )
    [(_, headline, weights)] = attention_maps(model, actual)
    assert headline == ["council", "opened", "bridge"]
    torch.testing.assert_close(torch.tensor(weights), torch.eye(5)[[1, 2, 4]])


def test_a_model_without_attention_says_that_it_has_no_maps():
    model = without_attention(random_model("small"))
    [candidates] = HeadlineGenerator(model, DecodeConfig(max_words=3)).from_articles(["a bb cccc"])
    with pytest.raises(InputError, match="gives no attention weights"):
        attention_maps(model, candidates)
