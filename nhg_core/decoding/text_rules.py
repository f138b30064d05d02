"""The constraints on a headline's text. They read no ids, so they serve every kind of model.

Each reads `Spelling.recent`: the last word or two of an open hypothesis, whose earlier text has
passed already, or the whole of a finished one. Where a model writes words `in_pieces` (subwords or
characters), the last word of an open hypothesis may still grow.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from nhg_core.checks.numbers import Numbers
from nhg_core.checks.repetition import character_pairs, content_words, repeats_word
from nhg_core.decoding.constraints import Candidates, Constraint, Constraints, ConstraintState
from nhg_core.decoding.spelling import Spelling
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.text.language import Language
from nhg_core.text.word_lists import DANGLING_WORDS, MAYBE_DANGLING_WORDS

_PLACEHOLDER = re.compile(r"#|\ufffd|(?<![A-Z])UNK(?![A-Z])|(?i:\bunk\b|-[lr][rsc]b-)")
_LATIN = re.compile("[a-z]+")
_CURRENCY_SIGNS = tuple("$£€¥₹")
_ANY_DANGLING_WORD = DANGLING_WORDS | MAYBE_DANGLING_WORDS
_SHORTEST_SURE_WORD = 4  # letters; a shorter piece begins too many words to count as a repeat
_CACHED_TEXTS = 2**12
_NO_NUMBERS = Numbers("")


class MaxBytes(Constraint):
    """No headline takes more than `max_bytes`. `length_mask` says what else has a part in that."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def mask(self, state: None, candidates: Candidates) -> Tensor:
        return candidates.sizes <= self._max_bytes


class MinBytes(Constraint):
    """No headline ends before it has `min_bytes`."""

    def __init__(self, min_bytes: int) -> None:
        self._min_bytes = min_bytes

    def mask(self, state: None, candidates: Candidates) -> Tensor:
        return (candidates.ids != EOS_ID) | (candidates.sizes >= self._min_bytes)


class TextRule(Constraint):
    """A constraint that judges each candidate by its spelling. Its state is a list, or None."""

    def allows(self, state: ConstraintState, spelling: Spelling) -> bool:
        """Whether one candidate is allowed, given its parent's entry of the state."""
        raise NotImplementedError

    def mask(self, state: ConstraintState, candidates: Candidates) -> Tensor:
        entries = [None] * len(candidates.spellings) if state is None else state
        return torch.tensor(list(map(self.allows, entries, candidates.spellings)), dtype=torch.bool)


class NoPlaceholders(TextRule):
    """A headline has no masked digit, unknown word, bracket code or broken character."""

    def allows(self, state: None, spelling: Spelling) -> bool:
        # A tokenizer of bytes shows half a character as U+FFFD.
        text = spelling.recent if spelling.is_finished else spelling.recent.rstrip("\ufffd")
        return not _PLACEHOLDER.search(text)


class OnlyArticleNumbers(TextRule):
    """Every number of a headline stands in its article."""

    def __init__(self, in_pieces: bool) -> None:
        self._in_pieces = in_pieces

    def start(self, requests: Sequence[Constraints]) -> list[Numbers]:
        return [Numbers(request.article) for request in requests]

    def allows(self, state: Numbers, spelling: Spelling) -> bool:
        may_grow = self._in_pieces and not spelling.is_finished
        return _has_no_number(spelling.recent) or state.cover(spelling.recent, may_grow)


@lru_cache(_CACHED_TEXTS)
def _has_no_number(text: str) -> bool:
    return _NO_NUMBERS.cover(text)


class OnlyArticleLatinWords(TextRule):
    """Latin letters spell only words of the article, which a Chinese model could cut or garble."""

    def start(self, requests: Sequence[Constraints]) -> list[set[str]]:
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


class _Said(NamedTuple):
    """What a hypothesis's settled text has said."""

    units: frozenset[str] = frozenset()  # stems of content words, or pairs of characters
    last_word: str = ""


class NoRepeats(TextRule):
    """A headline says nothing twice, by the measure of `checks.repetition`."""

    def __init__(self, language: Language, in_pieces: bool) -> None:
        self._language, self._in_pieces = language, in_pieces
        self._units = lru_cache(_CACHED_TEXTS)(self._units_unless_repeated)

    def start(self, requests: Sequence[Constraints]) -> list[_Said]:
        return [_Said()] * len(requests)

    def allows(self, state: _Said, spelling: Spelling) -> bool:
        text = spelling.recent
        if spelling.is_finished:
            return not repeats_word(text, self._language)
        if self._in_pieces and self._language.has_english_rules:
            before, _, last = text.rpartition(" ")
            text = before if len(last) < _SHORTEST_SURE_WORD else text
        first_word, units = self._units(text)
        if units is None or not state.units.isdisjoint(units):
            return False
        return not (first_word and first_word == state.last_word)

    def advance(self, state: list[_Said], candidates: Candidates) -> list[_Said]:
        return list(map(self._settle, state, candidates.spellings))

    def _settle(self, said: _Said, spelling: Spelling) -> _Said:
        if not spelling.settled:
            return said
        if not self._language.has_spaces:
            # The first unsettled character closes a pair.
            text = "".join(spelling.recent[: spelling.settled + 1].split())
            return _Said(said.units.union(character_pairs(text)))
        words = spelling.recent[: spelling.settled].lower().split()
        return _Said(said.units.union(content_words(words)), words[-1]) if words else said

    def _units_unless_repeated(self, text: str) -> tuple[str, list[str] | None]:
        """The first word of a text, and its units. None for the units, if it repeats itself."""
        if repeats_word(text, self._language):
            return "", None
        words = text.lower().split()
        if not self._language.has_spaces:
            return "", character_pairs("".join(words))
        return "".join(words[:1]), content_words(words)


class NoDanglingEnd(TextRule):
    """A headline has a word, and does not end on one that promises more.

    "Sworn in" is an ending, but under a limit on bytes, "in" is more likely all that fitted.
    """

    def __init__(self, has_byte_limit: bool) -> None:
        self._words = _ANY_DANGLING_WORD if has_byte_limit else DANGLING_WORDS
        self._endings = (*_CURRENCY_SIGNS, "'s", "’s") if has_byte_limit else _CURRENCY_SIGNS

    def allows(self, state: None, spelling: Spelling) -> bool:
        if not spelling.is_finished:
            return True
        text = spelling.recent
        before, last = ["", *text.rstrip(" .,;:-").rsplit(" ", 2)][-2:]
        is_letter = last == "A" and before.lower() not in _ANY_DANGLING_WORD  # "Group A"
        dangles = (last.lower() in self._words and not is_letter) or last.endswith(self._endings)
        return any(map(str.isalnum, text)) and not dangles
