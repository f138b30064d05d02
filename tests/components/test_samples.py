"""Capped sets and the analysis of a sample, through the decoding and evaluation steps."""

import json
from types import SimpleNamespace

import pytest
import sacrebleu
from kfp import dsl

from components.decode import decode, decode_matched
from components.evaluate import evaluate
from nhg_core.evaluation.metrics import read_metrics
from nhg_core.evaluation.study_results import evaluate_study
from nhg_core.evaluation.study_spec import TableSpec
from nhg_core.reports.study_folder import write_study
from nhg_core.reports.terminal import summary_text
from nhg_core.scoring.corpus_scores import mean_rouge
from tests.toy import stories, write_corpus

# References that differ in how much of them a model can write.
PAIRS = [(text, title + " too" * (row % 7)) for row, (text, title) in enumerate(stories(60))]


@pytest.fixture
def run(toy_model, tmp_path):
    def artifact(name):
        return dsl.Dataset(uri=str(tmp_path / name))

    def run(test_size=0, **settings):
        corpus = write_corpus(tmp_path / "corpus", validation=PAIRS[:4], test=PAIRS)
        model, ui = dsl.Model(uri=toy_model), dsl.Metrics(uri=str(tmp_path / "ui"))
        free, matched, given = artifact("free"), artifact("matched"), json.dumps(settings)
        inputs = artifact("corpus"), model, free
        decode.python_func(model, inputs[0], "{}", 0, free, test_size=test_size)
        decode_matched.python_func(model, inputs[0], free, free, given, "{}", matched)
        outputs = artifact("run"), ui, artifact("report")
        evaluate.python_func("toys", *inputs, *outputs, model, free, matched, given)
        folder = tmp_path / "run"
        return SimpleNamespace(
            corpus=corpus,
            metrics=json.loads((folder / "metrics.json").read_text()),
            report=(folder / "report.html").read_text(),
            lines=(folder / "headlines/mle.test.txt").read_text().splitlines(),
            examples=[*map(json.loads, (folder / "analysis/test.jsonl").read_text().splitlines())],
            summary=json.loads((folder / "analysis/summary.json").read_text()),
            ui=ui.metadata,
        )

    return run


def references(pairs):
    return [(title.lower(),) for _, title in pairs]


def test_a_capped_test_set_is_an_even_sample_and_says_so_everywhere(run, tmp_path):
    outputs = run(test_size=20, matched_size=5, analysis_size=10)
    scores = outputs.metrics["systems"]["mle"]
    assert (scores["test"]["items"], scores["test"]["sample_of"]) == (20, 60)
    assert "sample_of" not in scores["validation"]
    expected = mean_rouge(outputs.lines, references(PAIRS[::3]), "gigaword")
    assert 50 < scores["test"]["rouge1"] == expected["rouge1"]
    at_length = mean_rouge(outputs.lines[::4], references(PAIRS[::12]), "gigaword")
    assert outputs.metrics["matched_length"]["test"]["mle"]["rouge1"] == at_length["rouge1"]
    assert outputs.summary["test"]["sample_of"] == 60

    rows = [{"name": "A", "keys": ["free"]}]
    design = TableSpec(
        title="t", preset="p", seeds=[1], sets=["validation", "test"], rows=rows, test_size=20
    )
    write_study(evaluate_study(design, outputs.corpus, tmp_path), str(tmp_path / "study"))
    table = next((tmp_path / "study").glob("*.md")).read_text()
    assert f"{expected['rouge1']:.2f}" in table
    terminal = summary_text(read_metrics(str(tmp_path / "run")))
    for text in (outputs.report, terminal, outputs.ui["test.items"], table):
        assert "20 items (an even sample of 60)" in text.replace("\\", "")


def test_every_item_is_scored_and_a_stated_sample_is_analysed(run):
    outputs = run(analysis_size=12)
    scores = outputs.metrics["systems"]["mle"]["test"]
    assert (scores["items"], "sample_of" in scores) == (60, False)
    assert scores["rouge2"] == mean_rouge(outputs.lines, references(PAIRS), "gigaword")["rouge2"]

    assert [example["line"] for example in outputs.examples] == list(range(1, 61, 5))
    for example in outputs.examples:
        assert example["systems"]["mle"]["headline"] == outputs.lines[example["line"] - 1]
        assert example["article"] == PAIRS[example["line"] - 1][0]
    assert (outputs.summary["test"]["sample_of"], "sample_of" in outputs.summary["validation"]) == (
        60,
        False,
    )
    assert outputs.report.count("12 items (an even sample of 60)") == 2  # analysis, other measures
    assert "every example" not in outputs.report

    chrf, titles = scores["other_measures"]["chrf"], [title for (title,) in references(PAIRS[::5])]
    assert chrf["score"] == sacrebleu.corpus_chrf(outputs.lines[::5], [titles]).score
    assert all(
        measure["signature"].endswith("|sample:12-of-60")
        for measure in scores["other_measures"].values()
    )
