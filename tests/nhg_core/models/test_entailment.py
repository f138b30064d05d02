"""The entailment model gives what plain transformers gives, and says why it cannot be loaded."""

import gc
import weakref

import pytest
import torch
import transformers
from safetensors.torch import load_file

from nhg_core.errors import InputError
from nhg_core.models.entailment import EntailmentModel
from tests.toy_entailment import KINDS, tiny_entailment

PREMISES = [
    "The mayor opened a bridge on Monday.",
    "Rain fell.",
    "Rain fell, too.",
    "It shut. " * 9,
]
HYPOTHESES = ["Mayor opens bridge", "Rain falls", "No rain", "Port shuts"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_entailment(tmp_path_factory.mktemp("entailment"))


def plain_probabilities(folder, label):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=torch.float32
    )
    inputs = (
        tokenizer(*pair, return_tensors="pt") for pair in zip(PREMISES, HYPOTHESES, strict=True)
    )
    return [network(**one).logits.softmax(-1)[0, label].item() for one in inputs]


@pytest.mark.parametrize("kind", KINDS)
def test_batches_give_the_probabilities_of_plain_transformers_in_float32(tmp_path, kind):
    folder = tiny_entailment(tmp_path, kind, labels=("not_entailment", "ENTAILMENT"))
    expected = plain_probabilities(folder, 1)
    assert len({round(probability, 4) for probability in expected}) == 4
    assert EntailmentModel.load(folder)(PREMISES, HYPOTHESES) == pytest.approx(expected, abs=1e-5)


def test_a_saved_model_has_the_weights_that_it_came_with(folder, tmp_path):
    model = EntailmentModel.load(folder)
    expected = model(PREMISES, HYPOTHESES)
    model.save(tmp_path / "copy")
    before, after = (load_file(f"{path}/model.safetensors") for path in (folder, tmp_path / "copy"))
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert EntailmentModel.load(tmp_path / "copy").to("cpu")(PREMISES, HYPOTHESES) == expected


def test_a_pair_is_computed_once_and_special_tokens_in_it_stay_text(folder):
    model, seen = EntailmentModel.load(folder), []
    model._network.register_forward_pre_hook(
        lambda _, args, inputs: seen.extend(inputs["input_ids"].tolist()), with_kwargs=True
    )
    first = model(["a [SEP] b [CLS]"] * 2, ["［SEP］ c"] * 2)
    assert model(["a [SEP] b [CLS]"], ["［SEP］ c"]) == first[:1]
    [ids] = seen
    assert (ids.count(1), ids.count(2)) == (1, 2)


def test_a_model_that_is_dropped_frees_its_weights_without_the_garbage_collector(folder):
    model = EntailmentModel.load(folder)
    model(PREMISES, HYPOTHESES)
    weights = list(map(weakref.ref, model._network.parameters()))
    gc.collect()  # what loading left behind
    del model
    assert [weight for weight in weights if weight() is not None] == []


def test_empty_huge_and_broken_texts_get_a_probability(folder):
    model = EntailmentModel.load(folder)
    assert model([], []) == []
    assert all(0 < p < 1 for p in model(["", "word " * 10**6, "\ud83d"], ["", "word " * 999, "a"]))


def test_a_model_without_an_entailment_label_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no label named entailment.*Give an NLI model"):
        EntailmentModel.load(tiny_entailment(tmp_path, labels=("positive", "negative")))


def test_a_failed_download_says_what_to_do(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.get_hf_file_metadata", refuse)
    with pytest.raises(InputError, match=r"nobody/nli: .*no route.*network.*--no-entailment"):
        EntailmentModel.load("nobody/nli")
