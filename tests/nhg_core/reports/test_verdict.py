"""The verdict, on the page and in the terminal."""

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.systems import System
from nhg_core.registry.format import Decision, GateReport
from nhg_core.reports.publish import publish_run
from nhg_core.reports.terminal import summary_text
from nhg_core.reports.verdict import verdict_lines
from nhg_core.text.config import TextConfig
from tests.toy_runs import chained, manifest_only_model, results_of, storms, write_toy_run

RIGHT, HALF, WRONG = "storm shuts port", "storm shuts road", "sun shines"


def test_the_kept_model_is_tested_against_the_lead_on_the_test_set(tmp_path):
    sets, headlines = storms()
    swapped = {"mle": headlines["mrt"], "mrt": headlines["mle"]}
    models = dict.fromkeys(swapped, manifest_only_model(tmp_path / "model"))
    metrics = results_of(sets, chained(swapped, models)).metrics
    lines, scores = verdict_lines(metrics), metrics.on_set("test")
    assert lines["Model"] == (
        "This run keeps the MRT model. The choice follows mean ROUGE on validation: "
        "MLE 61.11, MRT 100.00."
    )
    gain = sum(scores["mrt"].by_metric.values()) - sum(scores["lead"].by_metric.values())
    assert lines["Against the lead"].startswith(f"MRT beats the lead baseline by {gain / 3:.2f}.")
    assert " ".join(summary_text(metrics).split()).endswith(" ".join(lines.values()))


@pytest.mark.parametrize(
    ("headlines", "standing"),
    [
        ([RIGHT] * 40, "beats the lead baseline by 38.89"),
        ([WRONG] * 40, "loses to the lead baseline by 61.11"),
        ([HALF] * 40, "ties with the lead baseline"),
        ([RIGHT, WRONG, RIGHT] * 13, "is 5.56 above the lead baseline, which may be chance"),
        ([RIGHT] * 29, "is 38.89 above the lead baseline, on too few items to tell"),
    ],
)
def test_only_a_sure_difference_is_called_a_win_or_a_loss(headlines, standing):
    items = EvaluationSet("test", [HALF] * len(headlines), [(RIGHT,)] * len(headlines), "gigaword")
    metrics = results_of([items], {"v": System("Vendor", {"test": headlines})}).metrics
    assert verdict_lines(metrics)["Against the lead"].startswith(f"Vendor {standing}.")


def test_the_best_of_several_files_is_held_against_each_other():
    items = EvaluationSet("test", [RIGHT] * 40, [(RIGHT,)] * 40, "gigaword")
    given = {"a": [WRONG] * 40, "b": [HALF] * 40, "c": [HALF] * 39 + [WRONG]}
    systems = {name: System(name, {"test": lines}) for name, lines in given.items()}
    best = verdict_lines(results_of([items], systems).metrics)["Best"]
    assert best.startswith(
        "Apart from the lead, b has the highest mean ROUGE, 61.11. It beats a by"
    )
    assert "It is 1.53 above c, which may be chance" in best


def test_the_published_report_has_the_gates_decision_as_text(tmp_path):
    sets, headlines = storms()
    models = dict.fromkeys(headlines, manifest_only_model(tmp_path / "model"))
    run = write_toy_run(tmp_path / "step", sets[:1], headlines, TextConfig(), models)
    evidence = GateReport(against=1, gate={}, objections=[r'it writes "<b>\1" too often'])
    turned_down = Decision(
        version=2, status="turned down", is_new=True, live=1, model="m", evidence=evidence
    )
    for decision, texts in [
        (turned_down, ["Turned down: version 2", r"&lt;b&gt;\1"]),
        (None, ["had no registry"]),
    ]:
        publish_run(str(run), decision, str(tmp_path / "out"))
        top = (tmp_path / "out/report.html").read_text(encoding="utf-8").partition("<nav")[0]
        assert all(text in top for text in texts)
        assert "before the gate" not in top
    assert "before the gate" in (run / "report.html").read_text(encoding="utf-8")
