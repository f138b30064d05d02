"""Dates as archives write them. Whether 01/02 is in January is never guessed from one row."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Literal, get_args

from dateutil import parser

DateOrder = Literal["day", "month", "year"]  # which comes first in 01/02/03

_LONGEST = 80  # characters
_YEARS = range(1600, 2200)  # others are placeholders, such as 9999-12-31
_NO_DATE = datetime(1, 1, 1)  # for the parts that a text lacks, in place of today's
_EPOCH, _EXCEL_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?", re.ASCII)
_UNITS_A_SECOND = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_LONGEST_SPAN_YEARS = 20  # last numbers that spread wider than this and than the first are days
_NAME, _DIGIT = re.compile(r"[^\W\d_]{3}"), re.compile(r"\d")
_RFC_822 = re.compile(
    r"(?:\w{3}, )? ?\d\d?[ -][A-Za-z]{3}[ -]\d{4} \d\d:\d\d:\d\d(?: [+-]\d{4}| [A-Z]{3})?"
)
_CHINESE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?")
_HOURS_WEST = {"EST": 5, "EDT": 4, "CST": 6, "CDT": 5, "MST": 7, "MDT": 6, "PST": 8, "PDT": 7}


@lru_cache(maxsize=4096)
def parse_date(text: str, order: DateOrder | None = None) -> str:
    """A date in UTC as 2019-05-03T14:00:00, or "" if it is none or its order is in doubt."""
    try:
        moment = _moment(text, order) if 0 < len(text) <= _LONGEST else None
        if moment and moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, ArithmeticError):
        return ""
    is_real = moment and moment.year in _YEARS and moment != _EPOCH
    return moment.isoformat(timespec="seconds") if moment and is_real else ""


def is_date(text: str) -> bool:
    """Whether a text is a date, in any order of its numbers."""
    return any(parse_date(text, order) for order in get_args(DateOrder))


def needs_order(text: str) -> bool:
    """Whether a date starts with its day and month as numbers."""
    return bool(_DAY_AND_MONTH.search(text[:_LONGEST]))


def numeric_days(texts: Iterable[str]) -> set[str]:
    """The different days among dates that need an order, as written."""
    return {match[0] for text in texts if (match := _DAY_AND_MONTH.search(text[:_LONGEST]))}


def may_name_month(text: str) -> bool:
    """Whether a date may name its month in any language. A feed's dates are in English."""
    return bool(_NAME.search(text[:_LONGEST])) and not (
        text[3:4] == "," and _RFC_822.fullmatch(text) and is_date(text)
    )


def unreadable_share(texts: Iterable[str]) -> float:
    """The share of a column's dates that are in no known form. One of each form is tried."""
    counts, is_known = Counter[bool](), dict[str, bool]()
    for text in texts:
        form, digits = _DIGIT.subn("0", text[:_LONGEST])
        if digits:  # a word such as "unknown" stands for a missing date
            is_known[form] = is_known.get(form) or is_date(text)
            counts[is_known[form]] += 1
    return counts[False] / max(counts.total(), 1)


def orders_shown(texts: Iterable[str]) -> set[DateOrder]:
    """The orders that a column's dates show: none, one, or several if it is mixed or in doubt."""
    matches = [match for text in texts if (match := _DAY_AND_MONTH.search(text[:_LONGEST]))]
    if matches and all(map(_may_start_with_year, matches)):
        firsts, lasts = ([int(match[group]) for match in matches] for group in (1, 4))
        spread = max(lasts) - min(lasts)
        if not 1 <= min(firsts) <= max(firsts) <= 31:
            return {"year"}
        if spread > max(firsts) - min(firsts):  # an archive has more days a month than years
            return {"year"} if spread > _LONGEST_SPAN_YEARS else {"year", "day"}
    orders: set[DateOrder] = set()
    has_dots = any(match[2] == "." and len(match[4]) == 4 for match in matches)
    for match in matches:
        first, second = int(match[1]), int(match[3])
        if min(first, second) <= 12 < max(first, second):
            orders.add("day" if first > second else "month")
    return orders or ({"day"} if has_dots else set())  # whoever writes 01.02.2024 means February


def _may_start_with_year(match: re.Match[str]) -> bool:
    return len(match[1]) == 2 and 1 <= int(match[3]) <= 12 and 1 <= int(match[4]) <= 31


def _moment(text: str, order: DateOrder | None) -> datetime | None:
    if number := _NUMBER.fullmatch(text):
        text = number[1]
        if len(text) in (10, 12) and text[:2] in ("19", "20"):  # to the hour or the minute
            text = text.ljust(14, "0")
        if len(text) in _UNITS_A_SECOND:
            return _EPOCH + timedelta(seconds=int(text) // _UNITS_A_SECOND[len(text)])
        if len(text) == 5:  # a spreadsheet's cell that has lost its format
            days = float(number[0].replace(",", "."))
            return _EXCEL_EPOCH + timedelta(seconds=round(days * 86_400)) if days < 60_000 else None
        if len(text) not in (4, 8, 14):
            return None
    elif match := _DAY_AND_MONTH.search(text):
        if order is None:
            return None
        groups = {"day": (4, 3, 1), "month": (4, 1, 3), "year": (1, 3, 4)}[order]
        year, month, day = match.group(*groups)
        year = str(datetime.strptime(year, "%y").year) if len(year) == 2 else year
        text = f"{year}-{month:0>2}-{day:0>2} {text[: match.start()]} {text[match.end() :]}".strip()
    # The standard library is many times as fast, for the forms that it reads.
    with suppress(ValueError):
        if _RFC_822.fullmatch(text):
            return parsedate_to_datetime(re.sub(r"(?<=\w)-", " ", text))
        return datetime.fromisoformat(" ".join(text.replace("/", "-").split()))
    return parser.parse(_CHINESE.sub(r"\1-\2-\3 ", text), default=_NO_DATE, tzinfos=_offset)


def _offset(zone: str | None, seconds: int | None) -> int:
    """A time zone's offset. Those of RFC 822 are known by name, and any other counts as UTC."""
    return -3600 * _HOURS_WEST.get(zone or "", 0) if seconds is None else seconds
