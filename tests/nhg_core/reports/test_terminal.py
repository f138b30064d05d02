import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.reports.terminal import summary_text, table_text
from tests.toy_runs import chained, results_of, storms


def test_the_summary_has_a_table_for_each_set_and_some_headlines():
    sets, headlines = storms()
    text = summary_text(results_of(sets, chained(headlines)).metrics)
    duc = text[text.index("DUC2004: 40 items, recall on the first 75 bytes") :]
    rows = [line.split() for line in duc.splitlines()]
    assert ["MLE", "50.00", "33.33", "50.00", "2.0"] in rows
    assert ["MRT", "Storm", "shuts", "port", "5"] in rows


def test_chinese_scores_say_that_they_count_characters():
    data = EvaluationSet("test", ["港口 关闭"], [("关闭",)], "lcsts")
    metrics = results_of([data], chained({"mle": {"test": ["关闭"]}})).metrics
    assert summary_text(metrics).startswith("Test: 1 item, F1 on characters\n")


@pytest.mark.parametrize(("items", "is_warned"), [(29, True), (30, False)])
def test_p_values_on_few_items_come_with_a_warning(items, is_warned):
    data = EvaluationSet("test", ["a storm shut it"] * items, [("storm hits",)] * items, "gigaword")
    metrics = results_of([data], chained({"mle": {"test": ["storm hits"] * items}})).metrics
    assert ("not reliable" in summary_text(metrics)) == is_warned


def test_text_columns_stand_to_the_left_and_figures_to_the_right():
    rows = [["a", "bb", "1"], ["aaa", "b", "100"]]
    assert table_text(rows, text_columns=2) == "a    bb    1\naaa  b   100"
