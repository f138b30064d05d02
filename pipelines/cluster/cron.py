"""Cron lines: the five fields that people type, and the six that Kubeflow reads.

Kubeflow parses with robfig/cron 1.2.0. Unlike a crontab it starts with seconds, knows Sunday as 0
but not as 7, and takes a `*` anywhere in a day field, not just at its start, to mean that the day
of the month and the weekday must both match.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from cronsim import CronSim, CronSimError

from nhg_core.errors import InputError

_EXAMPLE = 'minute, hour, day, month and weekday, as in "0 3 * * 1" for Mondays at 03:00 UTC'
_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day of the month": "1 to 31",
    "month": "1 to 12 or jan to dec",
    "weekday": "0 to 7 or sun to sat",
}
_VALUE = "(?:[0-9]{1,2}|[a-z]{3})"
_TERM = re.compile(rf"(?:\*|{_VALUE}(?:-{_VALUE})?)(?:/[0-9]{{1,2}})?")  # no L, W or #
_LONGEST_GAP_YEARS = 5  # robfig/cron looks no further for the next time


@dataclass(frozen=True)
class Cron:
    """A valid cron line, in UTC."""

    line: str  # five fields, which a crontab and robfig/cron read alike

    @property
    def for_kubeflow(self) -> str:
        """The line with a first field for seconds."""
        return f"0 {self.line}"

    def next_times(self, count: int, after: datetime | None = None) -> list[datetime]:
        return list(islice(CronSim(self.line, after or datetime.now(UTC)), count))


def parse_cron(text: str) -> Cron:
    """Read a crontab's five fields, or a macro such as `@weekly`."""
    fields = _five_fields(text)
    for index, (name, allowed) in enumerate(_FIELDS.items()):
        if not _is_valid(fields[index], index):
            raise InputError(
                f"--cron cannot have {fields[index]!r} as its {name}: use {allowed}, "
                "with *, lists (1,3), rising ranges (1-5) and steps (*/2)"
            )
    minute, hour, day, month, weekday = fields
    day = day if day.startswith("*") else day.replace("*", "1-31")
    weekday = _weekdays(weekday)
    _check_that_it_fires(f"0 0 {day} {month} {weekday}", text)
    return Cron(f"{minute} {hour} {day} {month} {weekday}")


def from_kubeflow(text: str) -> Cron | None:
    """Read a line that Kubeflow holds. None if `parse_cron` would not have written it."""
    try:
        cron = parse_cron(text.partition(" ")[2])
    except InputError:
        return None
    return cron if cron.for_kubeflow == text.lower() else None


def _five_fields(text: str) -> list[str]:
    line = text.strip().lower()
    if line.startswith("@") and line not in _MACROS:
        raise InputError(f"--cron knows no {text!r}: use five fields or {', '.join(_MACROS)}")
    fields = _MACROS.get(line, line).split()
    if fields and fields[0].startswith(("tz=", "cron_tz=")):
        raise InputError("--cron takes no time zone, as Kubeflow reads none: give the time in UTC")
    if len(fields) != 5:
        advice = ". Leave out seconds, which nhg adds, and years" if len(fields) in (6, 7) else ""
        raise InputError(
            f"--cron takes five fields, but {text!r} has {len(fields)}: give {_EXAMPLE}{advice}"
        )
    fields = ["*" if field == "?" else field for field in fields]
    # A range may end on Sunday, as in fri-sun.
    fields[4] = re.sub(r"(?<!sun)(?<!0)-sun\b", "-7", fields[4])
    return fields


def _is_valid(field: str, index: int) -> bool:
    alone = " ".join(field if other == index else "*" for other in range(5))
    try:
        CronSim(alone, datetime.now(UTC))
    except CronSimError:
        return False
    return all(_TERM.fullmatch(term) for term in field.split(","))


def _weekdays(field: str) -> str:
    """Spell out each term that robfig/cron would refuse or read differently."""
    terms: list[str] = []
    for index, term in enumerate(field.split(",")):
        days = {day for day in range(8) if day in CronSim(f"* * * * {term}", datetime.min).weekdays}
        is_safe = index == 0 if term.startswith("*") else 7 not in days and "7" not in term
        terms += [term] if is_safe else map(str, sorted({day % 7 for day in days}))
    return ",".join(terms)


def _check_that_it_fires(daily: str, text: str) -> None:
    years = range(2000, 2028)  # dates and weekdays repeat after 28 years
    try:
        gaps = [next(CronSim(daily, datetime(year, 12, 31, 12))).year - year for year in years]
    except (CronSimError, StopIteration):  # each field is valid alone
        raise InputError(f"--cron {text!r} never fires: its months have no such day") from None
    if max(gaps) > _LONGEST_GAP_YEARS:
        raise InputError(
            f"--cron {text!r} can go over {_LONGEST_GAP_YEARS} years without firing, "
            "which is further than Kubeflow looks: allow more days"
        )
