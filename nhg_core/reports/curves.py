"""The geometry of line charts, for the report's template to draw."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean
from typing import ClassVar, NamedTuple

from nhg_core.evaluation.analysis import LengthBand, LengthHistogram
from nhg_core.models.origin import ValidationPoint

_CHARTED_SHARE = 99  # percent of each system's headlines


class Tick(NamedTuple):
    """A labelled mark on an axis."""

    position: float
    label: str


class Point(NamedTuple):
    """A point of a learning curve: where it is drawn, and what it stands for."""

    x: float
    y: float
    step: int
    value: float


@dataclass(frozen=True)
class Curve:
    """One line with its axes. Positions are in SVG units, with y growing downwards."""

    left: ClassVar[int] = 46
    right: ClassVar[int] = 280
    top: ClassVar[int] = 10
    bottom: ClassVar[int] = 140

    points: list[Point]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def learning_curve(history: Sequence[ValidationPoint], key: str) -> Curve | None:
    """Plot the field `key` against the step, or give None if it never has a finite value."""
    series = [
        (checkpoint.step, value)
        for checkpoint in history
        if (value := getattr(checkpoint, key)) is not None and math.isfinite(value)
    ]
    if not series:
        return None
    steps, values = zip(*series, strict=True)
    x = _Axis(0, max(steps), Curve.left, Curve.right, finest=1)
    y = _Axis(min(values), max(values), Curve.bottom, Curve.top, finest=0.001)
    points = [Point(x.position(step), y.position(value), step, value) for step, value in series]
    return Curve(points, x.ticks(), y.ticks())


class Chart(NamedTuple):
    """Several lines in the frame of a `Curve`."""

    lines: dict[str, list[tuple[float, float]]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def length_chart(lengths: Mapping[str, LengthHistogram]) -> Chart:
    """The share of lines at each length. Rare long ones would squeeze the rest, and are cut off."""
    shares = {
        name: [100 * count / total for count in histogram.counts]
        for name, histogram in lengths.items()
        if (total := sum(histogram.counts))
    }
    end = 1 + max(bisect_left(list(accumulate(row)), _CHARTED_SHARE) for row in shares.values())
    return _chart(
        {name: list(enumerate([*row, *[0.0] * end][: end + 1])) for name, row in shares.items()}
    )


def score_chart(bands: Sequence[LengthBand], systems: Sequence[str]) -> Chart:
    """The mean of ROUGE-1, 2 and L against the length of the article."""
    return _chart(
        {
            system: [
                (band.mean_length, fmean(scores.by_metric.values()))
                for band in bands
                if (scores := band.systems[system])
            ]
            for system in systems
        }
    )


def _chart(series: Mapping[str, Sequence[tuple[float, float]]]) -> Chart:
    xs, ys = zip(*(point for points in series.values() for point in points), strict=True)
    x = _Axis(min(xs), max(xs), Curve.left, Curve.right, finest=1)
    y = _Axis(min(ys), max(ys), Curve.bottom, Curve.top, finest=1)
    lines = {
        name: [(x.position(a), y.position(b)) for a, b in points] for name, points in series.items()
    }
    return Chart(lines, x.ticks(), y.ticks())


class _Axis:
    """A range widened to round numbers, which are its ticks."""

    def __init__(self, low: float, high: float, start: int, end: int, finest: float) -> None:
        rough = max((high - low or abs(high) or 1) / 4, finest)
        power = 10 ** math.floor(math.log10(rough))
        self._spacing = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        self._first = math.floor(low / self._spacing)
        self._last = max(math.ceil(high / self._spacing), self._first + 1)
        self._start, self._end = start, end

    def position(self, value: float) -> float:
        share = (value / self._spacing - self._first) / (self._last - self._first)
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self) -> list[Tick]:
        values = (multiple * self._spacing for multiple in range(self._first, self._last + 1))
        return [Tick(self.position(value), f"{value:,.10g}") for value in values]
