"""The rules that a search holds each draft to. They read text, so they serve every model.

Where a model writes pieces of words, `in_pieces`, the last word of an open draft may still grow.
"""

import re

from nhg_core.decoding.brief import Hypothesis, Constraint
from nhg_core.text.numbers import Numbers
from nhg_core.text.repeats import repeats_word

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


def no_repeats(language: str, in_pieces: bool) -> Constraint:
    def guard(draft: Hypothesis) -> bool:
        text = draft.text
        if in_pieces and language == "en" and not draft.is_finished:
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
