"""Against what ROUGE-1.5.5 printed: for invented text, and for the benchmarks where at hand."""

import gzip
import json
from pathlib import Path

import pytest

from nhg_core.scoring.corpus_scores import item_scores
from nhg_core.scoring.porter import porter_stem
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References
from nhg_core.scoring.stemming import stem
from tests.nhg_core.scoring.perl_rouge import as_printed, items_of, recorded_cases

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
needs_benchmarks = pytest.mark.skipif(
    not (DATA / "rouge").is_dir(), reason="the licensed benchmark data is not beside the checkout"
)


def lines(path):
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


@pytest.mark.parametrize("protocol", ["duc", "gigaword", "lcsts"])
def test_invented_text_scores_as_perl_scored_it(protocol):
    cases = recorded_cases(protocol)
    assert len(cases) > 10
    tokens = PROTOCOLS[protocol].tokens

    together = item_scores(*zip(*items_of(cases), strict=True), protocol)

    for case, scores in zip(cases, together, strict=True):
        references = References(map(tokens, case["references"]))
        alone = [references.score(tokens(case["hypothesis"]), metric) for metric in METRICS]
        assert as_printed(scores) == as_printed(alone) == case["scores"], case


@needs_benchmarks
@pytest.mark.parametrize(
    ("run", "protocol", "reference_files"),
    [
        ("duc2003.lead8", "duc", "duc/duc2003/task1_ref*.txt"),
        ("duc2004.full", "duc", "duc/duc2004/task1_ref*.txt"),
        ("gigaword.prefix75", "gigaword", "gigaword/test.title.txt"),
        ("gigaword.song2020", "gigaword", "gigaword/test.title.txt"),
        ("lcsts725.first18", "lcsts", "lcsts/test.title.txt"),
    ],
)
def test_every_line_equals_perl_to_five_decimals(run, protocol, reference_files):
    hypotheses = lines(DATA / "rouge" / f"{run}.hyp.txt")
    references = list(zip(*map(lines, DATA.glob(reference_files)), strict=True))
    recorded = [row.split("\t")[1:] for row in lines(DATA / "rouge" / f"{run}.perl.tsv")[1:]]

    ours = [
        [f"{value:.5f}" for score in scores for value in score]
        for scores in item_scores(hypotheses, references, protocol)
    ]

    assert ours == recorded


@needs_benchmarks
def test_edge_cases_equal_perl():
    cases = [json.loads(line) for line in lines(DATA / "rouge" / "edge_cases.jsonl")]
    assert cases
    for case in cases:
        protocol = "duc" if case["protocol"] == "duc" else "gigaword"
        [scores] = item_scores([case["hyp"]], [case["refs"]], protocol)
        assert list(map(list, scores)) == [case["rouge1"], case["rouge2"], case["rougeL"]], case


@needs_benchmarks
def test_stems_equal_perl():
    with gzip.open(DATA / "rouge" / "stems.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [line.split() for line in file]
    assert rows
    assert [row for row in rows if [porter_stem(row[0]), stem(row[0])] != row[1:]] == []
