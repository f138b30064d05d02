"""True-casing for any language: a word is spelt as its article spells it, or else its corpus.

Only a word inside a sentence shows its case, and no list of words is needed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from nhg_core.text.abbreviations import keeps_full_stop
from nhg_core.text.language import Language
from nhg_core.text.scripts import FULL_STOPS
from nhg_core.text.word_lists import key_of

WORD = regex.compile(r"([\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+)")
_OPENING = regex.compile(rf"[!?:\n{FULL_STOPS}]|[\"«»„“¿¡]$|[«`] $")
_QUOTED_WORD = regex.compile(rf"(?<!\w)[\"«»„“]{WORD.pattern}")
_NEW_SENTENCE = regex.compile(r"""[?!]["']? ["¿¡]*""")


def usual_spellings(texts: Sequence[str], language: Language) -> dict[str, str]:
    """Each word's commonest spelling, by its lower case: inside sentences, if it stands there."""
    inner = (word for text in texts for _, word in _inner_words(text, language))
    anywhere = (word for text in texts for word in WORD.findall(text))
    return _commonest(anywhere, language) | _commonest(inner, language)


def _commonest(words: Iterable[str], language: Language) -> dict[str, str]:
    rarest_first = reversed(Counter(words).most_common())
    return {language.lower(word): word for word, _ in rarest_first if word.lower() != word.upper()}


class GeneralCaser:
    """Cases the headlines of one article. `corpus` is from `usual_spellings`."""

    def __init__(self, article: str, language: Language, corpus: Mapping[str, str]) -> None:
        self._language, self._corpus = language, corpus
        inner = list(_inner_words(article, language))
        self._inside = _commonest((word for _, word in inner), language)
        self._after: dict[tuple[str, str], str] = {}
        for before, word in inner:
            self._after.setdefault((language.lower(before), language.lower(word)), word)
        for word in _QUOTED_WORD.findall(article):
            self._after.setdefault(('"', language.lower(word)), word)
        words = WORD.findall(article)[::-1]
        self._first = {language.lower(word): word for word in words}
        self._accented = {key_of(word): word for word in words}

    def sentence_case(self, words: list[str], gaps: list[str], is_cased: bool) -> list[str]:
        """Spell each word. Gap i stands before word i. With `is_cased`, a word keeps its case."""
        keys = list(map(self._language.lower, words))
        spelt = []
        for index, word in enumerate(words):
            before = '"' if gaps[index].endswith('"') else keys[index - 1] if index else ""
            word = self._with_accents(word) if is_cased else self._spelling(before, word)
            opens = self._language.has_case and (index == 0 or _NEW_SENTENCE.fullmatch(gaps[index]))
            spelt.append(self._language.capitalise(word) if opens and word.islower() else word)
        return spelt

    def _spelling(self, before: str, word: str) -> str:
        key = self._language.lower(word)
        return (
            self._after.get((before, key))
            or self._inside.get(key)
            or self._corpus.get(key)
            or (key if key in self._language.function_words else self._first.get(key, word))
        )

    def _with_accents(self, word: str) -> str:
        """Give back the accents that a backbone's tokenizer lacks."""
        key = self._language.lower(word)
        if key in self._first or key in self._corpus or len(word) < 4:
            return word
        letters = self._accented.get(key_of(word), word)
        return word[0] + letters[1:] if letters[0].lower() == word[0].lower() else letters


def _inner_words(text: str, language: Language) -> Iterator[tuple[str, str]]:
    """Each word whose case its position does not explain, with the word before it."""
    parts = WORD.split(text)
    words, gaps = parts[1::2], parts[::2]
    for index in range(1, len(words)):
        before, word, gap = words[index - 1], words[index], gaps[index][-8:]
        if word.istitle() and gap != " ":
            is_full_stop = "." in gap and (
                language.lower(word) in language.function_words
                or not keeps_full_stop(before, language)
            )
            if is_full_stop or _OPENING.search(gap):
                continue
        near = words[index - 1 : index + 2]
        if not (word.isupper() and len(near) > 2 and all(map(str.isupper, near))):  # a heading
            yield before, word
