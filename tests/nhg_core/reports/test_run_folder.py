"""Any named systems, from their headlines to the run folder, the terminal and `nhg review`."""

import html
import json

import pytest
from typer.testing import CliRunner

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.evaluation.metrics import read_metrics
from nhg_core.evaluation.systems import LEAD, System
from nhg_core.reports.run_folder import write_run
from nhg_core.reports.terminal import summary_text
from pipelines.cli.main import app
from tests.toy_runs import chained, corpus_manifest, manifest_only_model, page_of, results_of

RIGHT = [f"storm shuts port {town}" for town in ("arlow", "brenn", "calder", "dunmere")]
HALF, WRONG = ["storm shuts"] * 4, ["sun shines"] * 4
SOURCES = [f"on monday a {headline} again" for headline in RIGHT]
SETS = [EvaluationSet("validation", SOURCES, [(text,) for text in RIGHT], "gigaword")]
POINT = {"step": 5, "loss": 1.0}


def written(out, systems, matched=None):
    """The metrics, the page and the terminal's text."""
    results = results_of(SETS, systems, matched)
    write_run(results, page_of(results), corpus_manifest(), str(out))
    metrics = read_metrics(str(out))
    return metrics, (out / "report.html").read_text(encoding="utf-8"), summary_text(metrics)


def reviewed(run):
    sheet = str(run.with_suffix(".csv"))
    for option in ("--export", "--score"):
        result = CliRunner().invoke(
            app, ["review", str(run), option, sheet], catch_exceptions=False
        )
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def three_systems(folder):
    old, new = (manifest_only_model(folder / name, history=[POINT]) for name in ("old", "new"))
    return {
        "org/net.1": System("Last week", {"validation": WRONG}, old, baseline=LEAD),
        "<b>": System("<b>", {"validation": RIGHT}, baseline=LEAD),
        "today": System("TODAY", {"validation": HALF}, new, baseline="org/net.1"),
    }


def test_three_systems_are_scored_and_only_one_with_a_model_is_kept(tmp_path):
    run = tmp_path / "run"
    metrics, page, terminal = written(run, three_systems(tmp_path), {"validation": WRONG[:2]})
    scores = {name: round(own.rouge1) for name, own in metrics.on_set("validation").items()}
    assert scores == {"lead": 67, "org/net.1": 0, "<b>": 100, "today": 67}
    pairs = [(test.system, test.baseline) for test in metrics.paired_tests["validation"]]
    assert len(set(map(frozenset, pairs))) == len(pairs) == 6
    assert pairs[:3] == [("org/net.1", "lead"), ("<b>", "lead"), ("today", "org/net.1")]
    assert (metrics.model, (run / "model/manifest.json").exists()) == ("today", True)
    assert (run / "headlines/org%2Fnet%2E1.validation.txt").read_text().splitlines() == WRONG

    summary = json.loads((run / "analysis/summary.json").read_text())["validation"]
    assert list(summary["overall"]) == ["items", "share", "org/net.1", "<b>", "today"]
    assert summary["changes"] == {"better": 4, "same": 0, "worse": 0}
    assert [counts["missing"] for counts in summary["errors"].values()] == [4, 0, 4]

    assert "TODAY - Last week at matched length" in terminal
    for text in ("Best changes from Last week to TODAY", "Last week and TODAY at matched length"):
        assert text in page
    assert (page.count('<div class="curves'), page.count("</span> copy map")) == (2, 2 * 4)
    assert not any(name in page + terminal for name in ("MLE", "MRT"))
    assert html.escape("<b> − Lead") in page
    assert page.count("<b>") == page.count("</b>")  # the word maps' own

    header, *rows = reviewed(run)[1:]
    assert header.startswith("items labelled Last week R-1 Last week R-2 Last week R-L <b> R-1")
    assert "All 4 0 0.00 0.00 0.00 100.00 100.00 100.00 66.67 50.00 66.67" in rows


def test_one_file_of_headlines_gives_a_run_without_a_model(tmp_path):
    run = tmp_path / "run"
    metrics, page, terminal = written(run, {"vendor": System("Vendor", {"validation": RIGHT})})
    assert (metrics.model, len(metrics.paired_tests["validation"])) == (None, 1)
    assert not (run / "model").exists()
    assert ["Vendor", "100.00", "100.00", "100.00", "4.0"] in map(str.split, terminal.splitlines())
    for claim in ("keeps the", "was trained", "Learning curves", "drew on", "changes from"):
        assert claim not in page + terminal
    assert "All 4 0 100.00 100.00 100.00" in reviewed(run)


def test_the_report_and_the_terminal_say_that_rules_were_not_trained(tmp_path):
    model = manifest_only_model(tmp_path / "model", parameters=0, history=[POINT])
    headlines = {stage: {"validation": RIGHT} for stage in ("mle", "mrt")}
    systems = chained(headlines, dict.fromkeys(headlines, model))
    _, page, terminal = written(tmp_path / "run", systems, {"validation": RIGHT})
    for text in (page, terminal):
        assert "Nothing was trained: this system follows rules, so MLE and MRT stand for" in text
        for claim in ("matched length", "Learning curves", "changes from", "keeps the"):
            assert claim not in text
    assert page.count("</span> copy map") == 4


@pytest.mark.parametrize(
    ("name", "system", "message"),
    [
        ("items", System("A", {"validation": RIGHT}), "cannot be named 'items'"),
        ("lead", System("A", {"validation": RIGHT}), "cannot be named 'lead'"),
        ("a\tb", System("A", {"validation": RIGHT}), "cannot be named"),
        ("a", System("A", {"validation": RIGHT}, baseline="b"), "has the baseline 'b'"),
        ("a", System("A", {"test": RIGHT}), "no headlines for the validation set"),
        ("a", System("A", {"validation": RIGHT[:3]}), "3 headlines, but references for 4"),
    ],
)
def test_a_system_that_cannot_be_reported_is_refused(name, system, message):
    with pytest.raises(InputError, match=message):
        results_of(SETS, {name: system})
