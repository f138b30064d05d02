"""The last step of generation: case, accents, spacing and punctuation, guided by the article."""

import re
from functools import cached_property
from math import inf
from typing import Literal

from nhg_core.text.printing.accents import without_accents
from nhg_core.text.printing.casing import sentence_case, title_case
from nhg_core.text.printing.evidence import CasingStatistics
from nhg_core.text.printing.punctuation import NUMBER, tidy
from nhg_core.text.printing.words import HAN, WORD, key_of

_WIDE = f"{HAN}，。；：、！？（）《》【】「」“”"
_CHINESE_SPACE = re.compile(rf"(?<=[{_WIDE}]) (?=[{_WIDE}])")
_NARROW_MARK = re.compile(
    rf"((?<=[{HAN}》”）)])(?:[,;:!?] ?(?=[{HAN}《“])|[!?]$)| ?\([{HAN}]++\) ?)"
)
_FULL_WIDTH = str.maketrans(",;:!?()", "，；：！？（）", " ")
_MOST_JOINED = 6  # words


class PostProcessor:
    """Makes the headlines of one article printable. The article is cleaned plain text."""

    def __init__(self, article: str, language: Literal["en", "zh"]) -> None:
        self._article = CasingStatistics(article)
        self._language = language

    def process(
        self,
        headline: str,
        case: Literal["sentence", "title"] = "sentence",
        max_bytes: int | None = None,
    ) -> str:
        """Words and numbers are kept. A change that would pass `max_bytes` is left out."""
        text = tidy(headline)
        if self._language == "zh":
            return self._polish_chinese(text, max_bytes)
        parts = WORD.split(text)
        words = sentence_case(parts[1::2], parts[::2], self._article)
        if case == "title":
            words = title_case(words, parts[::2])
        return _replaced(parts, words, max_bytes)

    def _polish_chinese(self, text: str, max_bytes: int | None) -> str:
        parts = WORD.split(_CHINESE_SPACE.sub("", text))
        text = _replaced(parts, [self._latin(word) for word in parts[1::2]], max_bytes)
        parts = _NARROW_MARK.split(text)
        return _replaced(parts, [mark.translate(_FULL_WIDTH) for mark in parts[1::2]], max_bytes)

    def _latin(self, word: str) -> str:
        key = key_of(word)
        spelling = self._article.letters(key) or self._phrases.get(key, word)
        return spelling if NUMBER.findall(spelling) == NUMBER.findall(word) else word

    @cached_property
    def _phrases(self) -> dict[str, str]:
        """The article's runs of Latin words, by their keys without spaces."""
        words, keys, gaps = self._article.words, self._article.keys, self._article.gaps
        phrases: dict[str, str] = {}
        for start in range(len(words)):
            for end in range(start + 2, min(start + _MOST_JOINED, len(words)) + 1):
                if gaps[end - 1] != " ":
                    break
                phrases.setdefault("".join(keys[start:end]), " ".join(words[start:end]))
        return phrases


def _replaced(parts: list[str], replacements: list[str], max_bytes: int | None) -> str:
    """Join `parts`, with a replacement for every second one as far as there is room."""
    room = inf if max_bytes is None else max_bytes - _size("".join(parts))
    for at, new in zip(range(1, len(parts), 2), replacements, strict=True):
        old = parts[at]
        for choice in (new, _in_case_of(new, old)):
            if (growth := _size(choice) - _size(old)) <= max(room, 0):
                parts[at] = choice
                room -= growth
                break
    return "".join(parts)


def _in_case_of(new: str, old: str) -> str:
    """The case of `new` without its accents and spaces, which take room."""
    plain = without_accents(new).replace(" ", "")
    return plain if plain.lower() == old.lower() else old


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))
