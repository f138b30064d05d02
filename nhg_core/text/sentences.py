"""Sentences, found one at a time, so that the opening of a long article costs little."""

import re
from collections.abc import Iterator
from itertools import islice

from nhg_core.text.word_lists import (
    LEADING_ABBREVIATIONS,
    NAMES_WITH_A_MARK,
    SENTENCE_STARTERS,
    is_abbreviation,
)

_POSSIBLE_END = re.compile(
    r"""
    [.!?。！？\n]
    (?: (?<=\n) [^\S\n]*+ \n                            # a paragraph break
      | (?<=[.!?]) [.!?]*+ ["'”’»)\]]*+
      | (?<=[。！？]) [。！？]*+ [”’」』）》]*+
    )
    """,
    re.VERBOSE,
)
_NEXT_WORD = re.compile(r"""\s++ ["'`“‘«(\[]*+ (\w*+\.?)""", re.VERBOSE)
_WORD_EDGE = "\"'`“‘«(["
_LONGEST_ABBREVIATION = 24


def split_sentences(text: str) -> Iterator[str]:
    """Yield each sentence on one line. An empty line ends a sentence; a line break does not."""
    start = 0
    is_cased = not text[:200].islower()
    for mark in _POSSIBLE_END.finditer(text):
        if _ends_sentence(text, mark, is_cased):
            if words := text[start : mark.end()].split():
                yield " ".join(words)
            start = mark.end()
    if words := text[start:].split():
        yield " ".join(words)


def opening(text: str, sentences: int | None) -> str:
    """The first `sentences` of `text` on one line, or all of it for None."""
    if sentences is None:
        return " ".join(text.split())
    return " ".join(islice(split_sentences(text), sentences))


def _ends_sentence(text: str, mark: re.Match[str], is_cased: bool) -> bool:
    marks, position = mark[0], mark.start()
    if marks[0] not in ".!?":
        return not marks.endswith("》")
    following = _NEXT_WORD.match(text, mark.end())
    if following is None:
        return marks[0] != "." and "\u4e00" <= text[position - 1 : position] <= "\u9fff"
    next_word = following[1]
    if is_cased and next_word[:1].islower() and next_word.islower():
        return False
    before = text[max(position - _LONGEST_ABBREVIATION, 0) : position].rsplit(None, 1)
    word = before[-1].lstrip(_WORD_EDGE) if before and not text[position - 1].isspace() else ""
    if marks[0] != ".":
        return word.lower() not in NAMES_WITH_A_MARK
    if (
        marks.startswith("..")
        or text[position - 2 : position] == ". "
        or following[0].endswith(" .")
    ):
        return next_word in SENTENCE_STARTERS  # an ellipsis
    if not is_abbreviation(word, before_number=next_word[:1].isdigit()):
        return not (word.isdigit() and len(word) < 3 and position == len(word))  # "1. Apples rise."
    return next_word in SENTENCE_STARTERS and word.lower() not in LEADING_ABBREVIATIONS
