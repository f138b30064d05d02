"""Weights as people save them. Whether 1.234 has a decimal point is decided by its column."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from data_prep.readers.cells import cell_text
from nhg_core.errors import InputError

_BLANKS = frozenset({"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "null", "none", "\\n"})
_GROUP_GAP = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
# By its decimal mark, a number with or without the other mark between groups of digits.
_GROUPED = r"[1-9]\d?\d?(?:{0}\d\d\d?)*{0}\d\d\d(?:{1}\d+)?"
_NUMBER = rf"[+-]?(?:{_GROUPED}|(?:\d+{{1}}?\d*|{{1}}\d+)(?:e[+-]?\d+)?)"
_NUMBERS = {
    ".": re.compile(_NUMBER.format(",", r"\.")),
    ",": re.compile(_NUMBER.format(r"\.", ",")),
}
_LONGEST = 40  # characters


class WeightColumn:
    """Reads one table's weights, and learns from them which mark is its decimal one."""

    def __init__(self, delimiter: str = "", *, is_sheet: bool = False) -> None:
        self._delimiter = delimiter  # a semicolon often makes way for decimal commas
        self._is_sheet = is_sheet  # whose numbers are read with a point in any locale
        self._marks: set[str] = set()  # that its cells have shown

    def survey(self, cells: Iterable[Any]) -> bool:
        """Learn from the first cells, and tell whether they may be a column of numbers."""
        texts = [text for text in map(_plain, cells) if text not in _BLANKS]
        numbers = list(filter(self._readings, texts))
        return bool(numbers or not texts)

    def weight(self, cell: Any, location: str) -> str:
        """A cell as a corpus stores it. One that is no weight is a `ValueError` that says why."""
        if (text := _plain(cell)) in _BLANKS:
            return ""
        readings, shown = self._readings(text), cell_text(cell)[:_LONGEST]
        if len(values := set(readings.values())) > 1:
            if isinstance(cell, float) or "%" in text:  # no rate is in the thousands
                values = {min(values, key=abs)}
            else:
                values = {readings[mark] for mark in self._marks or self._assumed(text)}
        if len(values) > 1:
            raise InputError(
                f"{location}: the weight {shown!r} could be {min(values):g} or {max(values):g}: "
                "save the column without thousands separators, or with two or four decimals"
            )
        if not values or not math.isfinite(value := values.pop()):
            raise ValueError(f"the weight {shown!r} is not a number")
        if value < 0:
            raise ValueError(f"the weight {shown!r} is negative")
        return repr(abs(value))

    def _assumed(self, text: str) -> str:
        """The decimal marks that a number such as 1,234 may have, where no cell has shown one."""
        is_grouped = "," in text and self._delimiter != ";"
        return "." if is_grouped or self._is_sheet else ".,"

    def _readings(self, text: str) -> dict[str, float]:
        """A number's value under each decimal mark that fits it."""
        number, readings = text.removesuffix("%").rstrip(), {}
        for mark, form in _NUMBERS.items():
            if len(number) <= _LONGEST and form.fullmatch(number):
                digits = number.replace("," if mark == "." else ".", "").replace(mark, ".")
                readings[mark] = float(f"{float(digits) / 100:.15g}" if "%" in text else digits)
        if len(readings) == 1:
            self._marks.update(readings)
        return readings


def _plain(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", cell_text(cell)).lower().replace("\u2212", "-")
    return _GROUP_GAP.sub("", text)
