"""Intervals and paired tests over test items and, where there are several, over seeds.

With one seed, the figures are those of `nhg score`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from nhg_core.evaluation.records import Difference
from nhg_core.scoring.bootstrap import RESAMPLES, confidence_intervals, paired_tests

Scores = NDArray[np.float64]  # (seeds, items, metrics)

LEVEL = 0.05  # of significance


def intervals(scores: Scores) -> list[list[float]]:
    """The 95% interval of each metric's mean."""
    if len(scores) == 1:
        return confidence_intervals(scores[0])
    return _percentiles(_resampled_means(scores))


def differences(scores: Scores, baseline: Scores) -> list[Difference]:
    """Each metric's gain over the baseline, paired by item and by seed.

    A side without seeds, such as the lead, is paired with each seed of the other.
    """
    gains = scores - baseline
    if len(gains) == 1:
        return list(map(Difference.model_validate, paired_tests(scores[0], baseline[0])))
    observed, means = gains.mean(axis=(0, 1)), _resampled_means(gains)
    as_extreme = (np.abs(means - observed) >= np.abs(observed) - 1e-9).sum(axis=0)
    p_values = (as_extreme + 1) / (RESAMPLES + 1)
    columns = zip(observed.tolist(), _percentiles(means), p_values.tolist(), strict=True)
    return [Difference(difference=gain, interval=ends, p_value=p) for gain, ends, p in columns]


def verdict(tests: Mapping[str, Difference], metrics: Sequence[str]) -> str:
    """The verdict on the claim that the difference is above zero in each of `metrics`."""
    significant = [tests[name].difference for name in metrics if tests[name].p_value < LEVEL]
    if significant and max(significant) < 0:
        return "contradicted"
    if significant and min(significant) > 0:
        return "supported" if len(significant) == len(metrics) else "partly supported"
    return "mixed" if significant else "can't tell"


def _resampled_means(scores: Scores) -> Scores:
    """(resamples, metrics). Each draws seeds, and one sample of items for all of those seeds."""
    seeds, items, _ = scores.shape
    random = np.random.default_rng(0)

    def shares(size: int) -> Scores:
        return np.bincount(random.integers(size, size=size), minlength=size) / size

    draws = ((shares(seeds), shares(items)) for _ in range(RESAMPLES))
    return np.stack([np.einsum("s,i,sim->m", *drawn, scores) for drawn in draws])


def _percentiles(means: Scores) -> list[list[float]]:
    return np.quantile(means, [LEVEL / 2, 1 - LEVEL / 2], axis=0).T.tolist()
