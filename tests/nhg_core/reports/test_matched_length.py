"""The comparison at matched length, and what else a report owes its reader."""

import json
import re
from itertools import pairwise
from types import SimpleNamespace

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.metrics import evaluate, line_up, matched_table
from nhg_core.reports.run_report import run_facts
from nhg_core.reports.terminal import summary_text
from tests.nhg_core.reports.pages import page_of

NOTE = "Its pretraining saw these ports."
REFERENCES = [f"storm shuts port {n}" for n in range(40)]
SETS = [
    EvaluationSet(name, REFERENCES, [(it,) for it in REFERENCES], "duc")
    for name in ("validation", "duc2004")
]
HEADLINES = {
    system: {data.name: lines for data in SETS}
    for system, lines in {
        "lead": ["storm after storm"] * 10 + ["a storm"] * 30,
        "mle": ["storm shuts"] * 40,
        "mrt": REFERENCES,
    }.items()
}
MATCHED = line_up(SETS, {"duc2004": [*REFERENCES[:30:10], "storm shuts"]}, HEADLINES["mrt"])


@pytest.fixture(scope="module")
def metrics():
    return json.loads(json.dumps(evaluate(SETS, HEADLINES, MATCHED, {"mle": NOTE, "mrt": NOTE})))


def test_a_gain_from_length_alone_remains_only_where_the_length_was_missed(metrics):
    assert metrics["paired_tests"]["duc2004"][1]["rouge1"]["difference"] == 50
    [found] = metrics["matched_length"].values()
    assert (found["paired_test"]["rouge1"]["difference"], found["equal_share"]) == (12.5, 75)
    assert (found["mle"]["mean_words"], found["mrt"]["mean_words"]) == (3.5, 4)


def test_the_stored_table_names_each_item_s_line():
    assert matched_table(MATCHED[0])[-1] == "31\tstorm shuts\tstorm shuts port 30"


def test_the_terminal_has_a_row_and_the_page_a_section(metrics):
    row = summary_text(metrics).partition("at matched length\n")[2].splitlines()[1].split()
    assert (row[:2], row[-3:]) == (["DUC2004", "+12.50"], ["4.0,", "3.5", "4"])
    section = page_of(metrics, SETS, HEADLINES).partition("matched length</h2>")[2]
    assert "+12.50" in section
    assert "met the length for 75.0%" in section


def test_repeats_count_by_headline(metrics):
    assert [it["duc2004"]["repeat_share"] for it in metrics["systems"].values()] == [25, 0, 0]
    assert "<td>25.0%</td>" in page_of(metrics, SETS, HEADLINES)


def test_a_backbone_s_note_follows_every_table(metrics):
    assert [it["duc2004"].get("note") for it in metrics["systems"].values()] == [None, NOTE, NOTE]
    assert summary_text(metrics).count(NOTE) == 3
    parts = page_of(metrics, SETS, HEADLINES).split("</table>")
    with_scores = [
        after
        for table, after in pairwise(parts)
        if re.search(r">R(OUGE)?-1<|BLEU", table.rpartition("<table")[2])
    ]
    assert [NOTE in text.partition("<h")[0] for text in with_scores] == [True] * 9


def test_facts_name_the_backbone_and_the_tuned_settings_where_a_model_has_them():
    counts = SimpleNamespace(kept={"train": 9}, dropped={})
    corpus = SimpleNamespace(counts=counts, duc_trained_on={})
    plain = dict.fromkeys(("parameters", "seed", "steps", "best_step"), 1)
    plain |= {"device": "cpu", "precision": "float32", "stopped_by": "time", "validated_on": ["a"]}
    tuning = {"sets": ["duc2003"], "items": 60, "chosen": {"beam": 4, "max_bytes": None}}
    tuned = plain | {"tuning": tuning, "backbone": {"name": "team/net", "note": None}}
    facts = run_facts("news", corpus, {"mle": plain, "mrt": tuned}, "mrt")
    assert facts["Backbone"] == "team/net"
    assert facts["MRT decoding"] == "beam=4, max_bytes=null, tuned on 60 items of duc2003"
    assert "MLE decoding" not in facts
