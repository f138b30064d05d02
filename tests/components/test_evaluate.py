"""The bodies of the last two steps, called as kfp's executor calls them."""

import json
from pathlib import Path

import pytest
from kfp import dsl

from components.decode import decode, decode_matched
from components.evaluate import evaluate
from nhg_core.training.train import train
from pipelines.settings import load_settings


@pytest.mark.parametrize(("better", "size"), [("mle", 8), ("mrt", 0)])
def test_the_better_stage_is_kept_and_the_ui_gets_its_scores(
    better, size, toy_corpus, toy_model, tmp_path
):
    untrained = str(tmp_path / "untrained")
    train(toy_corpus, untrained, load_settings("tiny", None, ["mle.max_steps=0"]), "mle")
    corpus, inputs = dsl.Dataset(uri=toy_corpus), {}
    for stage in ("mle", "mrt"):
        model = dsl.Model(uri=toy_model if stage == better else untrained)
        headlines = dsl.Dataset(uri=str(tmp_path / stage))
        decode.python_func(
            model=model, corpus=corpus, settings="{}", validation_size=30, headlines=headlines
        )
        inputs |= {f"{stage}_model": model, f"{stage}_headlines": headlines}
    inputs["matched_headlines"] = dsl.Dataset(uri=str(tmp_path / "matched"))
    free = (inputs["mle_headlines"], inputs["mrt_headlines"])
    settings = json.dumps({"matched_size": size})
    decode_matched.python_func(
        inputs["mle_model"], corpus, *free, settings, "{}", inputs["matched_headlines"]
    )
    run, metrics = dsl.Artifact(uri=str(tmp_path / "run")), dsl.Metrics(uri=str(tmp_path / "m"))
    report = dsl.HTML(uri=str(tmp_path / "report"))
    evaluate.python_func("<b>toys</b>", corpus, **inputs, run=run, metrics=metrics, report=report)

    stored = json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert stored["model"] == better
    kept = (tmp_path / "run" / "model" / "weights.safetensors").read_bytes()
    assert kept == Path(toy_model, "weights.safetensors").read_bytes()
    assert metrics.metadata[f"{better}.test.rouge1"] == 100.0
    assert metrics.metadata["lead.test.rougeL"] == round(
        stored["systems"]["lead"]["test"]["rougeL"], 2
    )
    assert "&lt;b&gt;toys" in (tmp_path / "report").read_text()

    assert (tmp_path / "report").read_text().count("</span> attention map") == 12
    counts = json.loads((tmp_path / "run" / "analysis" / "summary.json").read_text())
    assert counts["test"]["errors"][better]["none"] == 40
    assert counts["validation"]["overall"]["items"] == 30

    assert list(stored["systems"]) == ["lead", "mle", "mrt"]
    assert list(stored["matched_length"]) == (["validation", "test"] if size else [])
    assert ("matched length" in (tmp_path / "report").read_text()) == bool(size)
    if size:
        folder = tmp_path / "run" / "headlines"
        header, *rows = (folder / "matched.test.tsv").read_text().splitlines()
        written = (folder / "mrt.test.txt").read_text().splitlines()
        assert (header, len(rows)) == ("line\tmle\tmrt", size)
        for line, mle, mrt in (row.split("\t") for row in rows):
            assert mrt == written[int(line) - 1]
            assert len(mle.split()) == len(mrt.split())


def test_a_run_without_mrt_reports_and_reviews_mle_alone(toy_corpus, toy_model, tmp_path, nhg):
    corpus, model = dsl.Dataset(uri=toy_corpus), dsl.Model(uri=toy_model)
    headlines, run = dsl.Dataset(uri=str(tmp_path / "mle")), dsl.Artifact(uri=str(tmp_path / "run"))
    decode.python_func(model, corpus, "{}", 30, headlines)
    others = dsl.Metrics(uri=str(tmp_path / "m")), dsl.HTML(uri=str(tmp_path / "report"))
    evaluate.python_func(
        "http://ann:hunter2@news.test/a?token=T0P", corpus, model, headlines, run, *others
    )

    stored = json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert (list(stored["systems"]), stored["model"]) == (["lead", "mle"], "mle")
    report = (tmp_path / "report").read_text()
    assert report.count("MRT") == report.count("This run has no MRT") == 1
    assert ("news.test/a" in report, "hunter2" in report, "T0P" in report) == (True, False, False)
    sheet = tmp_path / "sheet.csv"
    assert nhg("review", run.path, "--export", sheet, "--size", 3).returncode == 0
    scored = nhg("review", run.path, "--score", sheet).stdout
    assert ("MLE R-1" in scored, "MRT" in scored) == (True, False)
