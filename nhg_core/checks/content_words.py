"""Content words: what one is, and whether another text has it.

`content_stem` is the definition, by which the search and the rewards judge a token. The error
analysis compares whole texts, so `ContentWords` also leaves out the stop words, which any two texts
share, and matches the rest loosely. It reads Chinese by character whatever the corpus's unit, as
Chinese is scored.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from nhg_core.scoring.stemming import irregular_forms, stem
from nhg_core.text.language import ENGLISH, Language
from nhg_core.text.scripts import SPACE_TOKEN, normalize_unicode, units
from nhg_core.text.word_lists import (
    CHINESE_FUNCTION_WORDS,
    CHINESE_PLACE_NAMES,
    CHINESE_SMALL_NUMERALS,
    FUNCTION_WORDS,
    HAN,
    PROPER_NAMES,
    SHORT_FORMS,
    STOP_WORDS,
    WORD,
    is_common,
    key_of,
)

_WITHOUT_PUNCTUATION = re.compile(r"[^\W\d_](?:.*[^\W_])?")
_NOT_WORDS = frozenset({"'s", "-lrb-", "-rrb-", "<unk>"})

_PLACEHOLDER = re.compile(r"<unk>|(?<![A-Za-z])UNK(?![A-Za-z])|-[lr][rsc]b-|-[LR][RSC]B-|\bn't\b")
_CHARACTER_OR_LATIN_WORD = re.compile(rf"[{HAN}]|[A-Za-z]+")
_UNINFORMATIVE = (STOP_WORDS - {"us"}).union(  # in news, "us" is the country
    CHINESE_FUNCTION_WORDS,
    CHINESE_SMALL_NUMERALS,  # compared as numbers, where 五 is 5
    {"say"},
    {"st", "nd", "rd", "th"},  # what is left of a masked ordinal
)

# Letters that a content word has, with a list of the language's function words and without one.
_SHORTEST_UNLISTED, _SHORTEST_WITHOUT_LIST = 3, 5
_SHORTEST_UNCASED = 4
_SHARED_START = 5  # letters, as in "retire" and "retirement"
_SHORTEST_ROOT = 4  # "iraq" in "iraqi", and the "chin" of "china" and "chinese"
_LONGEST_INITIALS = 4


_LISTED_NAMES = frozenset(name[0] for name in PROPER_NAMES if len(name) == 1) | {"us"}
_INSIDE_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z]+")
# A listed place, a word in Latin letters, a title, or a speaker before the opening colon.
_CHINESE_NAME = re.compile(
    "|".join(sorted(CHINESE_PLACE_NAMES))
    + f"|[A-Za-z]{{2,}}|(?<=《)[^《》]+(?=》)|^[{HAN}]{{2,4}}(?=:)"
)


@lru_cache(maxsize=2**16)
def content_stem(token: str, language: Language = ENGLISH) -> str:
    """The stem of a content word, or "" for a function word, number, mark or placeholder.

    Case, a possessive and the punctuation around the word are ignored. Only English is stemmed.
    """
    if language.has_general_rules:
        return _general_content_word(token, language)
    token = token.lower()
    word = None if token in _NOT_WORDS else _WITHOUT_PUNCTUATION.search(token.removesuffix("'s"))
    if word is None or word[0] in FUNCTION_WORDS:
        return ""
    return stem(word[0]) if word[0].isascii() else word[0]


def _general_content_word(token: str, language: Language) -> str:
    word = "-".join(units(_PLACEHOLDER.sub("", language.lower(token))))
    if not any(map(str.isalpha, word)) or word in language.function_words:
        return ""
    shortest = _SHORTEST_UNLISTED if language.function_words else _SHORTEST_WITHOUT_LIST
    # A letter of a script without case is mostly a syllable, or a consonant without its vowel.
    return word if len(word) >= (shortest if language.has_case else _SHORTEST_UNCASED) else ""


class ContentWord(NamedTuple):
    """A content word of some text, in the three forms by which it is shown and compared."""

    written: str
    key: str  # lower case, without accents or full stops
    stem: str


class ContentWords:
    """The content words of an article, a reference or a headline, less the stop words."""

    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        # The text that rules read. An unknown word tells nothing either way, so it is left out.
        self.plain = _PLACEHOLDER.sub(" ", normalize_unicode(readable(text, language), "NFKC"))
        if language.has_general_rules:
            words = (_general_word(unit, language) for unit in units(self.plain))
        else:
            pattern = WORD if language.has_spaces else _CHARACTER_OR_LATIN_WORD
            words = (_informative_word(word) for word in pattern.findall(self.plain))
        self.words = list(filter(None, words))

    def position(self, word: ContentWord) -> int | None:
        """The position among `words` where this word first stands, in any form."""
        for form in word_forms(word):
            if form in self._positions:
                return self._positions[form]
        is_short = len(word.key) <= _LONGEST_INITIALS and word.key.isascii()
        if is_short and not self.language.has_general_rules:
            return self._initials.get(word.key)
        return None

    def has(self, word: ContentWord) -> bool:
        """Whether this text has the word in any form."""
        return self.position(word) is not None

    def lacks(self, words: Iterable[ContentWord]) -> list[ContentWord]:
        """Those of `words` that this text has in no form."""
        return [word for word in words if not self.has(word)]

    def shared_with(self, other: "ContentWords") -> list[ContentWord]:
        """The words that `other` has too.

        One Chinese character is shared by chance, so it needs a neighbour that is shared too.
        """
        if self.language.has_spaces:
            return [word for word in self.words if other.has(word)]
        return in_pairs(self.words, other.plain)

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for position, word in enumerate(self.words):
            for form in word_forms(word):
                positions.setdefault(form, position)
        return positions

    @cached_property
    def _initials(self) -> dict[str, int]:
        """The position of each run of initials, so that "united nations" answers for "un"."""
        letters = "".join(word.key[0] for word in self.words)
        return {
            letters[start : start + size]: start
            for size in range(2, _LONGEST_INITIALS + 1)
            for start in reversed(range(len(letters) - size + 1))
        }


def readable(text: str, language: Language) -> str:
    """Tokenised text, without the spaces if its language is written without them."""
    return text if language.has_spaces else text.replace(" ", "").replace(SPACE_TOKEN, " ")


def in_pairs(words: Sequence[ContentWord], text: str) -> list[ContentWord]:
    """The Chinese characters that `text` has together with the one before or after."""
    pairs = (pair for pair in pairwise(words) if pair[0].written + pair[1].written in text)
    return list(dict.fromkeys(word for pair in pairs for word in pair))


def join_words(words: Iterable[ContentWord], language: Language) -> str:
    """Join the words as they were written, each once, to show a reader."""
    return language.separator.join(dict.fromkeys(word.written for word in words))


def known_names(articles: Iterable[str]) -> frozenset[str]:
    """Listed English names, and words that these articles mostly capitalise inside a sentence.

    All are in lower case, as headlines are when they are scored.
    """
    counts = Counter(word for article in articles for word in _INSIDE_SENTENCE.findall(article))
    capitalised = (word for word, count in counts.items() if count > counts[word.lower()])
    return _LISTED_NAMES.union(key for key in map(str.lower, capitalised) if not is_common(key))


def lacking_names(
    headline: ContentWords, article: ContentWords, names: frozenset[str]
) -> list[str]:
    """The names in a headline that its article lacks. `names` are from `known_names`."""
    if headline.language.has_general_rules:  # a capital may as well mark a noun
        return []
    if headline.language.has_english_rules:
        lacking = [word.written for word in article.lacks(headline.words) if word.key in names]
    else:  # no capital marks a name
        text = article.plain.lower()
        candidates = _CHINESE_NAME.findall(headline.plain)
        lacking = [name for name in candidates if name.lower() not in text]
    return list(dict.fromkeys(lacking))


@lru_cache(maxsize=2**16)
def _general_word(written: str, language: Language) -> ContentWord | None:
    key = language.lower(written)
    is_content = content_stem(key, language) if language.has_spaces else key[0].isalpha()
    return ContentWord(written, key, key) if is_content else None


@lru_cache(maxsize=2**16)
def _informative_word(written: str) -> ContentWord | None:
    key = key_of(written).replace(".", "")
    is_letter = len(key) == 1 and key.isascii()
    if key in _UNINFORMATIVE or is_letter or not key.isalpha() or not content_stem(key):
        return None
    # ROUGE stems no word of three letters, such as "won" or "met".
    return ContentWord(written, key, irregular_forms().get(key) or content_stem(key))


@lru_cache(maxsize=2**16)
def word_forms(word: ContentWord) -> tuple[str, ...]:
    """The forms of a word. Two words count as one if they share a form."""
    forms = [word.stem, SHORT_FORMS.get(word.key, word.key)[:_SHARED_START]]
    if (word.key,) in PROPER_NAMES:
        forms.append(word.key[:_SHORTEST_ROOT])
    elif len(word.key) == 4 and word.key.endswith(("ed", "es")):  # the stemmer parts "sued", "sues"
        forms.append(word.key[:3])
    return tuple(dict.fromkeys(forms))
