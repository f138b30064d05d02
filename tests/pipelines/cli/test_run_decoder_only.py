"""`nhg run` under its default preset, with a toy decoder-only backbone."""

import json
from pathlib import Path

import pytest

from nhg_core import api
from tests.pipelines.cli.test_run_news import QUICK, write_archive
from tests.pipelines.one_process import nhg_in_process
from tests.toy_backbones import tiny_backbone


@pytest.mark.slow
def test_a_chat_model_is_trained_by_mle_and_mrt_and_then_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))
    changes = QUICK | {
        "model.backbone": tiny_backbone(tmp_path / "backbone", "llama"),
        **{"model.frozen_layers": "encoder", "model.frozen_precision": "int8"},
        **{"model.entailment": "null", "mrt.max_steps": 1, "mrt.batch_size": 2, "mrt.samples": 2},
        **{"mrt.validation_size": 2, "mrt.min_overlap": 0.1},
    }
    settings = [f"--set={key}={value}" for key, value in changes.items()]
    data = write_archive(tmp_path / "news.csv")
    nhg_in_process("run", "--out=run", "--data", data, "--test-share=0.2", *settings)
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert list(metrics["systems"]) == ["lead", "untrained", "mle", "mrt"]
    assert len(api.load("run/model").headlines(["Harn sold its old ferry on Friday."])) == 1
    nhg_in_process("export", "--model=run/model", "--out=plain")
    assert "apply_chat_template" in Path("plain/README.md").read_text()
