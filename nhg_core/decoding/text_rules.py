"""The constraints on a headline's text. They read no ids, so they serve every kind of model.

Each reads `Spelling.recent`: the last word or two of an open hypothesis, whose earlier text has
passed already, or the whole of a finished one. Where a model writes words `in_pieces` (subwords or
characters), the last word of an open hypothesis may still grow.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from nhg_core.checks.endings import is_unfinished
from nhg_core.checks.numbers import Numbers
from nhg_core.checks.repetition import character_pairs, doubled_names, repeat_key, repeats_word
from nhg_core.decoding.constraints import Candidates, Constraint, ConstraintState, SearchRequest
from nhg_core.decoding.spelling import Spelling
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.text.language import ENGLISH, Language
from nhg_core.text.word_lists import CURRENCY_SIGNS, DANGLING_WORDS, MAYBE_DANGLING_WORDS

Facts = TypeVar("Facts")

_PLACEHOLDER = re.compile(r"#|\ufffd|(?<![A-Z])UNK(?![A-Z])|(?i:\bunk\b|-[lr][rsc]b-)")
_HASHTAG = re.compile(r"(?<![\w#])#(?=\w)")
_LATIN = re.compile("[a-z]+")
_ANY_DANGLING_WORD = DANGLING_WORDS | MAYBE_DANGLING_WORDS
_SHORTEST_SURE_WORD = 4  # letters; a shorter piece begins too many words to count as a repeat
_CACHED_WORDS = 2**14
_NO_NUMBERS = Numbers("")


class MaxBytes(Constraint):
    """No headline takes more than `max_bytes`. `length_mask` says what else has a part in that."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def mask(self, state: None, candidates: Candidates) -> np.ndarray:
        return candidates.sizes <= self._max_bytes


class MinBytes(Constraint):
    """No headline ends before it has `min_bytes`."""

    def __init__(self, min_bytes: int) -> None:
        self._min_bytes = min_bytes

    def mask(self, state: None, candidates: Candidates) -> np.ndarray:
        return (candidates.ids != EOS_ID) | (candidates.sizes >= self._min_bytes)


class TextRule(Constraint):
    """A constraint that judges each candidate by its spelling. Its state is a list, or None."""

    def allows(self, state: ConstraintState, spelling: Spelling) -> bool:
        """Whether one candidate is allowed, given its parent's entry of the state."""
        raise NotImplementedError

    def mask(self, state: ConstraintState, candidates: Candidates) -> np.ndarray:
        entries = [None] * len(candidates.spellings) if state is None else state
        return np.fromiter(map(self.allows, entries, candidates.spellings), bool)


class WholeTextRule(TextRule, Generic[Facts]):
    """A constraint that reads all of a hypothesis's text so far, beside facts of its article."""

    def __init__(self, in_pieces: bool) -> None:
        self._in_pieces = in_pieces

    def read(self, request: SearchRequest) -> Facts:
        """What the rule needs to know of one article."""
        raise NotImplementedError

    def accepts(self, facts: Facts, text: str, spelling: Spelling) -> bool:
        """Whether a candidate is allowed, whose whole text so far is `text`."""
        raise NotImplementedError

    def may_grow(self, spelling: Spelling) -> bool:
        """Whether a candidate's last word is perhaps not whole yet."""
        return self._in_pieces and not spelling.is_finished

    def start(self, requests: Sequence[SearchRequest]) -> list[tuple[Facts, str]]:
        return [(self.read(request), "") for request in requests]

    def allows(self, state: tuple[Facts, str], spelling: Spelling) -> bool:
        facts, settled = state
        text = spelling.recent if spelling.is_finished else settled + spelling.recent
        return self.accepts(facts, text, spelling)

    def advance(
        self, state: list[tuple[Facts, str]], candidates: Candidates
    ) -> list[tuple[Facts, str]]:
        return [
            (facts, settled + spelling.recent[: spelling.settled])
            for (facts, settled), spelling in zip(state, candidates.spellings, strict=True)
        ]


class NoPlaceholders(TextRule):
    """A headline has no masked digit, unknown word, bracket code or broken character.

    In text `as_written`, "#" may begin a hashtag.
    """

    def __init__(self, as_written: bool = False) -> None:
        self._as_written = as_written

    def allows(self, state: None, spelling: Spelling) -> bool:
        # A tokenizer of bytes shows half a character as U+FFFD.
        text = spelling.recent if spelling.is_finished else spelling.recent.rstrip("\ufffd")
        if self._as_written and "#" in text:
            text = _HASHTAG.sub("", text if spelling.is_finished else text.removesuffix("#"))
        return not any(map(_has_placeholder, text.split(" ")))


@lru_cache(_CACHED_WORDS)
def _has_placeholder(word: str) -> bool:
    return _PLACEHOLDER.search(word) is not None


class OnlyArticleNumbers(TextRule):
    """Every number of a headline stands in its article."""

    def __init__(self, language: Language, in_pieces: bool) -> None:
        self._language, self._in_pieces = language, in_pieces

    def start(self, requests: Sequence[SearchRequest]) -> list[Numbers]:
        return [Numbers(request.article, self._language) for request in requests]

    def allows(self, state: Numbers, spelling: Spelling) -> bool:
        if all(map(_has_no_number, spelling.recent.split(" "))):
            return True
        return state.cover(spelling.recent, may_grow=self._in_pieces and not spelling.is_finished)


@lru_cache(_CACHED_WORDS)
def _has_no_number(word: str) -> bool:
    return _NO_NUMBERS.cover(word)


