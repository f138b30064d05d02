"""The last step of generation: case, accents, spacing and punctuation, guided by the article."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from math import inf
from typing import Literal

from nhg_core.text import general_casing
from nhg_core.text.abbreviations import keeps_full_stop
from nhg_core.text.language import ENGLISH, Language
from nhg_core.text.scripts import COMMAS, FULL_STOPS
from nhg_core.text.truecasing import CasingStatistics, sentence_case, title_case
from nhg_core.text.word_lists import HAN, WORD, key_of, without_accents

_WIDE = f"{HAN}，。；：、！？（）《》【】「」“”"
_CHINESE_SPACE = re.compile(rf"(?<=[{_WIDE}]) (?=[{_WIDE}])")
_NARROW_MARK = re.compile(
    rf"((?<=[{HAN}》”）)])(?:[,;:!?] ?(?=[{HAN}《“])|[!?]$)| ?\([{HAN}]++\) ?)"
)
_FULL_WIDTH = str.maketrans(",;:!?()", "，；：！？（）", " ")
_MOST_JOINED = 6  # words
_QUOTATION = re.compile(r"(?<!\w)([«»„“”]\s?)\w[^«»„“”]{0,300}?(\s?[«»“”])(?!\w)")


class PostProcessor:
    """Makes the headlines of one article printable. The article is cleaned plain text.

    The last two arguments serve languages with general rules: `spellings` are those of the model's
    corpus, and `is_cased` says that the model writes capitals itself.
    """

    def __init__(
        self,
        article: str,
        language: Language,
        spellings: Mapping[str, str] | None = None,
        is_cased: bool = False,
    ) -> None:
        self._text, self._language = article, language
        self._spellings, self._is_cased = spellings or {}, is_cased

    @cached_property
    def _article(self) -> CasingStatistics:
        return CasingStatistics(self._text)

    @cached_property
    def _caser(self) -> general_casing.GeneralCaser:
        return general_casing.GeneralCaser(self._text, self._language, self._spellings)

    def process(
        self,
        headline: str,
        case: Literal["sentence", "title"] = "sentence",
        max_bytes: int | None = None,
    ) -> str:
        """Restore a headline's case, accents and punctuation, and keep its words and numbers.

        A change that would pass `max_bytes` is left out. Only English has a title case.
        """
        text = tidy(headline, self._language)
        if self._language.has_general_rules:
            return self._process_general(text, max_bytes)
        if self._language.has_chinese_rules:
            return self._process_chinese(text, max_bytes)
        parts = WORD.split(text)
        words = sentence_case(parts[1::2], parts[::2], self._article)
        if case == "title":
            words = title_case(words, parts[::2])
        for index, (before, after) in enumerate(pairwise(parts[::2])):
            if after.startswith("$") or (before.endswith("°") and len(words[index]) == 1):
                words[index] = words[index].upper()  # "A$7", "12°C"
        return _replaced(parts, words, max_bytes)

    def _process_general(self, text: str, max_bytes: int | None) -> str:
        """Spell words as the article or the corpus does, and quote as the article does."""
        if self._language.has_spaces:
            parts = general_casing.WORD.split(text)
            words = self._caser.sentence_case(parts[1::2], parts[::2], self._is_cased)
            text = _replaced(parts, words, max_bytes)
        if '"' in text and (quotation := _QUOTATION.search(self._text)):
            quoted = re.sub(r'(?<!\w)"([^"]++)"', rf"{quotation[1]}\1{quotation[2]}", text)
            text = quoted if max_bytes is None or _size(quoted) <= max_bytes else text
        return text

    def _process_chinese(self, text: str, max_bytes: int | None) -> str:
        """Spell Latin words as the article does, and give Chinese its full-width punctuation."""
        parts = WORD.split(_CHINESE_SPACE.sub("", text))
        text = _replaced(parts, [self._latin_spelling(word) for word in parts[1::2]], max_bytes)
        parts = _NARROW_MARK.split(text)
        return _replaced(parts, [mark.translate(_FULL_WIDTH) for mark in parts[1::2]], max_bytes)

    def _latin_spelling(self, word: str) -> str:
        key = key_of(word)
        spelling = self._article.letters(key) or self._phrases.get(key, word)
        return spelling if _NUMBER.findall(spelling) == _NUMBER.findall(word) else word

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
    for index, new in zip(range(1, len(parts), 2), replacements, strict=True):
        old = parts[index]
        for choice in (new, _in_case_of(new, old)):
            if (growth := _size(choice) - _size(old)) <= max(room, 0):
                parts[index] = choice
                room -= growth
                break
    return "".join(parts)


def _in_case_of(new: str, old: str) -> str:
    """The case of `new` without its accents and spaces, which take room."""
    plain = without_accents(new).replace(" ", "")
    return plain if plain.lower() == old.lower() else old


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


# Punctuation that a model leaves unpaired, doubled or stranded

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_OPENER_OF = dict(zip(")]}）】》」』〉”’»", "([{（【《「『〈“‘«", strict=True))
_PAIRED = re.compile("[" + re.escape("".join([*_OPENER_OF, *_OPENER_OF.values(), "\"'"])) + "]")
_APOSTROPHE = re.compile(
    r"(?i)(?<=[^\W\u3400-\u9fff])['’][^\W\u3400-\u9fff]|(?<=\.)['’]s\b"
    r"|['’](?:\d\ds?|s|em|til|n)\b(?!['’])|['’]n['’]|(?<=['’]n)['’]"
)
_POSSESSIVE = re.compile(r"(?i)(?:(?<=[sxz])|(?<=s\.)|(?<=\win))['’]")
_STRAY = " ,;:，；：、。/\\|*_~`·•–—…-" + COMMAS + re.sub("[؟፧]", "", FULL_STOPS)
_LEADING = re.compile(rf"^(?>(?:(?![-–.]\.?[$£€]?\d)[.?!？！{re.escape(_STRAY)}]|['’][sS]\b)+)")
_SPACING: list[Callable[[str], str]] = [
    partial(re.compile(pattern).sub, replacement)
    for pattern, replacement in [
        (r" (?=[,;:!?，。；：、！？)\]]+(?!\d)|\.(?: |$)|['’]s\b)|(?<=[(\[]) ", ""),
        (r"(?<![,;:])([,;:])[,;:]++(?=\w)", r"\1 "),
        (r"([,;:，；：、。])[,;:，；：、。]+", r"\1"),
        (r"[,;:，；：、]?([!?！？%])\1*", r"\1"),
        (r"(?<!\.)\.\.(?!\.)", "."),
        (r"([-–—]) (?:\1 )+", r"\1 "),
    ]
]
_LAST_WORD = re.compile(r"(?<![\w.])[\w.]*+$")
_LONGEST_ABBREVIATION = 24


def tidy(text: str, language: Language = ENGLISH) -> str:
    """Drop stray and unpaired marks. The result is one line with the same words and numbers.

    It is never longer than `text`.
    """
    text = " ".join(text.split())
    numbers = _NUMBER.findall(text)
    trimmed: Callable[[str], str] = partial(_trimmed, language=language)
    for rule in (trimmed, _paired, *_SPACING, trimmed):
        changed = " ".join(rule(text).split())
        if _NUMBER.findall(changed) == numbers:
            text = changed
    return text if any(map(str.isalnum, text)) else ""


def _trimmed(text: str, language: Language) -> str:
    text = _LEADING.sub("", text)
    body = text.rstrip("." + _STRAY)
    last = _LAST_WORD.findall(body[-_LONGEST_ABBREVIATION:])[0]
    is_word = len(last) > 1 and not last.isdigit()
    has_stop = text.startswith(".", len(body)) and is_word and keeps_full_stop(last, language)
    return f"{body}." if has_stop else body


def _paired(text: str) -> str:
    """Remove the quotes and brackets that lack a partner or enclose nothing."""
    waiting: dict[str, list[int]] = {}
    dropped: set[int] = set()
    last_letter = -1
    for position, mark in enumerate(text):
        if mark.isalnum():
            last_letter = position
        if not _PAIRED.match(mark) or _APOSTROPHE.match(text, position):
            continue
        openers = waiting.setdefault(_OPENER_OF.get(mark, mark), [])
        is_straight = mark in "\"'"
        starts_word = (
            text[position - 1 : position] in " ([" and text[position + 1 : position + 2].isalnum()
        )
        if openers and (mark in _OPENER_OF or (is_straight and not starts_word)):
            if (start := openers.pop()) > last_letter:
                dropped.update((start, position))
        elif _POSSESSIVE.match(text, position):
            continue
        elif mark in _OPENER_OF:
            dropped.add(position)
        else:
            openers.append(position)
    dropped.update(*waiting.values())
    # A space instead of the mark keeps its neighbours apart.
    return "".join(" " if position in dropped else mark for position, mark in enumerate(text))
