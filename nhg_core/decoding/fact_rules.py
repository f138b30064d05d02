"""The constraints by which a printed headline invents nothing: no name, quotation or amount.

`text_rules.OnlyArticleNumbers` does the same for the figures themselves.
"""

import re
from functools import lru_cache

from nhg_core.checks.names import Names
from nhg_core.checks.phrases import Quotations, phrase_key
from nhg_core.checks.repetition import doubled_names
from nhg_core.decoding.constraints import SearchRequest
from nhg_core.decoding.spelling import Spelling
from nhg_core.decoding.text_rules import WholeTextRule
from nhg_core.text.word_lists import WORD

_CHARACTERS_READ = 20_000  # far more than any model reads
_QUOTATION_MARK = re.compile("[\"'“‘„«「『]")


class OnlyArticleNames(WholeTextRule[Names]):
    """Every word of an English headline is its article's, or an ordinary word and no name."""

    def read(self, request: SearchRequest) -> Names:
        return Names(request.article[:_CHARACTERS_READ], strict=True)

    def accepts(self, facts: Names, text: str, spelling: Spelling) -> bool:
        words = _words(spelling.recent)
        if not any(facts.lacks(word, "name") for word in words):  # as for most candidates
            return True
        return not facts.lacking(text, self.may_grow(spelling))


@lru_cache(maxsize=2**14)
def _words(text: str) -> list[str]:
    return WORD.findall(text)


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
_AMOUNT = re.compile(
    rf"""(?<![\w.,])
    (?P<before> (?:(?<![^\s(])[-−])? (?:\$?[a-z]{{0,3}}[$£€¥₹₩₽₺₪₫₱฿][ ]?|[a-z]{{1,3}})? )
    (?P<figure> \d++(?:[.,]\d++)*+ )
    (?P<after> [ -]?(?:{_SCALES}|mln|bln|bn)(?![a-z]) | [ -]?(?:%|per[ ]?cent(?!a)|pct\b)
             | [ ]?°[ ]?[cf]?(?![a-z]) | (?:m|b|k|tn|trn)\b | )
    """,
    re.VERBOSE,
)
_SAME_UNIT = {"percent": "%", "pct": "%", "mln": "million", "bln": "billion", "bn": "billion"}
_CURRENCY_WORD = re.compile(r" (?:u\.?s\.? )?(dollars?|dlrs?|pounds?|euros?)\b")
_SIGN_OF = {"d": "$", "p": "£", "e": "€"}
_LONGEST_UNIT = len(" trillion")

_Amounts = dict[str, set[tuple[str, str]]]  # by figure, what stands before it and after it


class WholeAmounts(WholeTextRule[_Amounts]):
    """A figure keeps its sign, currency, scale and unit: "¥30 billion" is never "¥30" or "$30".

    With `bare_dollars`, "$7" may stand for "A$7", for a caller that restores the letters.
    """

    def __init__(self, in_pieces: bool, bare_dollars: bool = False) -> None:
        super().__init__(in_pieces)
        self._bare_dollars = bare_dollars

    def read(self, request: SearchRequest) -> _Amounts:
        article = request.article[:_CHARACTERS_READ].lower()
        amounts: _Amounts = {}
        for match in _AMOUNT.finditer(article):
            before, after = _sign_and_unit(match)
            signs = {before, "$"} if self._bare_dollars and before.endswith("$") else {before}
            if not before and (currency := _CURRENCY_WORD.match(article, match.end())):
                signs.add(_SIGN_OF[currency[1][0]])
            amounts.setdefault(match["figure"], set()).update((sign, after) for sign in signs)
        return amounts

    def accepts(self, facts: _Amounts, text: str, spelling: Spelling) -> bool:
        if not facts or not any(map(str.isdigit, text)):
            return True
        for match in _AMOUNT.finditer(text.lower()):
            figure, rest = match["figure"], text[match.end("figure") :].lower()
            if figure not in facts or (self.may_grow(spelling) and rest in ("", ".", ",")):
                continue  # another rule judges the figure
            before, after = _sign_and_unit(match)
            units = {unit for sign, unit in facts[figure] if sign == before}
            is_open = not spelling.is_finished and len(rest) < _LONGEST_UNIT
            if after not in units and not (is_open and any(_begins(u, rest) for u in units)):
                return False
        return True


def _sign_and_unit(amount: re.Match[str]) -> tuple[str, str]:
    before = amount["before"].replace(" ", "").replace("−", "-").replace("us$", "$")
    after = re.sub("[ -]", "", amount["after"])
    return before, _SAME_UNIT.get(after, after)


def _begins(unit: str, rest: str) -> bool:
    """Whether what follows a figure so far could still become this unit."""
    letters = re.sub("[ -]", "", rest)
    spellings = [unit, *(short for short, full in _SAME_UNIT.items() if full == unit)]
    return any(spelling.startswith(letters) for spelling in spellings)
