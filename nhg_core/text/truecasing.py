"""True-casing: restoring the case and accents of a headline's words from its article."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from nhg_core.text.word_lists import (
    JOB_TITLES,
    MINOR_WORDS,
    PROPER_NAMES,
    STOP_WORDS,
    WORD,
    is_abbreviation,
    is_common,
    key_of,
)

_MOST_USES = 16  # of one word, which keeps the time linear
_OPENING = re.compile(r"""[!?:\n“‘]|(?<![\w.,])["']$""")
_ORDINARY_ENDING = re.compile(r"...(?:ing|ed|ly|tions?|ments?|ers|ors|ists|ants|ities|ives?)$")
_UNITED_STATES = re.compile(r"(?i)\b(?:united states|u\.s\b|usa\b|america|washington)")
_BEFORE_MONTH = re.compile(r"in|by|until|till|since|from|for|of|early|late|mid|last|next|\d\d?")
_BEFORE_PRONOUN = re.compile(r"(?:let|tell|give|help|join|save|show|teach|make|leave)s?|of")
_NEW_SENTENCE = re.compile(r"""[?!]["'”’]? """)
_OPENING_QUOTE = re.compile(r"""(?:^| )["'“‘]$""")
_LOWER_INITIALS = frozenset({"a.m", "p.m", "e.g", "i.e"})


class CasingStatistics:
    """What an article shows about the spelling of each of its words.

    A word is looked up by its key (see `key_of`). A method returns None if the article cannot tell.
    """

    def __init__(self, article: str) -> None:
        self.text = article
        parts = WORD.split(article)
        self.words, self.gaps = parts[1::2], parts[::2]  # gap i stands before word i
        self.keys = [*map(key_of, self.words), ""]  # the last stands beyond both ends
        self._uses: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys[:-1]):
            self._uses.setdefault(key, []).append(index)

    def __contains__(self, key: str) -> bool:
        return key in self._uses

    def letters(self, key: str) -> str | None:
        """The word's first spelling, even where its case proves nothing."""
        return self.words[self._uses[key][0]] if key in self else None

    def in_phrase(self, before: str, key: str, after: str) -> str | None:
        """The spelling beside the same neighbour, as in "New York" against "new law"."""
        votes: Counter[str] = Counter()
        for index in self._telling_uses(key):
            for other, wanted in ((index - 1, before), (index + 1, after)):
                if not wanted or self.keys[other] != wanted or not self._touch(index, other):
                    continue
                if self._opens(index):
                    if not is_common(key) and self._is_name(other):
                        votes[self.words[index]] += 1
                elif wanted not in STOP_WORDS and not wanted.startswith("'"):
                    votes[self.words[index]] += 1
        return max(votes, key=votes.__getitem__, default=None)

    def linked(self, phrase: list[str]) -> list[str]:
        """The spellings of the keys of a phrase such as "Court of Justice", if it is a name."""
        for index in self._telling_uses(phrase[0]):
            words = self.words[index : index + len(phrase)]
            is_same = self.keys[index : index + len(phrase)] == phrase
            if is_same and self._is_name(index) and words[-1].istitle() and not self._opens(index):
                return words
        return []

    def alone(self, key: str) -> str | None:
        """The spelling inside sentences. "Supreme Court" says nothing about "court"."""
        votes: Counter[str] = Counter()
        for index in self._telling_uses(key):
            word = self.words[index]
            if not word.istitle():
                votes[word] += 3
            elif not self._opens(index) and key not in STOP_WORDS:
                if not self._is_in_name(index):
                    votes[word] += 2
                elif not is_common(key):
                    votes[word] += 1
        return max(votes, key=votes.__getitem__, default=None)

    def as_opener(self, key: str) -> str | None:
        """The spelling of a word that only opens sentences: a name, unless it looks ordinary."""
        if is_common(key) or _ORDINARY_ENDING.search(key):
            return None
        return next((self.words[index] for index in self._telling_uses(key)), None)

    @cached_property
    def acronyms(self) -> frozenset[str]:
        """The initials of each capitalised phrase, with and without its small words."""
        letters = "".join(
            ("" if gap in (" ", "-") else " ")
            + (key[0].upper() if word.istitle() else key[0] if key in MINOR_WORDS else " ")
            for word, key, gap in zip(self.words, self.keys, self.gaps, strict=False)
        )
        phrases = re.findall(r"[A-Z](?:[a-z]?[A-Z])+", letters)
        forms = {form for run in phrases for form in (run, re.sub("[a-z]", "", run))}
        forms |= {form[1:] for form in forms if form.startswith("T")}  # "The"
        return frozenset(form.lower() for form in forms if len(form) > 2)

    @cached_property
    def mentions_united_states(self) -> bool:
        return _UNITED_STATES.search(self.text) is not None

    @cached_property
    def is_cased(self) -> bool:
        return not self.text.islower() and not self.text.isupper()

    def _telling_uses(self, key: str) -> list[int]:
        uses = self._uses.get(key, [])[:_MOST_USES] if self.is_cased else []
        return [index for index in uses if not self._is_shouted(index)]

    def _is_shouted(self, index: int) -> bool:
        """Whether capitals come from a dateline or a heading, rather than from an acronym."""
        word, key = self.words[index], self.keys[index]
        if not word.isupper():
            return False
        name = PROPER_NAMES.get((key,))
        near = self.words[max(index - 1, 0) : index + 2]
        return (
            (name is not None and name[0].istitle())
            or key in MINOR_WORDS
            or (len(key) > 4 and is_common(key))
            or (len(near) > 2 and all(map(str.isupper, near)) and "," not in self.gaps[index])
        )

    def _opens(self, index: int) -> bool:
        gap = self.gaps[index]
        if index == 0 or _OPENING.search(gap[-8:]):
            return True
        return "." in gap and (
            self.keys[index] in STOP_WORDS or not is_abbreviation(self.words[index - 1])
        )

    def _touch(self, index: int, other: int) -> bool:
        second = max(index, other)
        return self.gaps[second] in (" ", "-", "", "'", "’", ". ") and not self._opens(second)

    def _is_name(self, index: int) -> bool:
        return (
            self.keys[index] not in STOP_WORDS
            and self.keys[index] != ""
            and self.words[index][0].isupper()
        )

    def _is_in_name(self, index: int) -> bool:
        return self.words[index][0].isupper() and (
            any(
                self._is_name(other) and self._touch(index, other)
                for other in (index - 1, index + 1)
            )
            or self.keys[index + 1] in ("of", "for")
            or (self.keys[index - 1] == "of" and index > 1 and self._is_name(index - 2))
        )


