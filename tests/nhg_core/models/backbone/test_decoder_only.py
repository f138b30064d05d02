"""A decoder-only backbone against transformers itself."""

import json

import pytest
import torch
import transformers

from nhg_core.errors import InputError
from nhg_core.generation.attention_map import attention_maps
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.models.interface import pad
from nhg_core.models.pretrained import CHAT_PROMPT, COMPLETION_PROMPT, load_pretrained
from nhg_core.models.vocabulary import EOS_ID
from tests.nhg_core.models.backbone.test_backbone import ARTICLES, opened
from tests.toy import CPU, gradient, log_probs_of
from tests.toy_backbones import DECODERS, random_backbone, tiny_decoder

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4}


def native(ids):
    """The toy's end token is 1, which trades ids with 0."""
    return [{0: 1, 1: 0}.get(word, word) for word in ids]


@pytest.mark.parametrize("family", DECODERS)
def test_greedy_output_of_a_padded_batch_equals_transformers_own(family, tmp_path):
    model = opened(tiny_decoder(tmp_path, family, seed=2), prompt="Title for ")
    model.vocabulary.max_ids = lambda words: 10
    plain = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, attn_implementation="eager")
    ends = [*model.network.transformer.generation_config.eos_token_id]
    ends += model.vocabulary.line_breaks[0]
    generator = HeadlineGenerator(model, DecodeConfig(beam=1, max_words=100))
    for [actual] in generator.search_tokenized(ARTICLES):
        prompt = torch.tensor([native(actual.source.ids)])
        whole = plain.generate(
            prompt, do_sample=False, min_new_tokens=1, max_new_tokens=10, eos_token_id=ends
        )
        expected = whole[0, prompt.shape[1] :].tolist()
        assert native(actual.ids[:-1]) == [word for word in expected if word not in ends]


@pytest.mark.parametrize("family", ["gpt2", "mistral", "gemma2"])
def test_scores_and_their_gradient_equal_transformers_own(family, tmp_path):
    model = opened(tiny_decoder(tmp_path, family))
    plain = transformers.AutoModelForCausalLM.from_pretrained(tmp_path, attn_implementation="eager")
    sources = [model.encode_source(article) for article in ARTICLES[:2]]
    rows = [[40, 41, 42, 43, 44, 45, 46], [40, 41, 50], [], [60]]
    scores = model.network.score(
        model.network.encode_sources(sources), pad(rows * 2).unflatten(0, (2, 4))
    ).sum(dim=-1)
    expected = []
    for source in sources:
        for row in rows:
            logits = plain(torch.tensor([native(source.ids) + row])).logits[
                0, len(source.ids) - 1 :
            ]
            expected.append(logits.log_softmax(dim=-1)[range(len(row)), row].sum())
    torch.testing.assert_close(scores.flatten(), torch.stack(expected), atol=1e-3, rtol=1e-4)
    (scores.sum() + sum(expected)).backward()
    wanted = torch.cat([weight.grad.flatten() for weight in plain.parameters()])
    assert (gradient(model) - wanted).norm() < 1e-4 * wanted.norm()


def test_the_prompt_is_read_once_and_gets_no_logits():
    network = (model := random_backbone("llama")).network
    read, predicted = [], []
    for rows, layer in (
        (read, network.transformer.get_input_embeddings()),
        (predicted, network.transformer.get_output_embeddings()),
    ):
        layer.register_forward_hook(lambda _, inputs, __, rows=rows: rows.append(len(inputs[0])))
    sources = [model.encode_source(article) for article in ARTICLES]
    encoding = network.encode_sources(sources)
    network.step(encoding, network.init_state(encoding, 4), torch.full((3, 4), EOS_ID))
    network.score(encoding, pad([[40, 41, 0], [40, 42, 0]] * 3).unflatten(0, (3, 2)))
    assert read == [sum(len(source.ids) for source in sources), 12, 12]
    assert predicted == [12, 12]


def test_a_long_article_leaves_positions_for_the_longest_headline():
    model = random_backbone("gpt2")
    source = model.encode_source("quizzically " * 150)
    headline = model.vocabulary.encode_target(["quizzically"] * 150)
    assert len(source.ids) + len(headline) - 1 <= 192
    assert model.vocabulary.tokenizer.decode(source.ids).endswith("\nHeadline:")


@pytest.mark.parametrize(
    ("family", "prompt"), [("gpt2", COMPLETION_PROMPT), ("llama", CHAT_PROMPT)]
)
def test_a_pretrained_one_gets_its_prompt_and_is_the_same_from_its_folder(family, prompt, tmp_path):
    model = load_pretrained(tiny_decoder(tmp_path / "start", family), entailment=False)
    assert model.config.prompt == prompt
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    again = load_model(str(tmp_path / "model"), CPU, entailment=False)
    scores = (
        log_probs_of(each, each.encode_source(ARTICLES[0]), [[40, 41, EOS_ID]])
        for each in (model, again)
    )
    torch.testing.assert_close(*scores)


def test_the_end_of_a_turn_ends_a_headline_even_if_the_config_omits_it():
    assert random_backbone("llama").network.transformer.generation_config.eos_token_id == [1, 3]


def test_an_attention_map_covers_the_article_and_not_the_template():
    model = random_backbone("llama", prompt="Title for ")
    [ranked] = HeadlineGenerator(model, DecodeConfig(beam=1, max_words=2)).from_tokenized(
        ARTICLES[:1]
    )
    [attention] = attention_maps(model, ranked)
    assert attention.source == ARTICLES[0].lower().split()
    assert [sum(row) for row in attention.weights] == pytest.approx([1] * len(attention.headline))


@pytest.mark.parametrize(
    ("family", "message"), [("bert", "cannot write text"), ("bloom", "not the plain causal")]
)
def test_other_architectures_are_refused_with_the_cause(family, message, tmp_path):
    with pytest.raises(InputError, match=message):
        opened(tiny_decoder(tmp_path, family, sizes=SIZES))


def test_a_hybrid_is_refused_by_its_config_alone(tmp_path):
    config = {"model_type": "lfm2", "num_hidden_layers": 2, "full_attn_idxs": [1]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="not the plain causal"):
        opened(tmp_path)
