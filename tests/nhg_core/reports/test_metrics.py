import json

import pytest

from nhg_core.evaluation.metrics import better_stage
from nhg_core.reports.terminal import summary_text


def test_each_set_is_scored_under_its_own_protocol(metrics):
    mle = metrics["systems"]["mle"]
    assert [mle[name]["rouge1"] for name in mle] == pytest.approx([100, 66.667, 50])
    assert [mle[name]["mean_words"] for name in mle] == [4, 2, 2]
    assert "split:duc2004|items:40|refs:4|checksum:" in mle["duc2004"]["signature"]


def test_each_stage_is_tested_against_the_one_before(metrics):
    tests = metrics["paired_tests"]["duc2004"]
    found = [(test["system"], test["baseline"], test["rouge1"]["difference"]) for test in tests]
    assert found == [("mle", "lead", 50), ("mrt", "mle", 50)]


def test_examples_are_spread_over_the_test_set_and_line_up(metrics):
    assert [example["line"] for example in metrics["examples"]] == [6, 16, 26, 36]
    for example in metrics["examples"]:
        assert example["reference"] == example["headlines"]["mrt"]
        assert f"port {example['line'] - 1} " in example["source"]


def test_test_sets_have_no_say_in_which_stage_is_kept(metrics):
    assert better_stage(metrics) == "mle"


@pytest.mark.parametrize(("rouge2", "expected"), [(10, "mle"), (11, "mle"), (11.5, "mrt")])
def test_the_mean_of_three_decides_and_a_tie_goes_to_mle(rouge2, expected):
    systems = {
        "mle": {"validation": {"rouge1": 30, "rouge2": 10, "rougeL": 28}},
        "mrt": {"validation": {"rouge1": 29, "rouge2": rouge2, "rougeL": 28}},
    }
    assert better_stage({"systems": systems}) == expected


def test_the_printed_summary_needs_only_what_json_keeps(metrics):
    text = summary_text(json.loads(json.dumps(metrics, allow_nan=False)))
    duc = text[text.index("DUC2004: 40 items, recall on the first 75 bytes") :]
    rows = [line.split() for line in duc.splitlines()]
    assert ["MLE", "50.00", "33.33", "50.00", "2.0"] in rows
    assert ["MRT", "storm", "shuts", "port", "5"] in rows
