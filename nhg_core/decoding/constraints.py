"""What one headline must be like, and a headline in the making."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from nhg_core.checks.numbers import Numbers
from nhg_core.checks.repetition import repeats_word
from nhg_core.models.vocabulary import EOS_ID, Source, Vocabulary
from nhg_core.text.language import Language


class Hypothesis(NamedTuple):
    ids: tuple[int, ...] = ()
    positions: tuple[int, ...] = ()  # of each id in the source
    log_prob: float = 0.0
    text: str = ""  # as it would be printed
    words: int = 0
    source: Source | None = None  # of an ended draft

    @property
    def is_finished(self) -> bool:
        return self.ids[-1:] == (EOS_ID,)


Constraint = Callable[[Hypothesis], bool]  # whether a draft may stand


@dataclass(frozen=True)
class Constraints:
    source: Source
    vocabulary: Vocabulary
    min_words: int
    max_words: int
    join: Callable[[list[str]], str] = " ".join  # from tokens to the printed text
    guards: tuple[Constraint, ...] = ()
    cut_at: int | None = None  # bytes; a word that would pass them gives way to the end mark
    must_fill: bool = False  # whether that is the only way to end

    def is_cut_before(self, draft: Hypothesis, word: int, place: int) -> bool:
        """Never within a word."""
        if self.cut_at is None or word == EOS_ID:
            return False
        tokens = self.vocabulary.decode((*draft.ids, word), (*draft.positions, place), self.source)
        return len(tokens) > draft.words and len(self.join(tokens).encode()) > self.cut_at

    def draft(
        self, ids: tuple[int, ...], places: tuple[int, ...], log_prob: float
    ) -> Hypothesis | None:
        """None if the brief rules these ids out."""
        if self.guards or self.vocabulary.is_subword or ids[-1] == EOS_ID:
            tokens = self.vocabulary.decode(ids, places, self.source)
            source = self.source if ids[-1] == EOS_ID else None
            draft = Hypothesis(ids, places, log_prob, self.join(tokens), len(tokens), source)
        else:  # nothing would read the text
            draft = Hypothesis(ids, places, log_prob, words=len(ids))
        if draft.words > self.max_words or (draft.is_finished and draft.words < self.min_words):
            return None
        for guard in self.guards:
            if not guard(draft):
                return None
        return draft


# MERGED decoding/guards:
# The rules that a search holds each draft to. They read text, so they serve every model.
#
# Where a model writes pieces of words, `in_pieces`, the last word of an open draft may still grow.

_PLACEHOLDER = re.compile(r"#|\ufffd|(?<![A-Z])UNK(?![A-Z])|(?i:\bunk\b|-[lr][rsc]b-)")
_LATIN = re.compile("[a-z]+")
_LEADS_ON = {"a", "an", "and", "as", "at", "but", "from", "into", "of", "or", "the", "to", "with"}
_MAY_LEAD_ON = {"after", "against", "by", "for", "in", "is", "on", "over"}
_CURRENCY_SIGNS = tuple("$£€¥₹")
_SHORTEST_SURE_WORD = 4  # letters; a shorter piece begins too many words to count as a repeat


def within_bytes(limit: int) -> Constraint:
    return lambda draft: len(draft.text.encode()) <= limit


def at_least_bytes(least: int) -> Constraint:
    return lambda draft: not draft.is_finished or len(draft.text.encode()) >= least


def no_repeats(language: Language, in_pieces: bool) -> Constraint:
    def guard(draft: Hypothesis) -> bool:
        text = draft.text
        if in_pieces and language.has_english_rules and not draft.is_finished:
            before, _, last = text.rpartition(" ")
            text = before if len(last) < _SHORTEST_SURE_WORD else text
        return not repeats_word(text, language)

    return guard


def no_placeholders(draft: Hypothesis) -> bool:
    # A tokenizer of bytes shows half a character as U+FFFD.
    return not _PLACEHOLDER.search(draft.text if draft.is_finished else draft.text.rstrip("\ufffd"))


def only_numbers_of(article: str, in_pieces: bool) -> Constraint:
    numbers = Numbers(article)
    return lambda draft: numbers.cover(draft.text, may_grow=in_pieces and not draft.is_finished)


def only_latin_words_of(article: str) -> Constraint:
    """A Chinese model spells them letter by letter, and must neither cut nor garble one."""
    words = set(_LATIN.findall(article.lower()))

    def is_made_of_words(run: str, may_grow: bool) -> bool:
        starts = [0]
        for start in starts:
            if start == len(run) or (may_grow and any(it.startswith(run[start:]) for it in words)):
                return True
            starts += {start + len(it) for it in words if run.startswith(it, start)} - {*starts}
        return False

    def guard(draft: Hypothesis) -> bool:
        text = draft.text.lower()
        return all(
            is_made_of_words(run[0], run.end() == len(text) and not draft.is_finished)
            for run in _LATIN.finditer(text)
        )

    return guard


def ends_well(is_squeezed: bool) -> Constraint:
    """A headline has a word, and does not end on one that promises more.

    "Sworn in" is an ending, but under a limit on bytes, "in" is more likely all that fitted.
    """
    leads_on = _LEADS_ON | _MAY_LEAD_ON if is_squeezed else _LEADS_ON
    unfinished = (*_CURRENCY_SIGNS, "'s", "’s") if is_squeezed else _CURRENCY_SIGNS

    def guard(draft: Hypothesis) -> bool:
        if not draft.is_finished:
            return True
        before, last = ["", *draft.text.rstrip(" .,;:-").rsplit(" ", 2)][-2:]
        is_letter = last == "A" and before.lower() not in _LEADS_ON | _MAY_LEAD_ON  # "Group A"
        is_open = (last.lower() in leads_on and not is_letter) or last.endswith(unfinished)
        return any(map(str.isalnum, draft.text)) and not is_open

    return guard
