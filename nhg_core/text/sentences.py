"""Sentences, found one at a time, so that the opening of a long article costs little."""

import re
from collections.abc import Iterator
from itertools import islice

from nhg_core.text.abbreviations import keeps_full_stop
from nhg_core.text.config import TextConfig
from nhg_core.text.language import Language
from nhg_core.text.scripts import FULL_STOPS
from nhg_core.text.word_lists import (
    LEADING_ABBREVIATIONS,
    NAMES_WITH_A_MARK,
    SENTENCE_STARTERS,
    SPEECH_VERBS,
    is_abbreviation,
)

_ENGLISH_TEXT = TextConfig(version=2)
_LONGEST_ABBREVIATION = 24


def split_sentences(text: str, config: TextConfig = _ENGLISH_TEXT) -> Iterator[str]:
    """Yield each sentence on one line. An empty line ends a sentence; a line break does not."""
    start = 0
    for end in _ends(text, config.language) if config.version > 1 else _benchmark_ends(text):
        if words := text[start:end].split():
            yield " ".join(words)
        start = end
    if words := text[start:].split():
        yield " ".join(words)


def opening(text: str, sentences: int | None, config: TextConfig = _ENGLISH_TEXT) -> str:
    """The first `sentences` of `text` on one line, or all of it for None."""
    if sentences is None:
        return " ".join(text.split())
    return " ".join(islice(split_sentences(text, config), sentences))


# Version 1 of the rules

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


def _benchmark_ends(text: str) -> Iterator[int]:
    is_cased = not text[:200].islower()
    marks = _POSSIBLE_END.finditer(text)
    return (mark.end() for mark in marks if _ends_sentence(text, mark, is_cased))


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
    word = _word_before(text, position, _WORD_EDGE)
    if marks[0] != ".":
        return word.lower() not in NAMES_WITH_A_MARK
    if _is_ellipsis(mark, following):
        return next_word in SENTENCE_STARTERS
    if not is_abbreviation(word, before_number=next_word[:1].isdigit()):
        return not (word.isdigit() and len(word) < 3 and position == len(word))  # "1. Apples rise."
    return next_word in SENTENCE_STARTERS and word.lower() not in LEADING_ABBREVIATIONS


def _word_before(text: str, position: int, openers: str) -> str:
    before = text[max(position - _LONGEST_ABBREVIATION, 0) : position].rsplit(None, 1)
    return before[-1].lstrip(openers) if before and not text[position - 1].isspace() else ""


def _is_ellipsis(mark: re.Match[str], following: re.Match[str]) -> bool:
    before = mark.string[mark.start() - 2 : mark.start()]
    return mark[0].startswith("..") or before == ". " or following[0].endswith(" .")


# Version 2

_QUOTES = "\"'`“”‘’„‚«»‹›"
_OPENERS = f"{_QUOTES}([¿¡"
_ANY_POSSIBLE_END = re.compile(
    rf"""
    [.!?。！？｡\n{FULL_STOPS}፡:|]
    (?: (?<=\n) [^\S\n]*+ \n
      | (?<=[.!?]) [.!?]*+ (?: [{_QUOTES})\]]++ (?!\w) | [ \xa0\u202f] » (?!\w) )?
      | (?<=[。！？｡]) [。！？]*+ [”’」』）》]*+
      | (?: (?<=[{FULL_STOPS}]) [{FULL_STOPS}]*+
          # What people type for the Ethiopic, Indic and Armenian full stops.
          | (?<=፡)፡ | (?<=[\u1200-\u135a]:): | (?<=[\u1200-\u135a][ ]:):
          | (?<=[\u0900-\u09ff]\|) | (?<=[\u0561-\u0587]:)(?=\s)
        ) [”’"'»)\]]*+
    )
    """,
    re.VERBOSE,
)
_ANY_NEXT_WORD = re.compile(
    rf"\s++ (?:[-–—][ ])? [{re.escape(_OPENERS)}]*+ (?:(?<=«)\s)? (\w*+\.?)", re.VERBOSE
)
_JOINED_WORD = re.compile(rf"[{_QUOTES}]?([^\W\d_]++)(?=[ ,]|['’]s )")  # "in 2017.The firm"
_STARTS_WITH_QUOTE = re.compile(rf"\s{{0,9}}[{_QUOTES}]")
_SPEAKER_WORDS = 8
_SPACE_OR_BREAK = re.compile(r"\n[^\S\n]*+\n|(?<=[\u0e01-\u0eff])\s(?=[\u0e01-\u0eff])")
_SHORTEST_UNMARKED = 100  # characters; a shorter stretch between two spaces is mostly a phrase


