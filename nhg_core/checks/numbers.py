"""Whether the numbers of a headline are its article's.

`Numbers` wants the article's own spelling, and constrains the search. `NumberMatcher` is for the
error analysis: it gives `Numbers` the other spellings too, so that "five" answers for 5.
"""

import re
from functools import cached_property, lru_cache
from string import ascii_lowercase

from nhg_core.checks.content_words import ContentWords
from nhg_core.text.language import ENGLISH, Language
from nhg_core.text.word_lists import (
    CHINESE_DIGITS,
    CHINESE_NUMERALS,
    NUMBER_ABBREVIATIONS,
    NUMBER_WORDS,
    ORDINAL_WORDS,
    TEEN_WORDS,
    TENS_WORDS,
    UNIT_WORDS,
)

# A number in digits or in Chinese numerals.
FIGURE = re.compile(rf"[\d¼-¾⅐-⅞]+(?:[.,]\d+)*|[{CHINESE_NUMERALS}]+")
_WORD = re.compile(f"[a-z]+ty-(?:{'|'.join(UNIT_WORDS)})(?![a-z])|[a-z]+")
# Either of the above, with masked digits too, and with 一, which is a number only if 1 is wanted.
_FIGURE_OR_WORD = re.compile(
    rf"[\d#]+(?:[.,][\d#]+)*|[{CHINESE_DIGITS[1:]}]?十一|{FIGURE.pattern}|一|{_WORD.pattern}"
)
_DIGIT = re.compile(r"[\d#]")


def _digits_by_spelling() -> dict[str, str]:
    """The digits of each English and Chinese number from 1 to 99, and of the first ordinals."""
    english = [*UNIT_WORDS, *TEEN_WORDS]
    english += [f"{ten}-{unit}".rstrip("-") for ten in TENS_WORDS for unit in ("", *UNIT_WORDS)]
    chinese = [*CHINESE_DIGITS]
    chinese += [
        f"{ten}十{unit}" for ten in ("", *CHINESE_DIGITS[1:]) for unit in ("", *CHINESE_DIGITS)
    ]
    return {"两": "2"} | {
        spelling: str(value)
        for spellings in (english, chinese, ORDINAL_WORDS)
        for value, spelling in enumerate(spellings, 1)
    }


_DIGITS = _digits_by_spelling()
_SPELLINGS = {
    digits: [spelling for spelling in _DIGITS if _DIGITS[spelling] == digits]
    for digits in _DIGITS.values()
}


def number_words(text: str) -> set[str]:
    """The English number words of a text, in lower case and with "mln" and the like spelt out."""
    words = (NUMBER_ABBREVIATIONS.get(word, word) for word in _WORD.findall(text.lower()))
    return {word for word in words if word.partition("-")[0] in NUMBER_WORDS}


class Numbers:
    """An article's figures, Chinese numerals and English number words."""

    def __init__(self, article: str, language: Language = ENGLISH) -> None:
        self._reads_words = not language.has_general_rules  # "ten" is Polish for "this"
        self.figures = set(FIGURE.findall(article))
        self.words = number_words(article)

    def cover(self, headline: str, may_grow: bool = False) -> bool:
        """Whether the article has every number of the headline, spelt in the same way.

        With `may_grow`, the headline's last word or figure need only begin well.
        """
        for figure in FIGURE.finditer(headline):
            if figure[0] in self.figures:
                continue
            rest = headline[figure.start() :]
            if not (may_grow and any(known.startswith(rest) for known in self.figures)):
                return False
        # "Ten" may yet become "tennis".
        settled = headline.lower().rstrip(f"{ascii_lowercase}-" if may_grow else "")
        return not self._reads_words or number_words(settled) <= self.words


class NumberMatcher:
    """An article's numbers in any spelling. Of digits masked as #, only the shape is known."""

    def __init__(self, article: ContentWords) -> None:
        self._article = article

    @property
    def has_numbers(self) -> bool:
        """Whether the article has a number."""
        return bool(_numbers_in(self._article))

    def lacking(self, line: ContentWords) -> list[str]:
        """The numbers of a headline or reference that the article has in no spelling."""
        return [
            number
            for number in dict.fromkeys(_numbers_in(line))
            if not (number in self._shapes if "#" in number else self._numbers.cover(number))
        ]

    @cached_property
    def _spellings(self) -> set[str]:
        pieces = set(_FIGURE_OR_WORD.findall(self._article.plain.lower()))
        digits = (_DIGITS[piece] for piece in pieces if piece in _DIGITS)
        return pieces.union(digits, *(_SPELLINGS.get(piece, ()) for piece in pieces))

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers(" ".join(self._spellings))

    @cached_property
    def _shapes(self) -> set[str]:
        return {_DIGIT.sub("#", piece) for piece in self._spellings}


def _numbers_in(text: ContentWords) -> list[str]:
    # Text that is read by character is never masked, and in Chinese # marks a topic.
    line = text.plain if text.language.has_spaces else text.plain.replace("#", " ")
    numbers = filter(_is_number, _FIGURE_OR_WORD.findall(line.lower()))
    return [n for n in numbers if not (text.language.has_general_rules and _WORD.fullmatch(n))]


@lru_cache(maxsize=2**16)
def _is_number(piece: str) -> bool:
    return bool("#" in piece or FIGURE.search(piece) or number_words(piece))