class OnlyArticleLatinWords(TextRule):
    """Latin letters spell only words of the article, which a Chinese model could cut or garble."""

    def start(self, requests: Sequence[SearchRequest]) -> list[set[str]]:
        return [set(_LATIN.findall(request.article.lower())) for request in requests]

    def allows(self, state: set[str], spelling: Spelling) -> bool:
        text = spelling.recent.lower()
        return all(
            _is_made_of(state, run[0], run.end() == len(text) and not spelling.is_finished)
            for run in _LATIN.finditer(text)
        )


def _is_made_of(words: set[str], run: str, may_grow: bool) -> bool:
    starts = [0]
    for start in starts:
        if start == len(run) or (may_grow and any(w.startswith(run[start:]) for w in words)):
            return True
        starts += {start + len(word) for word in words if run.startswith(word, start)} - {*starts}
    return False


def no_repeats(language: Language, in_pieces: bool) -> Constraint:
    """Build the constraint that a headline says nothing twice, as `checks.repetition` counts it.

    A name that the article doubles, such as "Bora Bora", is no repeat.
    """
    if language.has_spaces:
        return _NoRepeatedWords(language, in_pieces)
    return _NoRepeatedPairs(language)


# The stems of a hypothesis's settled content words, its last settled word, and the doubled names.
_Said = tuple[tuple[str, ...], str, frozenset[str]]


class _NoRepeatedWords(TextRule):
    def __init__(self, language: Language, in_pieces: bool) -> None:
        self._language, self._in_pieces = language, in_pieces

    def start(self, requests: Sequence[SearchRequest]) -> list[_Said]:
        return [((), "", doubled_names(request.article)) for request in requests]

    def allows(self, state: _Said, spelling: Spelling) -> bool:
        text = spelling.recent
        if spelling.is_finished and not state[2]:
            return not repeats_word(text, self._language)
        if spelling.is_finished:
            return _after(((), "", state[2]), text, self._language) is not None
        if self._in_pieces:
            before, _, last = text.rpartition(" ")
            text = before if len(last) < _SHORTEST_SURE_WORD else text
        return _after(state, text, self._language) is not None

    def advance(self, state: list[_Said], candidates: Candidates) -> list[_Said | None]:
        pairs = zip(state, candidates.spellings, strict=True)
        return [
            _after(said, spelling.recent[: spelling.settled], self._language)
            for said, spelling in pairs
        ]


def _after(said: _Said, text: str, language: Language) -> _Said | None:
    """What has been said after some more words, or None if one of them is a repeat."""
    stems, last, doubled = said
    for word in text.lower().split():
        if last in doubled and (word.startswith(last) or last.startswith(word)):
            last = ""
            continue
        stem = repeat_key(last, word, language)
        if word == last or stem in stems:
            return None
        stems, last = (*stems, stem) if stem else stems, word
    return stems, last, doubled


class _NoRepeatedPairs(TextRule):
    """Its state is the pairs of characters in a hypothesis's settled text."""

    def __init__(self, language: Language) -> None:
        self._language = language

    def start(self, requests: Sequence[SearchRequest]) -> list[tuple[str, ...]]:
        return [()] * len(requests)

    def allows(self, state: tuple[str, ...], spelling: Spelling) -> bool:
        if repeats_word(spelling.recent, self._language):
            return False
        return spelling.is_finished or not any(pair in state for pair in _pairs(spelling.recent))

    def advance(
        self, state: list[tuple[str, ...]], candidates: Candidates
    ) -> list[tuple[str, ...]]:
        # The first unsettled character closes a pair.
        settled = (spelling.recent[: spelling.settled + 1] for spelling in candidates.spellings)
        return [(*pairs, *_pairs(text)) for pairs, text in zip(state, settled, strict=True)]


def _pairs(text: str) -> list[str]:
    return character_pairs("".join(text.split()))


class NoUnfinishedEnd(TextRule):
    """A headline would not get the warning `unfinished`."""

    def __init__(self, language: Language) -> None:
        self._language = language

    def allows(self, state: None, spelling: Spelling) -> bool:
        return not (spelling.is_finished and is_unfinished(spelling.recent, self._language))


class NoDanglingEnd(Constraint):
    """A headline has a word, and does not end on one that promises more.

    "Sworn in" is an ending, but under a limit on bytes, "in" is more likely all that fitted.
    """

    def __init__(self, has_byte_limit: bool, language: Language = ENGLISH) -> None:
        self._words = _ANY_DANGLING_WORD if has_byte_limit else DANGLING_WORDS
        self._endings: tuple[str, ...] = (
            (*CURRENCY_SIGNS, "'s", "’s") if has_byte_limit else CURRENCY_SIGNS
        )
        if language.has_general_rules:  # where a currency's sign may follow its amount
            self._words, self._endings = language.dangling_words, ()

    def mask(self, state: None, candidates: Candidates) -> np.ndarray:
        is_allowed = candidates.ids != EOS_ID
        for index in np.flatnonzero(~is_allowed):
            is_allowed[index] = self.ends_well(candidates.spellings[index].recent)
        return is_allowed

    def ends_well(self, text: str) -> bool:
        """Whether a finished headline is allowed."""
        before, last = ["", *text.rstrip(" .,;:-").rsplit(" ", 2)][-2:]
        is_letter = last == "A" and before.lower() not in _ANY_DANGLING_WORD  # "Group A"
        dangles = (last.lower() in self._words and not is_letter) or last.endswith(self._endings)
        return any(map(str.isalnum, text)) and not dangles
