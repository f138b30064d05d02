"""Whether the names of an English headline are its article's.

A capital marks a name only inside a headline in sentence case. Elsewhere the dictionary decides.
"""

import re
from functools import cached_property
from itertools import pairwise
from typing import Literal

from nhg_core.checks.content_words import content_stem
from nhg_core.text.dictionary import (
    begins_one_of,
    begins_ordinary_word,
    is_also_a_name,
    is_ordinary,
    is_verb_or_adjective,
)
from nhg_core.text.truecasing import CasingStatistics
from nhg_core.text.word_lists import (
    JOB_TITLES,
    LEADING_ABBREVIATIONS,
    MINOR_WORDS,
    MONTH_ABBREVIATIONS,
    PROPER_NAMES,
    STOP_WORDS,
    WORD,
    is_common,
    key_of,
)

# What a word's capital shows: a name, or nothing since it opens a sentence or is in title case.
Capital = Literal["name", "opening", "style"]

_NEW_SENTENCE = re.compile(r"""[:;?!|—–]|(?:^|\s)['"‘“]$|\s-\s""")
_NEGATED_VERB = re.compile(r"\b[A-Za-z]{1,7}[nN]['’][tT]\b")
_LONGEST_ACRONYM = 4  # that is an ordinary word too; a longer one is a label, as "OPINION" is
_SMALL_IN_TITLES = MINOR_WORDS | {"is", "off", "out", "over", "up"}
_SHORTEST_ROOT = 4
_PEOPLE_ENDING = re.compile(r"(?:ians?|ans?|ese|ish|is?|ns?)$")
_PLACE_ENDING = re.compile(r"(?:ia|[aeoy])?$")
_SAME_NAMES = (  # each is only another spelling
    "us usa united_states",
    "uk united_kingdom",
    "un united_nations",
    "eu european_union",
    "ny nyc new_york",
)
_RELATED_NAMES = (
    "us usa united_states america american",
    "uk united_kingdom britain british",
    "france french",
    "netherlands holland dutch",
    "switzerland swiss",
    "spain spanish",
    "ireland irish",
    "poland polish",
    "wales welsh",
    "greece greek",
    "gop republican",
    "dem democrat democratic",
    "scotus supreme_court",
    "wh white_house",
    "congress congressional",
    "dept department",
    "doj justice_department",
)


