"""The constraints by which a printed headline invents nothing: no name, quotation or amount.

`text_rules.OnlyArticleNumbers` does the same for the figures themselves.
"""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from nhg_core.checks.amounts import Amounts
from nhg_core.checks.names import Names
from nhg_core.checks.phrases import Quotations, phrase_key
from nhg_core.checks.repetition import doubled_names
from nhg_core.decoding.constraints import SearchRequest
from nhg_core.decoding.spelling import Spelling
from nhg_core.decoding.text_rules import WholeTextRule
from nhg_core.text.dictionary import begins_one_of, is_ordinary
from nhg_core.text.language_id import detect_language
from nhg_core.text.word_lists import STOP_WORDS, WORD, key_of

_CHARACTERS_READ = 20_000  # far more than any model reads
_INNER_CAPITAL = re.compile(r"(?<=[\w,][ -])([A-Z][a-z]{1,30})\b")
_QUOTATION_MARK = re.compile("[\"'“‘„«「『]")


class OnlyArticleNames(WholeTextRule[Names | None]):
    """Every word of an English headline is its article's, or an ordinary word and no name.

    If the model's language `is_doubtful`, the rule holds only for English articles.
    """

    def __init__(self, in_pieces: bool, is_doubtful: bool = False) -> None:
        super().__init__(in_pieces)
        self._is_doubtful = is_doubtful

    def read(self, request: SearchRequest) -> Names | None:
        article = request.article[:_CHARACTERS_READ]
        if self._is_doubtful and not detect_language([article]).has_english_rules:
            return None
        return Names(article, strict=True)

    def accepts(self, facts: Names | None, text: str, spelling: Spelling) -> bool:
        if facts is None:
            return True
        words = _words(spelling.recent)
        if not any(facts.lacks(word, "name") for word in words):  # as for most candidates
            return True
        return not facts.lacking(text, self.may_grow(spelling))


@lru_cache(maxsize=2**14)
def _words(text: str) -> list[str]:
    return WORD.findall(text)


class SentenceCase(WholeTextRule[list[str] | None]):
    """Inside a sentence, an ordinary word has a capital only if the article gives it one.

    In title case a backbone copies badly: "class-action" comes out as "Class-Case". The rule's
    facts are the article's capitalised words.
    """

    def read(self, request: SearchRequest) -> list[str] | None:
        article = request.article[:_CHARACTERS_READ]
        keys = {key_of(word) for word in WORD.findall(article) if not word.islower()} - STOP_WORDS
        keys |= {key_of(match[1]) for match in _INNER_CAPITAL.finditer(article)}
        return sorted(keys | {key.removesuffix("s") for key in keys}) or None

    def accepts(self, facts: list[str] | None, text: str, spelling: Spelling) -> bool:
        if facts is None:
            return True
        for match in _INNER_CAPITAL.finditer(text):
            key, rest = key_of(match[1]), text[match.end() :]
            may_be_longer = rest[:1] == "." or (not rest and self.may_grow(spelling))  # "Sen."
            if may_be_longer and begins_one_of(facts, key):
                continue
            if is_ordinary(key) and key not in facts and key.removesuffix("s") not in facts:
                return False
        return True


class WholeDoubledNames(WholeTextRule[frozenset[str]]):
    """A name that the article always doubles, such as "Bora Bora", is never halved."""

    def read(self, request: SearchRequest) -> frozenset[str]:
        article = request.article[:_CHARACTERS_READ]
        if not (names := doubled_names(article)):
            return names
        return frozenset(name for name in names if not _is_halved(name, phrase_key(article)))

    def accepts(self, facts: frozenset[str], text: str, spelling: Spelling) -> bool:
        if not facts:
            return True
        words = phrase_key(text).split()
        for name in facts:
            said = words
            if not spelling.is_finished and words and phrase_key(name)[1:].startswith(words[-1]):
                said = words[:-1]  # the name may be under way, for the first time or the second
                said = said[:-1] if said[-1:] == phrase_key(name).split() else said
            if _is_halved(name, f" {' '.join(said)} "):
                return False
        return True


def _is_halved(name: str, key: str) -> bool:
    once = phrase_key(name)
    return once in key.replace(once + once[1:], " ")


class OnlyArticleQuotations(WholeTextRule[Quotations]):
    """What a headline quotes, its article quotes too."""

    def read(self, request: SearchRequest) -> Quotations:
        return Quotations(request.article[:_CHARACTERS_READ], strict=True)

    def accepts(self, facts: Quotations, text: str, spelling: Spelling) -> bool:
        return not (_QUOTATION_MARK.search(text) and facts.lacking(text, may_grow=True))


