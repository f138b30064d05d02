import numpy as np
import pytest

from nhg_core.evaluation.records import Difference
from nhg_core.evaluation.study_statistics import differences, intervals, verdict


def scores(seeds, items, between_seeds=0.0, between_items=0.0):
    random = np.random.default_rng(1)
    by_seed = random.normal(0, between_seeds, (seeds, 1, 1))
    return 30 + by_seed + random.normal(0, between_items, (1, items, 1))


@pytest.mark.parametrize(("between_seeds", "between_items"), [(0, 10), (3, 0), (3, 10)])
def test_an_interval_is_as_wide_as_both_standard_errors_make_it(between_seeds, between_items):
    values = scores(20, 200, between_seeds, between_items)
    error = np.sqrt(values.mean(axis=1).var() / 20 + values.mean(axis=0).var() / 200)
    [(low, high)] = intervals(values)
    assert low < values.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.1)


def test_a_gain_that_one_seed_shows_and_another_reverses_is_not_significant():
    baseline = scores(1, 200, between_items=10)
    lucky, steady = (baseline + np.array(gains)[:, None, None] for gains in ([4, -1], [2, 1]))
    assert differences(lucky[:1], baseline)[0].p_value < 0.01
    [unsure], [sure] = differences(lucky, baseline), differences(steady, baseline)
    assert unsure.difference == pytest.approx(sure.difference) == pytest.approx(1.5)
    assert sure.p_value < 0.01 < 0.05 < unsure.p_value


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((1, 0.01), (1, 0.04), "supported"),
        ((1, 0.01), (-1, 0.5), "partly supported"),
        ((1, 0.06), (1, 0.5), "can't tell"),
        ((-1, 0.01), (1, 0.5), "contradicted"),
        ((-1, 0.01), (1, 0.01), "mixed"),
    ],
)
def test_a_verdict_follows_the_significant_differences_of_the_named_metrics(
    first, second, expected
):
    values = {"a": first, "b": second, "unnamed": (-9, 0.001)}
    tests = {
        name: Difference(difference=gain, interval=(gain, gain), p_value=p)
        for name, (gain, p) in values.items()
    }
    assert verdict(tests, ["a", "b"]) == expected
