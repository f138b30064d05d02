"""Lines that say how much of a long job is done, and how long the rest may take."""

import time

from nhg_core.logs import log

_SECONDS_BETWEEN_LINES = 30


def about(seconds: float) -> str:
    """A duration, as roughly as an estimate deserves: "about 3 min", or "about 2 h 10 min"."""
    if seconds < 55:
        return f"about {max(1, round(seconds / 5)) * 5} s"
    minutes = round(seconds / 60)
    if minutes < 60:
        return f"about {minutes} min"
    hours, tens = divmod(round(minutes / 10), 6)
    return f"about {hours:,} h {tens}0 min" if tens and hours < 10 else f"about {hours:,} h"


class Progress:
    """A count of finished work, which logs a line twice a minute at most. A short job logs none."""

    def __init__(self, task: str, total: int | None, unit: str) -> None:
        """A line reads "`task` 96 of `total` `unit`, about 3 min left". None is unknown."""
        self._task, self._total, self._unit = task, total, unit
        self._done = self._skipped = 0
        self._started = self._last_line = time.monotonic()

    def skip(self, count: int) -> None:
        """Count work that an earlier attempt did, which says nothing of the pace."""
        self._skipped += count

    def advance(self, count: int) -> None:
        """Count work that has just been finished."""
        self._done, now = self._done + count, time.monotonic()
        if not self._done or now - self._last_line < _SECONDS_BETWEEN_LINES:
            return
        self._last_line, finished = now, self._skipped + self._done
        if self._total is None:
            log.info(f"{self._task} {finished:,} {self._unit}")
        elif finished < self._total:
            left = about((now - self._started) * (self._total - finished) / self._done)
            log.info(f"{self._task} {finished:,} of {self._total:,} {self._unit}, {left} left")