_SCALES = "thousand|million|billion|trillion|lakh|crore"
_MEASURES = {
    **dict.fromkeys(("km", "kilometer", "kilometre"), "km"),
    **dict.fromkeys(("kg", "kilogram", "kilo"), "kg"),
    **dict.fromkeys(("meter", "metre"), "metre"),
    **dict.fromkeys(("foot", "feet", "ft"), "foot"),
    **dict.fromkeys(("ton", "tonne"), "ton"),
    **{unit: unit for unit in ("mile", "mph", "kph", "acre", "hectare")},
}
_AMOUNT = re.compile(
    rf"""(?<![\w.,])
    (?P<before> (?:(?<![^\s(])[-−])? (?:\$?[a-z]{{0,3}}[$£€¥₹₩₽₺₪₫₱฿][ ]?|[a-z]{{1,3}})? )
    (?P<figure> \d++(?>(?:[.,]\d++)*) )
    (?P<after> [ -]?(?:{_SCALES}|mln|bln|bn)(?![a-z]) | [ -]?(?:%|per[ ]?cent(?!a)|pct\b)
             | [ -]?(?:{"|".join(_MEASURES)})s?(?![a-z])
             | [ ]?°[ ]?[cf]?(?![a-z]) | (?:m|b|k|tn|trn)\b | )
    """,
    re.VERBOSE,
)
_SAME_UNIT = {"percent": "%", "pct": "%", "mln": "million", "bln": "billion", "bn": "billion"}
_SAME_UNIT |= _MEASURES | {f"{spelling}s": unit for spelling, unit in _MEASURES.items()}
_RANGE = re.compile(r" ?(?:[-–]|to|and|or) ?")
_OPENS_RANGE = "to"  # as a unit, that of the first figure in "$7 to $9 million"
_CURRENCY_CODE = re.compile(r"\b(usd|gbp|eur) $")
_CURRENCY_WORD = re.compile(r" (?:u\.?s\.? )?(dollars?|dlrs?|pounds?|euros?)\b")
_SIGN_OF = {"d": "$", "u": "$", "p": "£", "g": "£", "e": "€"}  # by the name's first letter
_LONGEST_UNIT = len(" kilometres ")


class _Figures(NamedTuple):
    """An article's amounts."""

    spellings: dict[str, set[tuple[str, str]]]  # by figure, what stands before it and after it
    values: Amounts


class WholeAmounts(WholeTextRule[_Figures]):
    """A figure keeps its sign, currency, scale and unit: "¥30 billion" is never "¥30" or "$30".

    With `bare_dollars`, "$7" may stand for "A$7", for a caller that restores the letters.
    """

    def __init__(self, in_pieces: bool, bare_dollars: bool = False) -> None:
        super().__init__(in_pieces)
        self._bare_dollars = bare_dollars

    def read(self, request: SearchRequest) -> _Figures:
        article = request.article[:_CHARACTERS_READ].lower()
        spellings: dict[str, set[tuple[str, str]]] = {}
        matches = list(_AMOUNT.finditer(article))
        for index, match in enumerate(matches):
            before, after = _sign_and_unit(match)
            signs, units = self._signs(match), {after}
            if index and not before and _is_range(matches[index - 1], match):
                signs |= self._signs(matches[index - 1])
            if index + 1 < len(matches) and _is_range(match, last := matches[index + 1]):
                units = {unit, _OPENS_RANGE} if (unit := _sign_and_unit(last)[1]) else units
            spellings.setdefault(match["figure"], set()).update(product(signs, units))
        return _Figures(spellings, Amounts(article if matches else ""))

    def _signs(self, amount: re.Match[str]) -> set[str]:
        """What may stand before a figure of the article."""
        before, article, start = _sign_and_unit(amount)[0], amount.string, amount.start()
        if before:
            return {before, "$"} if self._bare_dollars and before.endswith("$") else {before}
        currency = _CURRENCY_WORD.match(article, amount.end())
        currency = currency or _CURRENCY_CODE.search(article[max(0, start - 5) : start])
        return {"", _SIGN_OF[currency[1][0]]} if currency else {""}

    def accepts(self, facts: _Figures, text: str, spelling: Spelling) -> bool:
        if not facts.spellings or not any(map(str.isdigit, text)):
            return True
        for match in _AMOUNT.finditer(text.lower()):
            figure, rest = match["figure"], text[match.end("figure") :].lower()
            if figure not in facts.spellings or (
                self.may_grow(spelling) and rest in ("", ".", ",")
            ):
                continue  # another rule judges the figure
            before, after = _sign_and_unit(match)
            units = {unit for sign, unit in facts.spellings[figure] if sign == before}
            is_open = not spelling.is_finished and len(rest) < _LONGEST_UNIT
            joint = _RANGE.match(rest) if _OPENS_RANGE in units else None
            if joint and (is_open or _AMOUNT.match(rest, joint.end())):
                continue
            if after not in units and not (is_open and any(_begins(u, rest) for u in units)):
                return False
        # Their values tell "30 billion dollars" from "30 billion yen".
        return not (spelling.is_finished and facts.values.lacking(text))


def _is_range(first: re.Match[str], last: re.Match[str]) -> bool:
    """Whether two amounts are the ends of one range, which names its unit only once."""
    if first["after"] or not _RANGE.fullmatch(first.string, first.end(), last.start()):
        return False
    low, high = (float(re.sub(r"\D", "", end["figure"].partition(".")[0])) for end in (first, last))
    return low <= high and last["before"] in ("", first["before"])


def _sign_and_unit(amount: re.Match[str]) -> tuple[str, str]:
    before = amount["before"].replace(" ", "").replace("−", "-").replace("us$", "$")
    after = re.sub("[ -]", "", amount["after"])
    return before, _SAME_UNIT.get(after, after)


def _begins(unit: str, rest: str) -> bool:
    """Whether what follows a figure so far could still become this unit."""
    letters = re.sub("[ -]", "", rest)
    spellings = [unit, *(short for short, full in _SAME_UNIT.items() if full == unit)]
    return any(spelling.startswith(letters) for spelling in spellings)
