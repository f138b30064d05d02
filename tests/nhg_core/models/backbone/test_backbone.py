"""A backbone against transformers itself."""

import copy
import json
import shutil

import pytest
import torch
import transformers

from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.kernels.low_precision import has_int8, int8_layer
from nhg_core.models.backbone.seq2seq import Seq2SeqBackbone
from nhg_core.models.backbone.t5 import T5Backbone
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model, load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.text.config import TextConfig
from tests.toy import BACKBONES, CPU, gradient, log_probs_of, random_model
from tests.toy_backbones import DECODERS, KINDS, random_backbone, tiny_backbone, tiny_tokenizer

ARTICLES = ["The town of Harn sold its old ferry on Friday", "Calder opened 12 schools", "a"]
needs_int8 = pytest.mark.skipif(not has_int8(CPU), reason="needs oneDNN on an x86")


def opened(folder, **settings):
    config = ModelConfig(backbone=str(folder), **settings)
    return Model.pretrained(str(folder), config, TextConfig(), DecodeConfig())


def plain(folder):
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    return network, transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("kind", KINDS)
def test_greedy_output_and_scores_equal_transformers_own(kind, tmp_path):
    model = opened(tiny_backbone(tmp_path, kind, seed=2), prompt="sum: ")
    model.vocabulary.max_ids = lambda words: words
    network, tokenizer = plain(tmp_path)
    forced = int(kind == "bart")  # its first token is given
    generator = HeadlineGenerator(model, DecodeConfig(beam=1, max_words=12))
    for article, [actual] in zip(ARTICLES, generator.search_tokenized(ARTICLES), strict=True):
        inputs = tokenizer(f"sum: {article}", return_tensors="pt")
        inputs = {key: inputs[key] for key in ("input_ids", "attention_mask")}
        limits = {"min_new_tokens": 1 + forced, "max_new_tokens": 12 + forced}
        expected = network.generate(**inputs, num_beams=1, do_sample=False, **limits)[0].tolist()
        ids = [{0: 1, 1: 0}.get(word, word) for word in actual.ids]
        assert ids[:-1] == [word for word in expected[1 + forced :] if word != 1]
        read = torch.tensor([expected[: 1 + forced] + ids[:-1]])
        logits = network(**inputs, decoder_input_ids=read).logits[0, forced:]
        log_prob = logits.log_softmax(dim=-1)[range(len(ids)), ids].sum().item()
        assert actual.log_prob == pytest.approx(log_prob, abs=1e-3)
        scored = log_probs_of(model, model.encode_source(article), [actual.ids])
        assert scored.item() == pytest.approx(log_prob, abs=1e-3)


@pytest.mark.parametrize("kind", ["t5", "flan"])
def test_the_fast_t5_decoder_has_the_gradient_of_the_plain_one(kind):
    fast = random_model(kind)
    slow = copy.copy(fast)
    slow.network = Seq2SeqBackbone(fast.network.transformer, [0], [1])
    texts = ["Harn sells ferry", "Harn sells", "Harn opens old ferry", None] * 2
    rows = [fast.vocabulary.encode_target(text.split()) if text else [] for text in texts]
    sources = pad([fast.encode_source(article).ids for article in ARTICLES[:2]])
    actual = []
    for model in (fast, slow):
        scores = model.network.score(model.network.encode(sources), pad(rows).unflatten(0, (2, 4)))
        (scores * torch.arange(8).view(2, 4, 1)).sum().backward()
        actual.append((scores, gradient(model)))
    torch.testing.assert_close(*actual, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["flan", "bart"])
