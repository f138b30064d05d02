"""Whether the amounts of an English headline are its article's, by value and not by spelling.

"$7M" answers for "$7 million" and "five" for 5, but "¥30" does not for "¥30 billion".
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nhg_core.text.word_lists import TEEN_WORDS, TENS_WORDS, UNIT_WORDS

_CARDINALS = {
    **{word: value for value, word in enumerate(("zero", *UNIT_WORDS, *TEEN_WORDS))},
    **{word: 10 * value for value, word in enumerate(TENS_WORDS, 2)},
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
# An article's words that answer for a number. In a headline they are too often no count.
_LOOSE_WORDS = {word: value for value, word in enumerate(_ORDINALS.split(), 1)} | {
    **dict.fromkeys(("one", "a", "an"), 1),
    **dict.fromkeys(("both", "pair", "couple", "twice", "twin", "twins"), 2),
    **{"half": 0.5, "trio": 3, "decade": 10, "century": 100},
}
_SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 1e3, "lakh": 1e5, "crore": 1e7},
    **dict.fromkeys(("million", "mln", "mn", "mil"), 1e6),
    **dict.fromkeys(("billion", "bln", "bn", "bil"), 1e9),
    **dict.fromkeys(("trillion", "trln", "trn", "tn"), 1e12),
}
_LETTER_SCALES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}  # "7m" may be metres too
_UNITS = {
    **dict.fromkeys(("%", "percent", "per cent", "pct", "pc", "percentage"), "%"),
    **dict.fromkeys(("$", "dollar", "dlr", "usd"), "$"),
    **dict.fromkeys(("£", "pound", "gbp", "stg"), "£"),
    **dict.fromkeys(("€", "euro", "eur"), "€"),
    **dict.fromkeys(("¥", "yen", "yuan"), "¥"),
    **dict.fromkeys(("₹", "rupee", "rs"), "₹"),
    **dict.fromkeys(("₩", "won"), "₩"),
    **dict.fromkeys(("₽", "rouble", "ruble"), "₽"),
}
_MOST_ROUNDING = 0.05  # "60,000" answers for 59,648, and "100" not for 149
_YEARS = range(1800, 2200)


def _one_of(words: Iterable[str]) -> str:
    return "|".join(sorted(map(re.escape, words), key=len, reverse=True))


_UNIT_WORD = _one_of(unit for unit in _UNITS if len(unit) > 1)
_AMOUNT = re.compile(
    rf"""
    (?P<minus> (?<![\w-]) (?:[−-]|minus[ ]) )?
    (?: (?: \b (?P<country>[a-z]{{1,3}}) (?=\$) )?
        (?P<sign> [$£€¥₹₩₽] | \b(?:usd|gbp|eur|rs)\.? ) [ ]?
      | (?<!\w) (?<!\d\.) (?<!covid-)
    )
    (?: (?P<digits>
            \d{{1,15}} (?:,\d\d(?=,\d{{3}})|,\d{{3}}(?!\d)){{0,6}} (?:\.\d{{1,9}})?
          | (?<=[\s$]) \.\d{{1,9}}
        ) (?!\d) (?: (?P<letter>[kmbt]) \b )?
      | (?P<word>{_one_of([*_CARDINALS, *_LOOSE_WORDS])}) \b
        (?: (?<=ty) [- ] (?P<ones>{_one_of(UNIT_WORDS)}) \b | (?<=half) [- ] a \b )?
    )
    (?P<scales> (?: [- ]? (?:{_one_of(_SCALES)}) \b ){{0,2}} )
    (?: [- ]? (?P<unit> % | ° | {_UNIT_WORD} ) (?: (?<=[%°]) | s?\b ) )?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_RANGE = re.compile(r" ?(?:[-–]|to|and|or) ?")


