"""Dates as archives write them. Whether 01/02 is in January is never guessed from one row."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Literal

from dateutil import parser

DateOrder = Literal["day", "month"]  # which comes first in 01/02/2024

_LONGEST = 80  # characters
_YEARS = range(1600, 2200)  # others are placeholders, such as 9999-12-31
_NO_DATE = datetime(1, 1, 1)  # for the parts that a text lacks, in place of today's
_EPOCH, _EXCEL_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?", re.ASCII)
_UNITS_A_SECOND = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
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
    """Whether a text is a date, in either order of day and month."""
    return bool(parse_date(text, "day") or parse_date(text, "month"))


def needs_order(text: str) -> bool:
    """Whether a date starts with its day and month as numbers."""
    return bool(_DAY_AND_MONTH.search(text[:_LONGEST]))


def orders_shown(texts: Iterable[str]) -> set[DateOrder]:
    """The orders that a column's dates prove: none, one, or both if it mixes them."""
    orders: set[DateOrder] = set()
    has_dots = False
    for text in texts:
        if match := _DAY_AND_MONTH.search(text[:_LONGEST]):
            first, second = int(match[1]), int(match[3])
            has_dots = has_dots or (match[2] == "." and len(match[4]) == 4)
            if min(first, second) <= 12 < max(first, second):
                orders.add("day" if first > second else "month")
    return orders or ({"day"} if has_dots else set())  # whoever writes 01.02.2024 means February


def _moment(text: str, order: DateOrder | None) -> datetime | None:
    if number := _NUMBER.fullmatch(text):
        text = number[1]
        if len(text) in _UNITS_A_SECOND and not (len(text) == 12 and text[:2] in ("19", "20")):
            return _EPOCH + timedelta(seconds=int(text) // _UNITS_A_SECOND[len(text)])
        if len(text) == 5:  # a spreadsheet's cell that has lost its format
            days = float(number[0].replace(",", "."))
            return _EXCEL_EPOCH + timedelta(seconds=round(days * 86_400)) if days < 60_000 else None
        if len(text) not in (4, 8, 12, 14):
            return None
    elif match := _DAY_AND_MONTH.search(text):
        if order is None:
            return None
        day, month = (match[1], match[3]) if order == "day" else (match[3], match[1])
        year = datetime.strptime(match[4], "%y").year if len(match[4]) == 2 else match[4]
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
