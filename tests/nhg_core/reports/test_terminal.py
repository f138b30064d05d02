import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.metrics import evaluate
from nhg_core.reports.terminal import summary_text


@pytest.mark.parametrize(("items", "is_warned"), [(29, True), (30, False)])
def test_p_values_on_few_items_come_with_a_warning(items, is_warned):
    data = EvaluationSet("test", ["a storm shut it"] * items, [("storm hits",)] * items, "gigaword")
    headlines = {"lead": {"test": data.sources}, "mle": {"test": ["storm hits"] * items}}
    assert ("not reliable" in summary_text(evaluate([data], headlines))) == is_warned