@pytest.mark.parametrize("ends", [[1, 7, 30], [7, 0, 1]])
def test_the_end_id_has_the_probability_of_all_end_tokens(kind, ends, tmp_path):
    generation = transformers.GenerationConfig.from_pretrained(tiny_backbone(tmp_path, kind))
    generation.eos_token_id = ends
    generation.save_pretrained(tmp_path)
    network, (reference, tokenizer) = (model := opened(tmp_path)).network, plain(tmp_path)
    opening = [1, 3] if kind == "bart" else [0]
    logits = reference(
        input_ids=tokenizer(ARTICLES[0], return_tensors="pt").input_ids,
        decoder_input_ids=torch.tensor([[*opening, 50]]),
    ).logits
    probs = logits[0, -2:].softmax(dim=-1)  # of the first word, and of the one after id 50
    expected = probs.index_fill(1, torch.tensor(ends), 0)
    expected[:, ends[0]] = expected[:, 0]  # the two trade ids
    expected[:, EOS_ID] = probs[:, ends].sum(dim=1)

    encoding = network.encode_sources([model.encode_source(ARTICLES[0])])
    state = network.init_state(encoding, 1)
    for previous, row in zip((EOS_ID, 50), expected, strict=True):
        log_probs, _, state = network.step(encoding, state, torch.tensor([[previous]]))
        torch.testing.assert_close(log_probs[0, 0].exp(), row, atol=1e-6, rtol=1e-3)
    headlines = pad([[50, EOS_ID], [EOS_ID]])[None]
    scores = network.score(encoding, headlines)[0]
    wanted = torch.stack([expected[0, 50], expected[1, EOS_ID], expected[0, EOS_ID]]).log()
    torch.testing.assert_close(scores.flatten()[:3], wanted, atol=1e-4, rtol=1e-4)
    network.score(encoding, headlines, 0.1).sum().backward()
    assert gradient(model).isfinite().all()
    spelt_out = model.vocabulary.encode_target(["</s>"])
    assert log_probs_of(model, model.encode_source("a"), [spelt_out]).isfinite()


def test_cross_attention_is_projected_once_and_one_sources_hypotheses_share_its_memory():
    network = (model := random_model("pegasus")).network
    attention = network.transformer.get_decoder().layers[0].encoder_attn
    projected, keys = [], []
    attention.k_proj.register_forward_hook(lambda _, inputs, __: projected.append(len(inputs[0])))
    encoding = network.encode_sources([model.encode_source(ARTICLES[0])])

    def note_keys(_, __, output):
        cache = output.get("cache", output.get("past_key_values"))
        keys.append(cache.cross_attention_cache.layers[0].keys)

    network.transformer.register_forward_hook(note_keys)
    state = network.init_state(encoding, 4)
    for word in (EOS_ID, 50):
        state = network.step(encoding, state, torch.full((1, 4), word)).state
    assert projected == [1]
    layouts = [(len(tensor), tensor.stride(0), tensor.data_ptr()) for tensor in keys]
    assert layouts == [(4, 0, encoding[2].data_ptr())] * 2


@pytest.mark.parametrize("fault", [lambda self, tensor: tensor.gone, None])
def test_a_t5_that_our_decoder_gets_wrong_runs_through_transformers(fault, monkeypatch):
    assert type(random_model("t5").network) is T5Backbone
    by_head = T5Backbone._by_head
    monkeypatch.setattr(T5Backbone, "_by_head", fault or (lambda *args: -by_head(*args)))
    assert type(random_model("t5").network) is Seq2SeqBackbone


def test_words_are_read_as_written_and_come_back_as_tokens():
    vocabulary = (model := random_model("t5")).vocabulary
    written = "Harn 's mayor , 47 , pays $ #.# for <unk> U.S. ferry"
    source = model.encode_source(written, written.lower())
    text = vocabulary.tokenizer.decode(source.ids[:-1])
    assert text == "Harn's mayor, 47, pays $#.# for UNK U.S. ferry"
    assert vocabulary.decode(vocabulary.encode_target(source.words), [], source) == written.split()
    assert vocabulary.tokenizer.decode(model.encode_source("Łódź").ids[:-1]) == "Lodz"


def test_a_source_is_cut_to_the_positions_that_the_network_has():
    model = random_model("bart")
    assert len(model.encode_source("quizzically " * 150).ids) == 128
    assert HeadlineGenerator(model, DecodeConfig(beam=1, max_words=200)).from_tokenized(["a"])