def _ends(text: str, language: Language) -> Iterator[int]:
    """Where each sentence ends."""
    start = 0
    if not language.has_full_stop:
        for gap in _SPACE_OR_BREAK.finditer(text):
            if len(gap[0]) > 1 or gap.start() - start >= _SHORTEST_UNMARKED:
                yield (start := gap.end())
        return
    is_cased = (language.has_case or language.has_chinese_rules) and not text[:200].islower()
    for mark in _ANY_POSSIBLE_END.finditer(text):
        if mark[0][0] not in ".!?":
            # In Japanese, a sentence goes on after the one that it quotes.
            is_end = not mark[0].endswith(("》", "」") if language.has_general_rules else "》")
        elif following := _ANY_NEXT_WORD.match(text, mark.end()):
            is_end = _ends_before(following, mark, start, language, is_cased)
        else:
            is_end = _ends_without_space(mark, language)
        if is_end:
            yield (start := mark.end())


def _ends_before(
    following: re.Match[str], mark: re.Match[str], start: int, language: Language, is_cased: bool
) -> bool:
    """Whether `.`, `!` or `?` ends the sentence that began at `start`."""
    text, next_word = mark.string, following[1]
    if is_cased and next_word[:1].islower() and next_word.islower():
        return False
    word = _word_before(text, mark.start(), _OPENERS)
    if mark[0][0] != ".":
        return word.lower() not in NAMES_WITH_A_MARK and not _is_attributed(mark, start)
    if _is_ellipsis(mark, following):
        return _starts_sentence(next_word, language)
    if not keeps_full_stop(word, language, before_number=next_word[:1].isdigit()):
        return not (word.isdigit() and len(word) < 3 and mark.start() == len(word))
    is_leading = not language.has_general_rules and word.lower() in LEADING_ABBREVIATIONS
    return _starts_sentence(next_word, language) and not is_leading


def _ends_without_space(mark: re.Match[str], language: Language) -> bool:
    """Whether a mark that touches the next word ends a sentence, as in joined paragraphs."""
    text, position = mark.string, mark.start()
    if mark[0][0] != "." and "\u3040" <= text[position - 1 : position] <= "\u9fff":
        return True
    joined = _JOINED_WORD.match(text, mark.end())
    word = _word_before(text, position, _OPENERS)
    if not (joined and word and joined[1].istitle()) or "/" in word or mark[0].startswith(".."):
        return False
    if mark[0][0] == "." and keeps_full_stop(word, language):
        return False
    is_clear = word[-1] in f"{_QUOTES})]%" or (word[-3:].isdigit() and len(word) > 2)
    if language.has_general_rules:
        is_clear |= len(word) > 3 and word[-3:].islower()
    return (is_clear and len(joined[1]) > 1) or _starts_sentence(joined[1], language)


def _starts_sentence(word: str, language: Language) -> bool:
    """Whether a word has a capital that only the start of a sentence explains."""
    if not language.has_general_rules:
        return word in SENTENCE_STARTERS
    return word.istitle() and language.lower(word) in language.function_words


def _is_attributed(mark: re.Match[str], start: int) -> bool:
    """Whether a sentence that opens with a quotation goes on to its speaker."""
    text = mark.string
    if mark[0][-1] not in _QUOTES or not _STARTS_WITH_QUOTE.match(text, start):
        return False
    paragraph = text[mark.end() : mark.end() + 120].partition("\n\n")[0]
    words = paragraph.split()[:_SPEAKER_WORDS]
    if not words or words[0] in SENTENCE_STARTERS - {"I"} or words[0][0] in _QUOTES:
        return False
    return any(word.rstrip(".,") in SPEECH_VERBS for word in words)
