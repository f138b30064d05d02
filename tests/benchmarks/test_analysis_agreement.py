import csv
import re

import pytest

from benchmarks.analysis_agreement import LABELS, class_row, compare, report
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import RunAnalysis, digest
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.errors import ERRORS
from nhg_core.text.config import TextConfig
from tests.toy_runs import write_toy_run


def test_counts_precision_recall_and_kappa_of_a_worked_table():
    pairs = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert class_row("a", pairs) == ["a", "25", "30", "20", "67%", "80%", "70%", "50%", "0.40"]


def test_the_labels_hold_digests_and_known_names_but_no_text():
    rows = list(csv.DictReader(LABELS.read_text().splitlines()))
    assert len({row["id"] for row in rows}) == 100
    for row in rows:
        assert re.fullmatch(r"validation-[0-9a-f]{24}", row["id"] + row["headline"])
        assert row["category"] in CATEGORIES
        assert set(row["errors"].split()) <= ERRORS.keys()


def test_a_headline_that_was_not_the_one_labelled_is_left_out_and_counted(tmp_path):
    items = EvaluationSet("validation", ["port shuts", "rain"], [("port",), ("rain",)], "gigaword")
    headlines = {stage: {"validation": ["port port", "rain"]} for stage in ("mle", "mrt")}
    run = RunAnalysis(str(write_toy_run(tmp_path / "run", [items], headlines, TextConfig())))
    label = {"headline": digest("port port"), "category": "subset", "errors": "repeated"}
    pairs = compare(run, [{"id": example.id, **label} for example in run.examples("validation")])
    assert [pair.errors for pair in pairs] == [({"repeated"}, {"repeated"}), None]
    assert "1 headlines differ" in report("toy", pairs)
    with pytest.raises(InputError, match="none of the labelled examples"):
        compare(run, [{"id": "validation-0", **label}])
