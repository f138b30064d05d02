"""`nhg run` under its default preset, with a toy backbone and a toy entailment model."""

import csv
import json
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest

from nhg_core import api
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import decode_set as decoded
from nhg_core.models.format import read_trained_on
from tests.components.support.test_planning import plan
from tests.pipelines.one_process import nhg_in_process
from tests.toy import stories, write_corpus
from tests.toy_backbones import tiny_backbone
from tests.toy_entailment import tiny_entailment

QUICK = {
    **{"model.frozen_layers": 0, "model.frozen_precision": "float32", "runtime.device": "cpu"},
    **{"mle.max_steps": 1, "mle.batch_size": 2, "mle.validation_size": 2, "mle.min_overlap": 0.1},
    **{"decode.beam": 2, "decode.max_words": 4, "tune.size": 0},
    **{"evaluate.validation_size": 3, "evaluate.test_size": 3},
    **{"gate.min_articles": 2, "gate.max_checked_articles": 2},
}


def write_archive(file, count=60):
    rows = [
        (f"{title} for ${row + 10} million", f"{text[:-2]}. It cost ${row + 10} million. Few came.")
        for row, (text, title) in enumerate(stories(count))
    ]
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("title", "text"), *rows])
    return file


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    return {
        "model.backbone": tiny_backbone(folder / "backbone"),
        "model.entailment": tiny_entailment(folder / "entailment"),
    }


@pytest.fixture
def run(networks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))

    def call(*arguments, **changes):
        settings = [f"--set={key}={value}" for key, value in (QUICK | networks | changes).items()]
        printed = nhg_in_process("run", "--out=run", *settings, *arguments)
        return printed, json.loads(Path("run/metrics.json").read_text())

    return call


def test_a_backbone_that_training_does_not_beat_is_kept_served_and_registered(run, tmp_path):
    data = write_archive(tmp_path / "news.csv")
    written = ["Venn pays $7 million", "", "Officials say few came"]

    def decode_set(model, items, converted):  # a random network finishes none, and both then tie
        return written[: len(decoded(model, items))]

    with patch("nhg_core.evaluation.decode_sets.decode_set", decode_set):
        printed, metrics = run("--data", data, "--registry=registry", "--test-share=0.2")
    assert list(metrics["systems"]) == ["lead", "untrained", "mle"]
    baselines = [test["baseline"] for test in metrics["paired_tests"]["test"]]
    assert baselines == ["lead", "untrained", "lead"]
    assert "This run keeps the untrained backbone." in printed
    assert metrics["training_pairs"]["used"] > 0

    [folder] = tmp_path.glob("cache/steps/finished/prepare-*/**/corpus")
    with open_corpus(str(folder)) as corpus:
        items = corpus.evaluation_set("test").sample(3)
    assert all(text.endswith("Few came.") for text in items.texts)
    lines = Path("run/headlines/untrained.test.txt").read_text().splitlines()
    assert lines == written
    assert len(api.load("run/model").headlines(items.texts)) == 3
    Path("references.txt").write_text("\n".join(items.reference_texts) + "\n")
    for name in ("lead", "untrained"):
        files = f"run/headlines/{name}.test.txt", "references.txt"
        scored = json.loads(nhg_in_process("score", *files, "--protocol=gigaword", "--json"))
        assert scored["rouge1"] == metrics["systems"][name]["test"]["rouge1"]
    support = metrics["systems"]["untrained"]["test"]["support"]
    assert support["score"].endswith("entailment")
    assert support["warnings"]["number"] == support["no_headline_share"] == pytest.approx(100 / 3)
    assert "The article lacks the number" in Path("run/report.html").read_text()

    nhg_in_process("review", "run", "--export=sheet.csv", "--split=test")
    assert items.reference_texts[0] in Path("sheet.csv").read_text()
    with Path("sheet.csv").open(newline="", encoding="utf-8-sig") as stream:
        ids = [row["id"] for row in csv.DictReader(stream)]
    Path("new.csv").write_text(
        "id,new reference 1\n" + "".join(f"{key},{written[0]}\n" for key in ids)
    )
    reviewed = json.loads(nhg_in_process("review", "run", "--score=new.csv", "--json"))
    new = reviewed["test"]["overall"]["rewritten"]["new"]["untrained"]
    assert new["rouge2"] == pytest.approx(100 / 3)  # with its number, or it would be less
    stored = json.loads(Path("run/promotion.json").read_text())["model"]
    assert read_trained_on(stored).size == 0


@pytest.mark.slow
def test_benchmark_text_and_mrt_work_under_the_default_preset(run, tmp_path):
    pairs = [(text.lower(), title.lower()) for text, title in stories(40)]
    write_corpus(tmp_path / "corpus", train=pairs[:30], validation=pairs[30:35], test=pairs[35:])
    _, metrics = run(
        "--data=corpus",
        **{
            "mrt.max_steps": 1,
            "mrt.samples": 2,
            "evaluate.matched_size": 2,
            "mrt.validation_size": 2,
        },
    )
    assert list(metrics["systems"]) == ["lead", "untrained", "mle", "mrt"]
    assert set(metrics["matched_length"]) == {"validation", "test"}
    assert not json.loads(Path("run/model/manifest.json").read_text())["model"]["as_written"]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_another_language_stops_the_run_before_any_download_or_corpus(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))
    body = "Город Харн в пятницу продал свой старый паром, сообщили власти."
    Path("a.csv").write_text(f'title,text\nХарн продал паром,"{body}"\n', encoding="utf-8")
    with (
        patch("huggingface_hub.hf_hub_download", side_effect=OSError) as download,
        pytest.raises((InputError, AssertionError), match="give --preset small"),
    ):
        nhg_in_process("run", "--data=a.csv", "--out=run", *flags)
    assert not download.called
    assert not list(tmp_path.glob("cache/**/prepare-*"))


def test_an_entailment_model_counts_in_the_plan_and_a_missing_one_stops_it(networks, tmp_path):
    def planned():
        changes = [f"model.entailment={tmp_path / 'judge'}"]
        return plan(changes=changes, backbone=networks["model.backbone"])

    with pytest.raises(InputError, match=r"model\.entailment"):
        planned()
    judge = shutil.copytree(networks["model.entailment"], tmp_path / "judge")
    first = planned()
    (judge / "model.safetensors").write_bytes(b"other weights")
    assert planned().entailment != first.entailment
    assert planned().recipe != first.recipe
