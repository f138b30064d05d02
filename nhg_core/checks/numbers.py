"""Whether the numbers of a headline are its article's."""

import re
from functools import cached_property, lru_cache
from string import ascii_lowercase

from nhg_core.checks.content_words import ContentWords

# 一 is left out, as a part of too many words.
_FIGURE = re.compile(r"[\d¼-¾⅐-⅞]+(?:[.,]\d+)*|[零〇二两三四五六七八九十百千万亿]+")
# "One" is as often a pronoun, and "thousands" only an estimate.
_NUMBER_WORDS = frozenset(
    """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion""".split()  # noqa: SIM905
)
_WORD = re.compile("[a-z]+ty-(?:one|two|three|four|five|six|seven|eight|nine)(?![a-z])|[a-z]+")
_ABBREVIATED = {"mln": "million", "bln": "billion", "bn": "billion"}


class Numbers:
    """An article's figures, Chinese numerals and English number words."""

    def __init__(self, article: str) -> None:
        self._figures = set(_FIGURE.findall(article))
        self._words = _number_words(article)

    def cover(self, headline: str, may_grow: bool = False) -> bool:
        """With `may_grow`, the headline's last word or figure need only begin well."""
        for figure in _FIGURE.finditer(headline):
            if figure[0] in self._figures:
                continue
            rest = headline[figure.start() :]
            if not (may_grow and any(known.startswith(rest) for known in self._figures)):
                return False
        # "Ten" may yet become "tennis".
        settled = headline.lower().rstrip(f"{ascii_lowercase}-" if may_grow else "")
        return _number_words(settled) <= self._words


def _number_words(text: str) -> set[str]:
    words = (_ABBREVIATED.get(word, word) for word in _WORD.findall(text.lower()))
    return {word for word in words if word.partition("-")[0] in _NUMBER_WORDS}


# MERGED analysis/quantities:
# The numbers of a line that its article lacks, however either spells them.

_UNITS = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_HAN_UNITS = ["", *"一二三四五六七八九"]
# From 0, which is left empty, to 99.
_ENGLISH = [*_UNITS, *_TEENS.split()]
_ENGLISH += [f"{ten}-{unit}".rstrip("-") for ten in _TENS.split() for unit in _UNITS]
_CHINESE = [*_HAN_UNITS]
_CHINESE += [f"{ten}十{unit}" for ten in ("", *_HAN_UNITS[2:]) for unit in _HAN_UNITS]
_FIGURES = {"两": "2"} | {
    word: str(value)
    for words in (_ENGLISH, _CHINESE, ["", "first", "second", "third", "fourth"])
    for value, word in enumerate(words)
    if word
}
_WORDS = {
    figure: [word for word in _FIGURES if _FIGURES[word] == figure] for figure in _FIGURES.values()
}
_PIECE = re.compile(
    rf"[\d#]+(?:[.,][\d#]+)*|[a-z]+ty-(?:{'|'.join(_UNITS[1:])})\b|[a-z]+"
    "|[二三四五六七八九]?十一|[零〇二两三四五六七八九十百千万亿]+|一"
)
_DIGIT = re.compile(r"[\d#]")
_NO_NUMBERS = Numbers("")


class NumberMatcher:
    """An article's numbers. Where English digits are masked as #, only their shape is known."""

    def __init__(self, article: ContentWords) -> None:
        self._article = article

    @property
    def are_any(self) -> bool:
        return bool(_numbers_in(self._article))

    def lacking(self, line: ContentWords) -> list[str]:
        return [
            number
            for number in dict.fromkeys(_numbers_in(line))
            if not (number in self._shapes if "#" in number else self._numbers.cover(number))
        ]

    @cached_property
    def _spellings(self) -> set[str]:
        pieces = set(_PIECE.findall(self._article.plain.lower()))
        figures = (_FIGURES[piece] for piece in pieces if piece in _FIGURES)
        return pieces.union(figures, *(_WORDS.get(piece, ()) for piece in pieces))

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers(" ".join(self._spellings))

    @cached_property
    def _shapes(self) -> set[str]:
        return {_DIGIT.sub("#", piece) for piece in self._spellings}


def _numbers_in(text: ContentWords) -> list[str]:
    # In Chinese, which is never masked, # marks a topic.
    line = text.plain.replace("#", " ") if not text.language.has_spaces else text.plain
    return [it for it in _PIECE.findall(line.lower()) if _is_number(it)]


@lru_cache(maxsize=2**16)
def _is_number(piece: str) -> bool:
    return "#" in piece or not _NO_NUMBERS.cover(piece)