class Amount(NamedTuple):
    """A number with its scale and unit."""

    written: str
    values: tuple[float, ...]  # what it may mean
    unit: str  # a currency's sign, "%" or ""
    country: str  # the "a" of "A$"
    step: float  # the worth of its last significant digit, or 0 if it must be exact
    is_loose: bool


class Amounts:
    """An article's amounts."""

    def __init__(self, article: str) -> None:
        values: defaultdict[tuple[str, str], set[float]] = defaultdict(set)
        for amount in _amounts(article):
            for key in {("", ""), (amount.unit, ""), (amount.unit, amount.country or "any")}:
                values[key].update(amount.values)
        self._values = {key: sorted(known) for key, known in values.items()}

    def lacking(self, headline: str) -> list[str]:
        """The headline's amounts that the article lacks, as they are written."""
        stated = (amount for amount in _amounts(headline) if not amount.is_loose)
        return list(dict.fromkeys(amount.written for amount in stated if not self._has(amount)))

    def _has(self, amount: Amount) -> bool:
        for country in {amount.country, "any"} if amount.country == "us" else {amount.country}:
            known = self._values.get((amount.unit, country), [])
            for value in amount.values:
                slack = abs(value) * _MOST_ROUNDING
                low, high = value - min(amount.step / 2, slack), value + min(amount.step, slack)
                index = bisect_left(known, low)
                if index < len(known) and (known[index] < high or known[index] == value):
                    return True
        return False


def _amounts(text: str) -> Iterator[Amount]:
    """Each amount of a text. In "$5 to 7 million" both ends have the unit and the scale."""
    matches = list(_AMOUNT.finditer(text))
    for index, match in enumerate(matches):
        scales, unit = _scales(match), _unit(match)
        before, after = matches[index - 1], matches[(index + 1) % len(matches)]
        if index and _RANGE.fullmatch(text, before.end(), match.start()) and before["sign"]:
            unit = unit or _unit(before)
        if after.start() > match.start() and _RANGE.fullmatch(text, match.end(), after.start()):
            scales = [*scales, *_scales(after)] if scales == [1] else scales
            unit = unit or _unit(after)
        number, step = _number(match)
        if match["minus"] and match["unit"] == "°":  # elsewhere a dash is seldom a sign
            number = -number
        is_loose = (match["word"] or "").lower() in _LOOSE_WORDS and not (match["scales"] or unit)
        written = match[0] if number < 0 else match[0].removeprefix(match["minus"] or "")
        values = tuple(round(number * scale, 6) for scale in scales)
        is_exact = scales == [1] and (number < 100 or (number in _YEARS and "," not in written))
        step = 0 if is_exact and not unit else step * max(scales)
        country = (match["country"] or "").lower()
        yield Amount(
            written, values, unit, country[:1] if country != "us" else country, step, is_loose
        )


def _number(match: re.Match[str]) -> tuple[float, float]:
    """The number before any scale, and the worth of its last significant digit."""
    if digits := (match["digits"] or "").replace(",", ""):
        whole, _, decimals = digits.partition(".")
        zeros = len(whole) - len(whole.rstrip("0")) if len(whole) > 2 else 0
        return float(digits), 10.0 ** (-len(decimals) or zeros)
    word = match["word"].lower()
    return _CARDINALS.get(word, _LOOSE_WORDS.get(word, 0)) + _CARDINALS.get(
        (match["ones"] or "").lower(), 0
    ), 1


def _scales(match: re.Match[str]) -> list[float]:
    scale = 1.0
    for word in re.findall("[a-z]+", match["scales"].lower()):
        scale *= _SCALES[word]
    if letter := match["letter"]:
        return [_LETTER_SCALES[letter.lower()], *([] if match["sign"] else [1.0])]
    return [scale]


def _unit(match: re.Match[str]) -> str:
    unit = (match["sign"] or match["unit"] or "").lower().rstrip(".")
    # "Two won" is a verb, and "20 pounds" may be a weight.
    return "" if unit == "won" and not match["scales"] else _UNITS.get(unit, "")
