"""The rules that a search holds each draft to. They read text, so they serve every model.

Where a model writes pieces of words, `in_pieces`, the last word of an open draft may still grow.
"""

import re

from nhg_core.decoding.brief import Draft, Guard
from nhg_core.text.numbers import Numbers
from nhg_core.text.repeats import repeats_word

_PLACEHOLDER = re.compile(r"#|<unk>|\bUNK\b|-[lr][rsc]b-|-[LR][RSC]B-|\ufffd")
_LEADS_ON = frozenset({"a", "an", "and", "as", "at", "but", "of", "or", "the", "to", "with"})
_SHORTEST_SURE_WORD = 4  # letters; a shorter piece begins too many words to count as a repeat


def within_bytes(limit: int) -> Guard:
    return lambda draft: len(draft.text.encode()) <= limit


def no_repeats(language: str, in_pieces: bool) -> Guard:
    def guard(draft: Draft) -> bool:
        text = draft.text
        if in_pieces and language == "en" and not draft.is_ended:
            before, _, last = text.rpartition(" ")
            text = before if len(last) < _SHORTEST_SURE_WORD else text
        return not repeats_word(text, language)

    return guard


def no_placeholders(draft: Draft) -> bool:
    # A tokenizer of bytes shows half a character as U+FFFD.
    return not _PLACEHOLDER.search(draft.text if draft.is_ended else draft.text.rstrip("\ufffd"))


def only_numbers_of(article: str, in_pieces: bool) -> Guard:
    numbers = Numbers(article)
    return lambda draft: numbers.cover(draft.text, may_grow=in_pieces and not draft.is_ended)


def ends_well(draft: Draft) -> bool:
    """A headline has a word, and does not end on one that promises more."""
    if not draft.is_ended:
        return True
    last = draft.text.rstrip(" .,;:-").rpartition(" ")[2]
    return any(map(str.isalnum, draft.text)) and (last == "A" or last.lower() not in _LEADS_ON)
