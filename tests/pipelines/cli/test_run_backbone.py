"""`nhg run` on a pretrained network's folder."""

import json
import shutil
from pathlib import Path

import pytest

from tests.toy import stories, write_corpus
from tests.toy_backbones import tiny_backbone

SETTINGS = [
    "model.backbone=network",
    "mle.max_steps=2",
    "mrt.max_steps=1",
    "decode.max_words=5",
    "gate.min_articles=2",
]


@pytest.mark.slow
def test_a_relative_folder_becomes_a_registered_model_that_needs_nothing_else(nhg, tmp_path):
    pairs = list({headline: (source, headline) for source, headline in stories(80)}.values())
    write_corpus(tmp_path / "corpus", train=pairs[:40], validation=pairs[40:46], test=pairs[46:52])
    backbone = tiny_backbone(tmp_path / "network")
    paths = ["--data", "corpus", "--registry", "registry", "--out", "run"]
    settings = [part for setting in SETTINGS for part in ("--set", setting)]
    result = nhg("run", "--preset", "tiny", *paths, *settings, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "MRT - MLE at matched length" in result.stdout

    run = tmp_path / "run"
    metrics = json.loads((run / "metrics.json").read_text())
    assert metrics["backbone"]["name"].endswith("network")
    assert metrics["backbone"]["name"] in (run / "report.html").read_text()
    assert metrics["matched_length"]["test"]["equal_share"] == 100
    stored = json.loads((run / "promotion.json").read_text())["model"]
    for model in (run / "model", Path(stored)):  # copies, which nothing in the cache can alter
        assert [file.stat().st_nlink for file in model.glob("backbone/*.safetensors")] == [1]
    shutil.rmtree(backbone)
    written = nhg("generate", "--model", stored, "--tokenized", stdin=pairs[0][0])
    assert (written.returncode, written.stdout.count("\n")) == (0, 1), written.stderr
