"""A model whose network lies in a subfolder, as a pretrained one's does."""

import json
import shutil
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.registry import promotion
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import Recipe
from nhg_core.registry.promotion import register_candidate
from nhg_core.registry.store import Registry
from nhg_core.reports.terminal import decision_text, versions_text
from nhg_core.training.train import train
from pipelines.settings import load_settings
from tests.toy import stories, write_corpus
from tests.toy_backbones import tiny_backbone

NOTE = "Its pretraining saw these towns."


def test_a_backbone_model_is_stored_judged_checked_and_promoted(tmp_path, monkeypatch):
    pairs = list({headline: (source, headline) for source, headline in stories(40)}.values())
    parts = {"train": pairs[:20], "gate": pairs[20:24], "validation": pairs[24:26]}
    corpus = write_corpus(tmp_path / "corpus", **parts)
    backbone, model = tiny_backbone(tmp_path / "network"), tmp_path / "model"
    changes = [f"model.backbone={backbone}", "mle.max_steps=0", "decode.max_words=4"]
    train(corpus, str(model), load_settings("tiny", None, changes), "mle")
    shutil.rmtree(backbone)
    manifest = json.loads((model / "manifest.json").read_text())
    manifest["origin"]["backbone"]["note"] = NOTE
    (model / "manifest.json").write_text(json.dumps(manifest))

    read, decode = [], HeadlineGenerator.from_articles

    def recording(generator, lines, **options):
        read.extend(lines)
        return decode(generator, lines, **options)

    monkeypatch.setattr(HeadlineGenerator, "from_articles", recording)
    registry, gate = Registry(str(tmp_path / "registry"), create=True), GateConfig(min_articles=2)
    first = register_candidate(registry, model, corpus, Recipe(settings="a", code="1"), gate)
    plain = [source.replace(" ,", ",").replace(" .", ".") for source, _ in pairs[20:24]]
    assert (first.status, read) == ("turned down", plain)
    assert NOTE in decision_text(first)
    *_, row, footnote = versions_text(registry.history(), {1: first.model}).splitlines()
    assert (") [1]" in row, footnote) == (True, f"[1] {NOTE}")

    promotion.promote(registry, 1)
    manifest["decode"]["max_words"] = 3
    (model / "manifest.json").write_text(json.dumps(manifest))
    second = register_candidate(registry, model, corpus, Recipe(settings="b", code="1"), gate)
    assert (second.evidence.against, second.evidence.articles) == (1, 4)

    [weights] = Path(first.model, "backbone").glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(InputError, match="not as it was stored"):
        registry.check_model(registry.history().versions[1])
