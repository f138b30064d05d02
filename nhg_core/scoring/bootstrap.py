"""Confidence intervals and a paired test, from the same 1,000 resamples as ROUGE-1.5.5 draws."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
_INTERVAL_RANKS = [25, 974]

# Perl's `rand` is drand48: state = (multiplier * state + increment) mod 2**48.
_MULTIPLIER, _INCREMENT, _SEED_SUFFIX, _MODULUS = 0x5DEECE66D, 0xB, 0x330E, 2**48


class PairedTest(TypedDict):
    """The difference between two systems' means, with its 95% interval and two-sided p-value."""

    difference: float
    interval: list[float]
    p_value: float


def confidence_intervals(scores: NDArray[np.float64]) -> list[list[float]]:
    """The 95% interval of each column's mean. `scores` is (items, columns)."""
    return _intervals(_resampled_means(scores))


def paired_tests(scores: NDArray[np.float64], baseline: NDArray[np.float64]) -> list[PairedTest]:
    """For each column, a two-sided test that two systems' means on the same items are equal."""
    differences = scores - baseline  # (items, columns)
    observed, means = differences.mean(axis=0), _resampled_means(differences)
    # Centred on zero, the resampled differences show what chance alone would give.
    as_extreme = (np.abs(means - observed) >= np.abs(observed) - 1e-9).sum(axis=0)
    return [
        PairedTest(difference=difference, interval=interval, p_value=(count + 1) / (RESAMPLES + 1))
        for difference, interval, count in zip(
            observed.tolist(), _intervals(means), as_extreme.tolist(), strict=True
        )
    ]


def _intervals(means: NDArray[np.float64]) -> list[list[float]]:
    return np.sort(means, axis=0)[_INTERVAL_RANKS].T.tolist()


def _resampled_means(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    size = len(scores)
    # The script numbers items from 1 and sorts the numbers as strings.
    columns = scores[sorted(range(size), key=lambda item: str(item + 1))].T.copy()
    counts = (np.bincount(draws, minlength=size).astype(float) for draws in _draws(size))
    # Unlike a matrix product, einsum adds in the same order whatever the number of threads.
    sums = [np.einsum("ci,i->c", columns, times_drawn) for times_drawn in counts]
    return np.stack(sums) / size  # (resamples, columns)


def _draws(size: int) -> Iterator[NDArray[np.intp]]:
    # State k is factors[k] * first state + offsets[k], so a resample needs no loop over items.
    # Overflow is harmless: arithmetic modulo 2**64 keeps the low 48 bits exact.
    powers = np.cumprod(np.array([1] + [_MULTIPLIER] * size, dtype=np.uint64))
    factors, offsets = powers[1:], np.cumsum(powers[:-1]) * np.uint64(_INCREMENT)
    for seed in range(RESAMPLES):
        states = factors * np.uint64(seed << 16 | _SEED_SUFFIX)
        states += offsets
        states &= np.uint64(_MODULUS - 1)
        yield (states.view(np.int64) * (size / _MODULUS)).astype(np.intp)
