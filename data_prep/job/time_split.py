"""The split by time: which dates can be believed, and from which moment on rows are tested."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nhg_core.corpus.overlap import Hashes

_ORIGIN = np.datetime64("0001-01-01T00:00:00")
_DAY = 86_400
# What programs write for a missing date: the zero of .NET, of spreadsheets and of Unix.
_PLACEHOLDERS = np.array(["0001-01-01", "1899-12-31", "1904-01-01", "1970-01-01"], "datetime64[s]")
_LONGEST_GAP_DAYS = 31  # between dates in the future, which may just come from a wrong clock
_TIE_BITS = 24  # of a source's hash, which orders the rows of one moment
_LEEWAY = 2  # the factor by which whole days may miss the wanted number of rows


class TimeCut(NamedTuple):
    """The `moments` of the test set: from `first` to `last`, both included."""

    first: int
    last: int
    ignored: int  # the rows without a date that can be believed

    @property
    def since(self) -> str:
        """The first day of the test set."""
        return str((_ORIGIN + (self.first >> _TIE_BITS)).astype("datetime64[D]"))


def seconds(dates: Sequence[str] | NDArray[np.datetime64]) -> Hashes:
    """Dates as seconds since the year 1. A missing date or a placeholder gives 0."""
    times = np.array(dates, "datetime64[s]")
    is_missing = np.isnat(times)
    for placeholder in _PLACEHOLDERS:  # in any time zone
        is_missing |= np.abs(times - placeholder) <= np.timedelta64(_DAY, "s")
    return np.where(is_missing, 0, (times - _ORIGIN).astype(np.int64)).astype(np.uint64)


def moments(times: Hashes, sources: Hashes) -> Hashes:
    """Numbers that order rows by their `seconds`, and the rows of one second at random."""
    return np.where(times > 0, times << _TIE_BITS | (sources >> 8) % (1 << _TIE_BITS), times)


def cut_latest(rows: Hashes, wanted: int, now: np.datetime64) -> TimeCut | str:
    """Where the latest `wanted` of these `moments` begin, or why there is no telling.

    The cut falls between two days, unless that misses `wanted` by far. `rows` is sorted in place.
    """
    rows.sort()
    dated = rows[np.searchsorted(rows, np.uint64(1)) :]
    days = ((dated >> _TIE_BITS) // _DAY).astype(np.int32)
    today = int(seconds(np.array([now]))[0]) // _DAY
    leaps = np.flatnonzero((np.diff(days) > _LONGEST_GAP_DAYS) & (days[1:] > today + 1)) + 1
    # If most dates are in the future, the archive has another calendar.
    end = next((int(leap) for leap in leaps if 2 * leap >= len(days)), len(days))
    dated, days = dated[:end], days[:end]
    if 2 * len(dated) < len(rows) or len(dated) <= wanted:
        return f"only {len(dated):,} of {len(rows):,} pairs have a usable date"
    if days[0] == days[-1]:
        return "all dates are of one day"
    start = len(dated) - wanted
    edges = (int(np.searchsorted(days, days[start], side)) for side in ("left", "right"))
    near = [e for e in edges if e and wanted / _LEEWAY <= len(dated) - e <= wanted * _LEEWAY]
    start = min(near, key=lambda edge: abs(edge - start), default=start)
    return TimeCut(int(dated[start]), int(dated[-1]), len(rows) - len(dated))
