import math
import tracemalloc

import numpy as np
import pytest

from nhg_core.scoring.bootstrap import confidence_intervals, paired_tests
from nhg_core.scoring.corpus_scores import SystemScores


def test_the_interval_is_near_the_normal_approximation():
    scores = np.random.default_rng(0).normal(30, 10, (2000, 1))
    margin = 1.96 * scores.std() / math.sqrt(len(scores))
    [interval] = confidence_intervals(scores)
    assert interval == pytest.approx([scores.mean() - margin, scores.mean() + margin], abs=0.06)


@pytest.mark.parametrize("z", [-2.5, 0.5, 1, 1.96])
def test_the_p_value_is_near_that_of_a_paired_z_test(z):
    rng = np.random.default_rng(1)
    baseline, noise = rng.normal(30, 20, (900, 1)), rng.normal(0, 1, (900, 1))
    shift = z * noise.std() / math.sqrt(900)

    [test] = paired_tests(baseline + noise - noise.mean() + shift, baseline)

    assert test["difference"] == pytest.approx(shift)
    assert test["p_value"] == pytest.approx(math.erfc(abs(z) / math.sqrt(2)), abs=0.035)


def test_a_system_does_not_differ_from_itself():
    scores = np.random.default_rng(2).random((50, 1))
    assert paired_tests(scores, scores) == [{"difference": 0, "interval": [0, 0], "p_value": 1}]


def test_memory_holds_one_resample_at_a_time():
    scores = np.random.default_rng(3).random((10_000, 3))
    tracemalloc.start()
    confidence_intervals(scores)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * scores.nbytes


def test_systems_scored_on_different_references_cannot_be_paired():
    with pytest.raises(ValueError, match="same references"):
        SystemScores(["a"], [["a"]], "duc").against(SystemScores(["a"], [["b"]], "duc"))