class Names:
    """An article's words, among which a headline's names must be.

    For a warning, "Russian" answers for "Russia", and a headline's ordinary first word is no name.
    The search is `strict`: it accepts neither, since it has other headlines to choose from.
    """

    def __init__(self, article: str, strict: bool = False) -> None:
        self._article, self._strict = article, strict
        self._keys = {_key(word) for word in WORD.findall(article)}
        self._verdicts: dict[tuple[str, Capital], bool] = {}

    def lacking(self, headline: str, may_grow: bool = False) -> list[str]:
        """The headline's names that the article lacks. Neighbouring words count as one name.

        With `may_grow`, its last word need only begin well.
        """
        parts = WORD.split(without_contractions(headline))
        words, gaps = parts[1::2], parts[::2]
        is_cased = is_in_sentence_case(words) and not is_in_title_case(words)
        if self._strict:
            is_cased = any(w.islower() and w.isalpha() and w not in _SMALL_IN_TITLES for w in words)
        inside: Capital = "name" if is_cased else "style"
        has_capitals = self._strict or not headline.islower()
        is_shouted = headline.isupper() and (len(words) > 1 or len(headline) > _LONGEST_ACRONYM)
        listed = self._in_lacking_names(words)
        names: list[str] = []
        last = None
        for index, (gap, word) in enumerate(zip(gaps, words, strict=False)):
            capital = "opening" if not index or _NEW_SENTENCE.search(gap) else inside
            is_plain = word.islower() or (word.istitle() and word.lower() in STOP_WORDS)
            if is_plain and has_capitals and not self._strict:
                continue
            is_label = not self._strict and word.isupper() and len(word) > _LONGEST_ACRONYM
            spelling = word.lower() if is_shouted or is_label else word
            is_growing = may_grow and index == len(words) - 1 and gaps[-1] in ("", ".")
            is_lacking = index in listed or self.lacks(spelling, capital)
            if is_lacking and not (is_growing and self._begins(spelling, capital)):
                names += [names.pop() + gap + word if last == index - 1 and gap == " " else word]
                last = index
        return list(dict.fromkeys(names))

    def lacks(self, word: str, capital: Capital) -> bool:
        """Whether one word is a name, or no English word at all, that the article lacks."""
        if (word, capital) not in self._verdicts:
            self._verdicts[word, capital] = self._lacks(word, capital)
        return self._verdicts[word, capital]

    def _in_lacking_names(self, words: list[str]) -> set[int]:
        """The positions of the listed names of two words, such as "Wall Street", that it lacks."""
        return {
            position
            for index, pair in enumerate(pairwise(map(_key, words)))
            if pair in PROPER_NAMES and not words[index].islower() and not self._forms >= {*pair}
            for position in (index, index + 1)
        }

    def _lacks(self, word: str, capital: Capital) -> bool:
        key = _key(word)
        if self._strict and capital == "name" and word.istitle() and key in self._only_lower:
            return True  # "Derby" for "the derby"
        if key in self._keys or len(key) < 2 or not key[0].isalpha() or key in MINOR_WORDS:
            return False
        is_acronym = word.isupper()
        if is_ordinary(key) and not is_acronym:
            if word.islower() or content_stem(key) in self._stems:
                return False
            if capital != "name" and is_common(key) and not (self._strict and key in JOB_TITLES):
                return False
            is_doubtful = is_also_a_name(key)
            if self._strict:  # "Slams" is no name, but "Giants" may be
                is_doubtful |= capital == "opening" or key in JOB_TITLES
                is_doubtful |= not is_verb_or_adjective(key)
            if capital != "name" and not is_doubtful:
                return False
        return not self._has_other_form(key)

    def _begins(self, letters: str, capital: Capital) -> bool:
        """Whether a word that is still being written could become one that is allowed."""
        key = _key(letters)
        if begins_one_of(self._sorted_forms, key):
            return True
        if letters.islower() or capital == "style" or letters.isupper():
            return begins_ordinary_word(key)
        return key[:_SHORTEST_ROOT] in self._starts and begins_ordinary_word(key)

    def _has_other_form(self, key: str) -> bool:
        if not self._forms.isdisjoint((key, key.removesuffix("s"))):
            return True
        if key in LEADING_ABBREVIATIONS:  # "Sen." for "Senator"
            return begins_one_of(self._sorted_forms, key[:-1] if key.endswith("s") else key)
        return not self._strict and not self._roots.isdisjoint(_roots_of(key))

    @cached_property
    def _only_lower(self) -> set[str]:
        """The ordinary words that a cased article never gives a capital."""
        capitalised = {_key(word) for word in WORD.findall(self._article) if not word.islower()}
        others = self._keys - capitalised if capitalised else set()
        return {key for key in others if is_ordinary(key) and not is_common(key)}

    @cached_property
    def _stems(self) -> set[str]:
        return {content_stem(key) for key in self._keys} - {""}

    @cached_property
    def _forms(self) -> set[str]:
        """Its words, their singulars, its names' initials, and other spellings of its names."""
        statistics = CasingStatistics(self._article)
        forms = self._keys | {key.removesuffix("s") for key in self._keys} | statistics.acronyms
        forms |= {short for short, month in MONTH_ABBREVIATIONS.items() if month in forms}
        forms |= {MONTH_ABBREVIATIONS[key] for key in forms & MONTH_ABBREVIATIONS.keys()}
        named = (word for word in statistics.words if not word.islower())
        text = f"_{'_'.join(_key(word).removesuffix('s') for word in named)}_"
        for group in _SAME_NAMES if self._strict else _SAME_NAMES + _RELATED_NAMES:
            if any(f"_{name.removesuffix('s')}_" in text for name in group.split()):
                forms.update(re.split("[ _]", group))
        return forms

    @cached_property
    def _sorted_forms(self) -> list[str]:
        return sorted(self._forms)

    @cached_property
    def _starts(self) -> set[str]:
        return {key[:_SHORTEST_ROOT] for key in self._keys}

    @cached_property
    def _roots(self) -> set[str]:
        return {root for key in self._keys for root in _roots_of(key)}


def is_in_sentence_case(words: list[str]) -> bool:
    """Whether a word that title case would give a capital has none."""
    lower = (word for word in words if word.islower() and word.isalpha())
    return any(len(word) > 3 and word not in MINOR_WORDS for word in lower)


def without_contractions(text: str) -> str:
    """Put "not" for "isn't" and the like, whose first half is no word."""
    return _NEGATED_VERB.sub("not", text)


def is_in_title_case(words: list[str]) -> bool:
    """Whether most of the longer ordinary words after the first have a capital."""
    telling = [word for word in words[1:] if len(word) > 3 and is_ordinary(_key(word))]
    telling = [word for word in telling if word.lower() not in MINOR_WORDS]
    return 4 * sum(word.islower() for word in telling) < len(telling)


def _key(word: str) -> str:
    return key_of(word).replace(".", "")


def _roots_of(key: str) -> set[str]:
    """What a listed place shares with its people, as "chin" in "China" and "Chinese"."""
    if (key,) not in PROPER_NAMES and (key.removesuffix("s"),) not in PROPER_NAMES:
        return set()
    roots = {key, _PEOPLE_ENDING.sub("", key), _PLACE_ENDING.sub("", key)}
    return {root for root in roots if len(root) >= _SHORTEST_ROOT}