@pytest.mark.parametrize("kind", BACKBONES)
@pytest.mark.parametrize(("rank", "frozen"), [(None, 2), (2, "encoder")])
def test_frozen_layers_stay_and_lora_merges_into_the_rest(kind, rank, frozen):
    if kind in DECODERS and frozen == 2:
        frozen = 1
    network = (model := random_backbone(kind, frozen_layers=frozen, lora_rank=rank)).network
    before = copy.deepcopy(network.state_dict())
    source, headlines = (
        model.encode_source(ARTICLES[0]),
        [model.vocabulary.encode_target(["Harn", "sells"])],
    )
    with network.in_training(model.config):
        optimizer = torch.optim.SGD(network.trained_weights().values(), 0.01)
        (-log_probs_of(model, source, headlines)).backward()
        optimizer.step()
        trained = log_probs_of(model, source, headlines)
    torch.testing.assert_close(log_probs_of(model, source, headlines), trained, atol=1e-3, rtol=0)
    after = network.state_dict()
    assert after.keys() == before.keys()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed
    trainable = (".h.1.", ".layers.1.") if kind in DECODERS else (".decoder.block.", ".decoder.lay")
    assert all(any(part in name for part in trainable) for name in changed)


@needs_int8
def test_rotation_keeps_an_outlier_from_drowning_its_row():
    torch.manual_seed(0)
    weight, inputs = torch.randn(32, 256), torch.randn(20, 256)
    inputs[:, 7] = 60
    errors = [
        (int8_layer(weight, None, item)(inputs) - inputs @ weight.T).norm() for item in (0, 1)
    ]
    assert errors[1] < 0.7 * errors[0]


def _without(*names):
    return lambda folder: [(folder / name).unlink() for name in names]


def _configured(**changes):
    def change(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "is not a folder"),
        (_without("config.json"), "has no config.json"),
        (_without("model.safetensors"), "cannot load the backbone"),
        (_without("tokenizer.json", "tokenizer_config.json"), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "cannot load"),
        (_configured(num_layers=3), "lacks .* weights"),
        (_configured(model_type="bert", is_encoder_decoder=False), "cannot write text"),
    ],
)
def test_a_bad_backbone_is_refused_with_the_cause(damage, message, tmp_path):
    tiny_backbone(folder := tmp_path / "backbone")
    damage(folder)
    with pytest.raises(InputError, match=message):
        opened(folder)


def _gemma(size):
    layers = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 8}
    ids = {"vocab_size": size, "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 3}
    side = {**layers, **ids, "num_attention_heads": 2, "num_key_value_heads": 1}
    return transformers.T5GemmaConfig(encoder=dict(side), decoder=dict(side), **ids)


def _bert_to_bert(size):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": 64}
    sides = [
        transformers.BertConfig(
            vocab_size=size, num_hidden_layers=1, num_attention_heads=2, **sizes
        )
        for _ in range(2)
    ]
    ids = {"decoder_start_token_id": 3, "eos_token_id": 1, "pad_token_id": 0}
    return transformers.EncoderDecoderConfig.from_encoder_decoder_configs(*sides, **ids)


@pytest.mark.parametrize("family", [_gemma, _bert_to_bert])
def test_other_families_read_long_sources_and_load_again_after_lora(family, tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.save_pretrained(tmp_path / "start")
    network = transformers.AutoModelForSeq2SeqLM.from_config(family(len(tokenizer)))
    network.save_pretrained(tmp_path / "start")
    model = opened(tmp_path / "start", lora_rank=2)
    with model.network.in_training(model.config):
        assert all("lora" in name for name in model.network.trained_weights())
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    source, headlines = (
        model.encode_source("zebra quux " * 30),
        [model.vocabulary.encode_target(["Harn"])],
    )
    model.network.eval()
    scores = (
        log_probs_of(item, source, headlines)
        for item in (model, load_model(str(tmp_path / "model"), CPU))
    )
    torch.testing.assert_close(*scores)