def sentence_case(words: list[str], gaps: list[str], article: CasingStatistics) -> list[str]:
    """Spell each word of a headline in sentence case. Gap i is the text before word i."""
    keys = [*map(key_of, words), ""]  # the last stands beyond both ends
    phrases = _phrases(keys, article)
    own = _own_spellings(words, keys, article)
    spelt = []
    for index, word in enumerate(words):
        before, key, after = keys[index - 1], keys[index], keys[index + 1]
        spelling = (
            phrases.get(index)
            or article.in_phrase(before, key, after)
            or _ambiguous(before, key, after, article)
            or article.alone(key)
            or _listed(key)
            or own[index]
            or article.as_opener(key)
            or (key.upper() if key in article.acronyms and not is_common(key) else key)
        )
        spelling = _with_accents(spelling, word, article)
        opens = index == 0 or _NEW_SENTENCE.fullmatch(gaps[index])
        spelt.append(_capitalised(spelling) if opens else spelling)
    for index in reversed(range(len(words) - 1)):
        precedes_name = gaps[index + 1] == " " and spelt[index + 1].istitle()
        if precedes_name and keys[index] in JOB_TITLES and (keys[index + 1],) not in PROPER_NAMES:
            spelt[index] = _capitalised(spelt[index])
    return spelt


def title_case(
    words: list[str], gaps: list[str], small_words: Collection[str] = MINOR_WORDS
) -> list[str]:
    """Put words that are in sentence case into title case, but for `small_words` inside it."""
    titled = []
    for index, word in enumerate(words):
        gap = gaps[index]
        is_edge = index == len(words) - 1 or ":" in gap or _OPENING_QUOTE.search(gap)
        is_particle = word in ("al", "el") and gaps[index + 1] == "-"
        is_inner = gap in ("'", "’", ".")  # "Ha'aretz", "example.com"
        stays = is_particle or is_inner or "." in word or (word in small_words and not is_edge)
        titled.append(word if stays else _capitalised(word))
    return titled


def _capitalised(word: str) -> str:
    return word[0].title() + word[1:] if word.islower() else word


def _phrases(keys: list[str], article: CasingStatistics) -> dict[int, str]:
    """The spelling at each position that a name of several words covers."""
    spellings: dict[int, str] = {}
    for index in range(len(keys) - 2):
        three = keys[index : index + 3]
        name = PROPER_NAMES.get(tuple(three)) or PROPER_NAMES.get(tuple(three[:2]))
        if not name and three[1] in ("of", "for"):
            name = article.linked(three)
        spellings.update(enumerate(name or (), index))
    return spellings


def _listed(key: str) -> str | None:
    if "." in key:
        return key if key in _LOWER_INITIALS else key.upper()
    if name := PROPER_NAMES.get((key,)):
        return name[0]
    name = PROPER_NAMES.get((key.removesuffix("s"),))
    return f"{name[0]}s" if name and len(key) > 2 else None


def _ambiguous(before: str, key: str, after: str, article: CasingStatistics) -> str | None:
    if key in ("may", "march"):
        if _BEFORE_MONTH.fullmatch(before) or after.isdigit():
            return key.title() if key == "may" or article.alone(key) != key else key
        return key if key == "march" else None
    if key == "us" and article.mentions_united_states:
        return "us" if article.alone(key) == "us" and _BEFORE_PRONOUN.fullmatch(before) else "US"
    return None


def _own_spellings(
    words: list[str], keys: list[str], article: CasingStatistics
) -> list[str | None]:
    """The headline's capitals, where neither its style nor copying explains them."""
    ordinary = [
        word
        for word, key in zip(words[1:], keys[1:], strict=False)
        if len(key) > 3 and key.isalpha() and key not in MINOR_WORDS
    ]
    is_shouted = "".join(words).isupper()
    is_titled = bool(ordinary) and not any(map(str.islower, ordinary))
    return [
        None
        if is_shouted
        or word.islower()
        or (word.isupper() and key in article and not article.is_cased)
        or (
            word.istitle()
            and (is_titled or key in STOP_WORDS or (key in article and article.is_cased))
        )
        else word
        for word, key in zip(words, keys, strict=False)
    ]


def _with_accents(spelling: str, word: str, article: CasingStatistics) -> str:
    """The case of `spelling`, with the accents of the article or else of the headline."""
    if not word[0].isalnum():
        return word.lower()  # "'s", with the headline's own apostrophe
    if not spelling.isascii():
        return spelling
    letters = word if not word.isascii() else article.letters(key_of(word)) or word
    if letters.isascii():
        return spelling
    if spelling.islower():
        return letters.lower()
    return letters.upper() if spelling.isupper() else letters.capitalize()
