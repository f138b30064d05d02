"""The words that carry a line's content, and whether another text has them.

Chinese is read by character whatever the corpus's unit, as it is scored.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from nhg_core.scoring.stemming import irregular_forms, stem
from nhg_core.text.printing.words import GRAMMAR, HAN, NAMES, WORD, key_of

_PLACEHOLDER = re.compile(r"<unk>|(?<![A-Za-z])UNK(?![A-Za-z])|-[lr][rsc]b-|-[LR][RSC]B-|\bn't\b")
_CHINESE_UNIT = re.compile(rf"[{HAN}]|[A-Za-z]+")
_PARTICLES = frozenset("的了着在是和与及或也就都吗呢啊之将已被把")
_NUMERALS = frozenset("二两三四五六七八九十")  # compared as numbers, where 五 is 5
# In news, "us" is the country. The last four are what is left of a masked ordinal.
_NOT_CONTENT = (GRAMMAR - {"us"}) | _PARTICLES | _NUMERALS | {"say", "st", "nd", "rd", "th"}
_SHORT_FOR = {
    "us": "america", "uk": "britain", "tv": "television", "jan": "january", "feb": "february",
    "aug": "august", "sept": "september", "oct": "october", "nov": "november", "dec": "december",
}  # fmt: skip

_SHARED_START = 5  # letters, as in "retire" and "retirement"
_SHORTEST_ROOT = 4  # "iraq" in "iraqi", and the "chin" of "china" and "chinese"
_LONGEST_INITIALS = 4


class ContentWord(NamedTuple):
    written: str
    key: str  # lower case, without accents or full stops
    stem: str


def readable(text: str, language: str) -> str:
    """Chinese without the spaces between its tokens."""
    return text.replace(" ", "") if language == "zh" else text


def plain(text: str, language: str) -> str:
    """What the rules read. An unknown word tells nothing either way, so it is left out."""
    return _PLACEHOLDER.sub(" ", unicodedata.normalize("NFKC", readable(text, language)))


class ContentWords:
    """An article, a reference or a headline."""

    def __init__(self, text: str, language: str) -> None:
        self.language = language
        self.plain = plain(text, language)
        pattern = _CHINESE_UNIT if language == "zh" else WORD
        self.words = list(filter(None, map(_content_word, pattern.findall(self.plain))))

    def place(self, word: ContentWord) -> int | None:
        """Where among `words` this word first stands, in any form."""
        for form in _forms(word):
            if form in self._places:
                return self._places[form]
        if len(word.key) <= _LONGEST_INITIALS and word.key.isascii():
            return self._initials.get(word.key)
        return None

    def has(self, word: ContentWord) -> bool:
        return self.place(word) is not None

    def lacks(self, words: Iterable[ContentWord]) -> list[ContentWord]:
        return [word for word in words if not self.has(word)]

    def shared_with(self, other: "ContentWords") -> list[ContentWord]:
        """One Chinese character is shared by chance, so it needs a neighbour that is shared too."""
        if self.language != "zh":
            return [word for word in self.words if other.has(word)]
        return in_pairs(self.words, other.plain)

    @cached_property
    def _places(self) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, word in enumerate(self.words):
            for form in _forms(word):
                places.setdefault(form, place)
        return places

    @cached_property
    def _initials(self) -> dict[str, int]:
        """So that "united nations" answers for "un"."""
        letters = "".join(word.key[0] for word in self.words)
        return {
            letters[start : start + size]: start
            for size in range(2, _LONGEST_INITIALS + 1)
            for start in reversed(range(len(letters) - size + 1))
        }


def in_pairs(words: Sequence[ContentWord], text: str) -> list[ContentWord]:
    """The Chinese characters that `text` has together with the one before or after."""
    pairs = (pair for pair in pairwise(words) if pair[0].written + pair[1].written in text)
    return list(dict.fromkeys(word for pair in pairs for word in pair))


def joined(words: Iterable[ContentWord], language: str) -> str:
    """Each word once, to show a reader."""
    return ("" if language == "zh" else " ").join(dict.fromkeys(word.written for word in words))


@lru_cache(maxsize=2**16)
def _content_word(written: str) -> ContentWord | None:
    key = key_of(written).replace(".", "")
    is_letter = len(key) == 1 and key.isascii()
    if key in _NOT_CONTENT or is_letter or not key.isalpha():
        return None
    # ROUGE stems no word of three letters, such as "won" or "met".
    return ContentWord(
        written, key, (irregular_forms().get(key) or stem(key)) if key.isascii() else key
    )


@lru_cache(maxsize=2**16)
def _forms(word: ContentWord) -> tuple[str, ...]:
    """Two words count as one if they share a form."""
    forms = [word.stem, _SHORT_FOR.get(word.key, word.key)[:_SHARED_START]]
    if (word.key,) in NAMES:
        forms.append(word.key[:_SHORTEST_ROOT])
    return tuple(dict.fromkeys(forms))
