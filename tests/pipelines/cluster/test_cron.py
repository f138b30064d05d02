"""Compares two plain readings: a crontab's of what is typed, and robfig's of what is sent."""

import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, pairwise, product

import pytest

from nhg_core.errors import InputError
from pipelines.cluster.cron import from_kubeflow, parse_cron

START = datetime(2027, 12, 30, 3, 0, 20, tzinfo=UTC)
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
BOUNDS = [(0, 59, []), (0, 23, []), (1, 31, []), (1, 12, MONTHS)]


def values(field, low, high, names):
    actual = set()
    for term in field.lower().split(","):
        span, _, step = term.partition("/")
        ends = [low, high] if span == "*" else span.split("-")
        ends = [names.index(end) + low if end in names else int(end) for end in ends]
        first, last = ends[0], high if step and len(ends) == 1 else ends[-1]
        assert low <= first <= last <= high, f"{term} would be refused"
        actual |= set(range(first, last + 1, int(step or 1)))
    return actual


def walk(fields, last_weekday, both_must_match):
    bounds = [*BOUNDS, (0, last_weekday, DAYS)]
    minutes, hours, days, months, weekdays = (
        values(field, *bound) for field, bound in zip(fields, bounds, strict=True)
    )
    weekdays = {day % 7 for day in weekdays}
    day = START.date()
    while day < date(2060, 1, 1):
        matches = [day.day in days, day.isoweekday() % 7 in weekdays]
        if day.month in months and (all if both_must_match else any)(matches):
            for hour, minute in product(sorted(hours), sorted(minutes)):
                if (moment := datetime.combine(day, time(hour, minute), UTC)) > START:
                    yield moment
        day += timedelta(days=1)


def crontab_times(line, count):
    fields = line.split()
    return list(islice(walk(fields, 7, "*" in (fields[2][0], fields[4][0])), count))


def robfig_times(line, count):
    """Version 1.2.0: seconds first, weekdays to 6, and any starred term joins the days by AND."""
    second, *fields = line.split()
    assert second == "0"
    return list(islice(walk(fields, 6, "*" in fields[2] + fields[4]), count))


def random_field(draw, low, high, names):
    def word(number):
        is_named = number - low < len(names) and draw.random() < 0.3
        return names[number - low].upper() if is_named else str(number)

    def term():
        a, b = map(word, sorted([draw.randint(low, high), draw.randint(low, high)]))
        step = draw.randint(1, 9)
        return draw.choice(["*", f"*/{step}", a, b, f"{a}-{b}", f"{a}-{b}/{step}", f"{a}/{step}"])

    return ",".join(term() for _ in range(draw.choice([1, 1, 2, 3])))


def test_kubeflow_fires_when_a_crontab_would_and_when_we_say():
    draw, compared = random.Random(0), 0
    for _ in range(600):
        fields = [random_field(draw, *bound) for bound in [*BOUNDS, (0, 7, DAYS)]]
        # Once a day, for the most part, so that 30 times span many days.
        line = " ".join(fields if draw.random() < 0.2 else ["30", "3", *fields[2:]])
        try:
            cron = parse_cron(line)
        except InputError:
            years = [START.year, *(each.year for each in crontab_times(line, None)), 2060]
            assert max(b - a for a, b in pairwise(years)) > 5, f"{line} was refused"
            continue
        expected = crontab_times(line, 30)
        assert robfig_times(cron.for_kubeflow, 30) == expected, line
        assert cron.next_times(len(expected), START) == expected, line
        assert from_kubeflow(cron.for_kubeflow) == cron
        compared += 1
    assert compared > 550


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("0 3 * * 1", "0 0 3 * * 1"),
        ("  0\t3 ? JUL Wed ", "0 0 3 * jul wed"),
        ("0 3 * * 7", "0 0 3 * * 0"),
        ("0 3 * * 5-7", "0 0 3 * * 0,5,6"),
        ("0 3 * * 2-7/3", "0 0 3 * * 2,5"),
        ("0 3 * * fri-sun", "0 0 3 * * 0,5,6"),
        ("0 3 * * sun-sun", "0 0 3 * * sun-sun"),
        ("0 3 2,*/10 * 1", "0 0 3 2,1-31/10 * 1"),
        ("0 3 29 2 *", "0 0 3 29 2 *"),
        ("0 3 30 2 1", "0 0 3 30 2 1"),  # Mondays in February
        ("@weekly", "0 0 0 * * 0"),
        ("@hourly", "0 0 * * * *"),
        ("@daily", "0 0 0 * * *"),
        ("@monthly", "0 0 0 1 * *"),
        ("@yearly", "0 0 0 1 1 *"),
    ],
)
def test_a_line_is_sent_with_seconds_first(typed, sent):
    assert parse_cron(typed).for_kubeflow == sent


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("", "has 0"),
        ("0 3 * *", "has 4"),
        ("0 0 3 * * 1", "Leave out seconds"),
        ("60 3 * * 1", "minute: use 0 to 59"),
        ("0 24 * * 1", "hour"),
        ("0 22-2 * * 1", "rising ranges"),
        ("*/0 3 * * 1", "minute"),
        ("0 3 0 * *", "day of the month"),
        ("0 3 L * *", "day of the month"),
        ("0 3 * 13 *", "month"),
        ("0 3 * * 8", "weekday"),
        ("0 3 * * 1#2", "weekday"),
        ("0 3 * * 5L", "weekday"),
        ("0 3 * * monday", "weekday"),
        ("0 3 * * 1,", "weekday"),
        ("0 3 * * */2/2", "weekday"),
        ("0 3 30 2 *", "never fires"),
        ("0 3 31 apr,jun *", "never fires"),
        ("0 3 29 2 */7", "over 5 years"),
        ("@reboot", "@weekly"),
        ("@every 1h", "five fields"),
        ("CRON_TZ=Asia/Tokyo 0 3 * * 1", "UTC"),
    ],
)
def test_a_bad_line_is_refused_with_the_reason(typed, reason):
    with pytest.raises(InputError, match=reason):
        parse_cron(typed)


@pytest.mark.parametrize("stored", ["0 3 * * 1", "30 0 3 * * 1", "0 0 3 2,*/9 * 1", "@every 1h"])
def test_a_stored_line_that_a_crontab_would_misread_is_not_shown_as_one(stored):
    assert from_kubeflow(stored) is None
