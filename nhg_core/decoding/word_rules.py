"""The constraints of `--include` and `--avoid`: words that a headline must have, or must not."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nhg_core.checks.phrases import has_phrase, phrase_key
from nhg_core.decoding.constraints import Candidates, Requirement, SearchRequest
from nhg_core.decoding.spelling import Spelling
from nhg_core.decoding.text_rules import TextRule, WholeTextRule
from nhg_core.models.vocabulary import PAD_ID

Ids = tuple[int, ...]


class Forms(NamedTuple):
    """The ids of one spelling of a phrase. A subword may hold the space before it."""

    first: Ids  # at the start of a headline
    later: Ids


# From a phrase to each of its spellings, as a model would write it for one source.
Spell = Callable[[str, SearchRequest], list[Forms]]

_LAST_WORD = re.compile(r"(?<!\w)\w++$")


class Avoid(WholeTextRule[None]):
    """A headline has none of some words or phrases."""

    def __init__(self, phrases: Sequence[str], in_pieces: bool) -> None:
        super().__init__(in_pieces)
        self._keys = [phrase_key(phrase) for phrase in phrases]

    def read(self, request: SearchRequest) -> None:
        return None

    def accepts(self, facts: None, text: str, spelling: Spelling) -> bool:
        key = phrase_key(_LAST_WORD.sub("", text) if self.may_grow(spelling) else text)
        return not any(avoided in key for avoided in self._keys)


class _Written(NamedTuple):
    """What one hypothesis has written, and how it could spell each required phrase."""

    spellings: list[list[Forms]]
    ids: Ids = ()
    settled: str = ""
    text: str = ""


class Include(TextRule):
    """A headline has each of some words or phrases."""

    def __init__(self, phrases: Sequence[str], spell: Spell) -> None:
        self._phrases, self._spell = phrases, spell

    @property
    def beams(self) -> int:
        """The most beams that the search keeps for one source: two at each level of progress."""
        return 2 * (2 * len(self._phrases) + 1)

    def start(self, requests: Sequence[SearchRequest]) -> list[_Written]:
        return [
            _Written([self._spell(phrase, request) for phrase in self._phrases])
            for request in requests
        ]

    def allows(self, state: _Written, spelling: Spelling) -> bool:
        return not spelling.is_finished or all(
            has_phrase(spelling.recent, phrase) for phrase in self._phrases
        )

    def advance(self, state: list[_Written], candidates: Candidates) -> list[_Written]:
        return [
            _Written(
                before.spellings,
                (*before.ids, token_id),
                before.settled + spelling.recent[: spelling.settled],
                before.settled + spelling.recent,
            )
            for before, token_id, spelling in zip(
                state, candidates.ids.tolist(), candidates.spellings, strict=True
            )
        ]

    def require(self, state: list[_Written]) -> Requirement:
        levels, next_ids = zip(*map(self._wanted, state), strict=True)
        width = max(1, *map(len, next_ids))
        padded = [[*ids, *[PAD_ID] * (width - len(ids))] for ids in next_ids]
        return Requirement(np.array(levels), np.array(padded))

    def _wanted(self, progress: _Written) -> tuple[int, list[int]]:
        """Two for each phrase written and one for a phrase begun, and the ids that would add."""
        pairs = zip(self._phrases, progress.spellings, strict=True)
        missing = [
            spellings for phrase, spellings in pairs if not has_phrase(progress.text, phrase)
        ]
        options = [forms for spellings in missing for forms in spellings]
        going_on = {
            ids[done]
            for forms in options
            for ids in forms
            for done in range(1, len(ids))
            if progress.ids[-done:] == ids[:done]
        }
        level = 2 * (len(self._phrases) - len(missing)) + bool(going_on)
        starts = {(forms.later if progress.text else forms.first)[0] for forms in options}
        return level, sorted(going_on or starts)
