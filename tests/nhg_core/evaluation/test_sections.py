"""Scores by section, from an archive to metrics.json and the report."""

import pytest

from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.evaluate import evaluate_systems
from nhg_core.evaluation.metrics import read_metrics
from nhg_core.evaluation.systems import LEAD, System
from nhg_core.reports.run_folder import write_run
from nhg_core.reports.run_report import render_report
from tests.data_prep.job.test_time_split import PAIRS, days
from tests.data_prep.samples import rows, write
from tests.data_prep.steps import prepare

MARKUP = "<b>Arts</b> & more"
SECTIONS = [*["systems"] * 10, *[MARKUP] * 8, "Chess", ""]


@pytest.mark.parametrize("sample", [None, 37])
def test_each_section_has_its_own_scores_and_small_ones_are_pooled(tmp_path, sample):
    records = zip(days(200), SECTIONS * 10, PAIRS, strict=False)
    lines = (f"{day},{section},{title},{text}\n" for day, section, (text, title) in records)
    source = write(tmp_path / "a.csv", "date,section,title,text\n" + "".join(lines))
    manifest = prepare(source, tmp_path / "corpus", {"test_share": 0.3})
    tested = rows(tmp_path / "corpus", "test")
    with open_corpus(str(tmp_path / "corpus")) as corpus:
        items = corpus.reported_sets(test_size=sample)[-1]
        tested = [tested[row] for row in items.rows]
        headlines = [row["headline_text"] if row["section"] == MARKUP else "no" for row in tested]
        results = evaluate_systems([items], {"ours": System("Ours", {"test": headlines})})
        page = render_report(results, manifest, "a.csv")
        write_run(results, page, manifest, str(tmp_path / "run"))

    sections = read_metrics(str(tmp_path / "run")).sections["test"]
    scores = [(row.section, row.systems["ours"].rouge1) for row in sections]
    assert scores == [("systems", 0), (MARKUP, 100), (None, 0)]
    assert sections[1].items == sum(row["section"] == MARKUP for row in tested)
    assert sum(row.items for row in sections) == len(tested)
    assert list(sections[0].systems) == [LEAD, "ours"]
    assert "&lt;b&gt;Arts&lt;/b&gt; &amp; more" in page
    assert MARKUP not in page
    assert "test: held out by date, from 2019-02-05" in page
