"""The typed results read, and write again, the files that release 0.1.0 stored."""

import json
import re
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import RunAnalysis
from nhg_core.evaluation.metrics import RunMetrics, read_metrics
from nhg_core.evaluation.study_results import StudyResults
from nhg_core.reports.study_markup import as_latex, as_markdown
from nhg_core.reports.study_tables import as_csv, document_of

STORED = Path(__file__).parents[2] / "stored"
RUN, STUDY = STORED / "run-1", STORED / "study-1"


def text_of(stored):
    return json.dumps(stored, indent=2, ensure_ascii=False) + "\n"


def test_metrics_come_back_byte_for_byte():
    assert text_of(read_metrics(str(RUN)).stored()) == (RUN / "metrics.json").read_text()


def test_a_backbone_keeps_its_null_and_its_absent_keys():
    backbone = {"name": "org/net", "note": None}
    stored = json.loads((RUN / "metrics.json").read_text()) | {"backbone": backbone}
    assert RunMetrics.model_validate(stored).stored()["backbone"] == backbone


def test_damaged_metrics_are_named(tmp_path):
    (tmp_path / "metrics.json").write_text('{"systems": {}}')
    with pytest.raises(InputError, match=r"metrics\.json is damaged"):
        read_metrics(str(tmp_path))


def test_the_analysis_comes_back_byte_for_byte():
    run = RunAnalysis(str(RUN))
    summary = {name: analysis.stored() for name, analysis in run.sets.items()}
    assert text_of(summary) == (RUN / "analysis/summary.json").read_text()
    lines = [example.model_dump_json(exclude_unset=True) for example in run.examples("test")]
    assert lines == (RUN / "analysis/test.jsonl").read_text().splitlines()


def test_a_study_comes_back_byte_for_byte_and_gives_the_same_tables():
    results = StudyResults.model_validate_json((STUDY / "results.json").read_bytes())
    for name, text in {
        "results.json": text_of(results.stored()),
        "table.csv": as_csv(results),
        "table.md": as_markdown(document_of(results)),
    }.items():
        assert text == (STUDY / name).read_text(encoding="utf-8")
    stored, latex = (STUDY / "table.tex").read_text(), as_latex(document_of(results))
    rows = [line for line in re.sub(r"\\textbf{(.*?)}", r"\1", latex).splitlines() if " & " in line]
    assert rows == [line for line in stored.splitlines() if " & " in line]
