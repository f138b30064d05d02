"""The comparison at matched length, and what else a report owes its reader."""

import re
from itertools import pairwise

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.reports.run_folder import write_run
from nhg_core.reports.terminal import summary_text
from tests.toy_runs import chained, corpus_manifest, manifest_only_model, page_of, results_of

NOTE = "Its pretraining saw these ports."
REFERENCES = [f"storm shuts port {n}" for n in range(40)]
SOURCES = ["storm after storm"] * 10 + ["a storm"] * 30
SETS = [
    EvaluationSet(name, SOURCES, [(text,) for text in REFERENCES], "duc")
    for name in ("validation", "duc2004")
]
HEADLINES = {
    system: {data.name: lines for data in SETS}
    for system, lines in {"mle": ["storm shuts"] * 40, "mrt": REFERENCES}.items()
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, backbone = tmp_path_factory.mktemp("models"), {"name": "org/net", "note": NOTE}
    tuning = {"sets": ["duc2003"], "items": 60, "chosen": {"beam": 4, "max_bytes": None}}
    models = {
        "mle": manifest_only_model(folder / "mle", backbone=backbone),
        "mrt": manifest_only_model(
            folder / "mrt", backbone=backbone, tuning=tuning, validated_on=["duc2003"]
        ),
    }
    matched = {"duc2004": [*REFERENCES[:30:10], "storm shuts"]}
    return results_of(SETS, chained(HEADLINES, models), matched)


def test_a_gain_from_length_alone_remains_only_where_the_length_was_missed(results):
    assert results.metrics.paired_tests["duc2004"][1].rouge1.difference == 50
    [matched] = results.metrics.matched_length.values()
    assert (matched.paired_test.rouge1.difference, matched.equal_share) == (12.5, 75)
    assert [scores.mean_words for scores in matched.systems.values()] == [3.5, 4]


def test_the_stored_table_names_each_item_s_line(results, tmp_path):
    write_run(results, "", corpus_manifest(), str(tmp_path / "run"))
    header, *rows = (tmp_path / "run/headlines/matched.duc2004.tsv").read_text().splitlines()
    assert (header, rows[-1]) == ("line\tmle\tmrt", "31\tstorm shuts\tstorm shuts port 30")


def test_the_terminal_has_a_row_and_the_page_a_section(results):
    row = summary_text(results.metrics).partition("at matched length\n")[2].splitlines()[1].split()
    assert (row[:2], row[-3:]) == (["DUC2004", "+12.50"], ["4.0,", "3.5", "4"])
    section = page_of(results).partition("matched length</h2>")[2]
    assert "+12.50" in section
    assert "met the length for 75.0%" in section


def test_repeats_count_by_headline(results):
    by_system = results.metrics.on_set("duc2004")
    assert [scores.repeat_share for scores in by_system.values()] == [25, 0, 0]
    assert "<td>25.0%</td>" in page_of(results)


def test_a_backbone_s_note_follows_every_table(results):
    by_system = results.metrics.on_set("duc2004")
    assert [scores.note for scores in by_system.values()] == [None, NOTE, NOTE]
    assert summary_text(results.metrics).count(NOTE) == 3
    with_scores = [
        after
        for table, after in pairwise(page_of(results).split("</table>"))
        if re.search(r">R(OUGE)?-1<|BLEU", table.rpartition("<table")[2])
    ]
    assert [NOTE in text.partition("<h")[0] for text in with_scores] == [True] * 9


def test_facts_name_the_backbone_and_the_tuned_settings_where_a_model_has_them(results):
    facts = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", page_of(results)))
    assert facts["Backbone"] == "org/net"
    assert facts["MRT decoding"] == "beam=4, max_bytes=null, tuned on 60 items of duc2003"
    assert "MLE decoding" not in facts
