import pytest

from nhg_core.evaluation.metrics import choose_model
from nhg_core.evaluation.records import ByMetric
from tests.toy_runs import chained, manifest_only_model, results_of, storms


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    sets, headlines = storms()
    model = manifest_only_model(tmp_path_factory.mktemp("metrics") / "model")
    return results_of(sets, chained(headlines, dict.fromkeys(headlines, model))).metrics


def test_each_set_is_scored_under_its_own_protocol(metrics):
    mle = metrics.systems["mle"]
    assert [mle[name].rouge1 for name in mle] == pytest.approx([100, 66.667, 50])
    assert [mle[name].mean_words for name in mle] == [4, 2, 2]
    assert "split:duc2004|items:40|refs:4|checksum:" in mle["duc2004"].signature


def test_each_system_is_tested_against_its_baseline_and_then_all_others(metrics):
    tests = metrics.paired_tests["duc2004"]
    gains = [(test.system, test.baseline, test.rouge1.difference) for test in tests]
    # The lead recalls every word.
    assert gains == [("mle", "lead", -50), ("mrt", "mle", 50), ("mrt", "lead", 0)]


def test_examples_are_spread_over_the_test_set_and_line_up(metrics):
    assert [example.line for example in metrics.examples] == [6, 16, 26, 36]
    for example in metrics.examples:
        assert example.reference == example.headlines["mrt"].lower()
        assert f"port {example.line - 1} " in example.source


def test_test_sets_have_no_say_in_which_model_is_kept(metrics):
    assert metrics.model == "mle"


@pytest.mark.parametrize(("rouge2", "expected"), [(10, "first"), (11, "first"), (11.5, "second")])
def test_the_mean_of_three_decides_and_a_tie_goes_to_the_earliest(rouge2, expected):
    scores = {
        "first": {"validation": ByMetric[float].of([30, 10, 28])},
        "second": {"validation": ByMetric[float].of([29, rouge2, 28])},
    }
    assert choose_model(scores) == expected


def test_without_a_validation_set_no_model_wins_over_another():
    scores = {"test": ByMetric[float].of([30, 10, 28])}
    assert choose_model({"first": scores, "second": scores}) is None
