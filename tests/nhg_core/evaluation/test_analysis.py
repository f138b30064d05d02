import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.analysis import analyse, summarise
from nhg_core.evaluation.systems import SystemPair
from nhg_core.reports.run_report import MOST_LISTED, listed_examples
from nhg_core.scoring.corpus_scores import mean_rouge

SOURCES = [
    "storm shuts port",
    "storm shuts port again",
    "a storm shuts port again",
    "storm shuts port",
]
REFERENCES = [("storm shuts port",), ("storm closes port",), ("grim day",), ("port shuts",)]
PAIR = SystemPair(system="mrt", baseline="mle")
HEADLINES = {"mle": ["storm", "", "storm storm", "port shuts"], "mrt": ["storm shuts port"] * 4}


@pytest.fixture(scope="module")
def summary():
    examples = analyse(EvaluationSet("test", SOURCES, REFERENCES, "gigaword"), HEADLINES)
    return summarise(examples, "gigaword", pair=PAIR).stored()


def test_categories_part_the_set_and_are_scored_as_the_set_is(summary):
    counts = {key: group["items"] for key, group in summary["categories"].items()}
    assert counts == {"subset": 2, "quotation": 0, "paraphrase": 1, "numeric": 0, "weak_clue": 1}
    assert summary["categories"]["subset"]["mle"]["rouge1"] == 75
    assert summary["categories"]["numeric"]["mle"] is None
    expected = mean_rouge(HEADLINES["mrt"], REFERENCES, "gigaword")
    assert summary["overall"]["mrt"] == pytest.approx(expected, abs=1e-9)


def test_errors_lengths_novel_words_and_changes_are_counted(summary):
    counts = {key: count for key, count in summary["errors"]["mle"].items() if count}
    assert counts == {"missing": 2, "repeated": 1, "none": 1}
    assert summary["lengths"]["mle"] == {"mean": 1.25, "counts": [1, 1, 2]}
    assert summary["novel_words"] == {"reference": 30, "mle": 0, "mrt": 0}
    assert summary["changes"] == {"better": 2, "same": 1, "worse": 1}


def test_articles_of_one_length_share_a_band(summary):
    bands = [
        (band["shortest"], band["longest"], band["items"]) for band in summary["by_article_length"]
    ]
    assert bands == [(3, 3, 2), (4, 4, 1), (5, 5, 1)]


def test_the_list_is_bounded_and_keeps_the_extremes_wherever_they_stand():
    size = MOST_LISTED + 200
    items = EvaluationSet("test", ["a b"] * size, [("port shuts",)] * size, "gigaword")
    mrt = ["port"] * (size - 3) + ["port shuts up", "port shuts", "rain"]
    best, worst, rest = listed_examples(
        analyse(items, {"mle": ["port"] * size, "mrt": mrt}), PAIR, str.upper
    ).values()
    assert [example.line for example in best + worst] == [size - 1, size - 2, size]
    assert len({example.line for example in best + worst + rest}) == MOST_LISTED


def test_a_long_list_keeps_each_systems_worst_examples_of_an_error():
    size = 3 * MOST_LISTED
    items = EvaluationSet("test", ["port shuts"] * size, [("port shuts",)] * size, "gigaword")
    lines = ["port shuts port"] * (size - 1) + ["rain rain"]
    groups = listed_examples(analyse(items, {"v": lines}), None, str.upper)
    assert groups["Lowest scores with each error"][0].line == size
    assert sum(map(len, groups.values())) == MOST_LISTED
