"""The numbers of a line that its article lacks, however either spells them."""

import re
from functools import cached_property, lru_cache

from nhg_core.analysis.words import ContentWords
from nhg_core.text.numbers import Numbers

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
    line = text.plain.replace("#", " ") if text.language == "zh" else text.plain
    return [it for it in _PIECE.findall(line.lower()) if _is_number(it)]


@lru_cache(maxsize=2**16)
def _is_number(piece: str) -> bool:
    return "#" in piece or not _NO_NUMBERS.cover(piece)
