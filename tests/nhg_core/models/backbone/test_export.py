"""Exporting a model that reads text as written, and has an entailment model."""

import re
from dataclasses import replace

import pytest
import torch

from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models.backbone.export import export
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.entailment import EntailmentModel
from nhg_core.models.folder import save_model
from nhg_core.models.format import MODEL
from nhg_core.models.origin import Origin, PairCounts
from nhg_core.models.vocabulary import EOS_ID
from tests.toy_backbones import random_backbone
from tests.toy_entailment import tiny_entailment

OPENING = "The town of Harn sold its old ferry for A$7 million, officials said."


@pytest.mark.parametrize(("max_chars", "usual"), [(None, None), (None, 50), (45, 50)])
def test_the_cards_example_runs_and_builds_the_input_that_nhg_does(
    tmp_path, monkeypatch, max_chars, usual
):
    judge = tiny_entailment(tmp_path / "judge")
    model = replace(
        random_backbone(prompt="In {length} {article} So", as_written=True, entailment=judge),
        decode=DecodeConfig(beam=1, max_words=3, max_chars=max_chars),
        origin=Origin(pairs=PairCounts(used=1, left_out={}, usual_length=usual)),
        entailment=EntailmentModel.load(judge),
    )
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    export(str(tmp_path / "model"), str(plain := tmp_path / "plain"))
    assert not list(plain.glob("*/config.json"))

    [code] = re.findall(r"```python\n(.*?)```", (plain / "README.md").read_text(), re.DOTALL)
    exec(code, names := {"folder": plain, "opening": OPENING})
    exported = eval(re.search(r"generate\((.*)\)", code)[1], names)[0].tolist()

    read, encode = [], model.network.encode
    monkeypatch.setattr(
        model.network, "encode", lambda ids, *a: read.append(ids) or encode(ids, *a)
    )
    Predictor(model).generate([OPENING], GenerationOptions(entailment=False))
    assert [{0: 1, 1: 0}.get(word, word) for word in read[0][0].tolist()] == exported


@pytest.mark.parametrize("family", ["gpt2", "llama", "mistral"])
def test_a_decoder_only_models_card_reads_and_writes_what_nhg_does(family, tmp_path, capsys):
    model = random_backbone(family, prompt="In {length}: {article}", as_written=True)
    model.decode = DecodeConfig(beam=1, max_words=2)
    with MODEL.publishing(str(tmp_path / "model")) as folder:
        save_model(model, folder)
    export(str(tmp_path / "model"), str(plain := tmp_path / "plain"))
    [code] = re.findall(r"```python\n(.*?)```", (plain / "README.md").read_text(), re.DOTALL)
    exec(code, names := {"folder": plain, "opening": OPENING})
    assert capsys.readouterr().out.count("\n") == 1

    source = model.encode_source(OPENING, wanted_bytes=70)
    ids = [{0: 1, 1: 0}.get(word, word) for word in names["ids"][0].tolist()]
    assert ids[: len(source.ids)] == source.ids
    assert names["inputs"].input_ids.shape[1] == len(source.ids)
    network, encoding = model.network, model.network.encode_sources([source])
    first = network.step(encoding, network.init_state(encoding, 1), torch.tensor([[EOS_ID]]))
    assert first.log_probs.argmax() == ids[len(source.ids)]
