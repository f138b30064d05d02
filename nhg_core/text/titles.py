"""The title that is pasted above a story, told by its form, since its words are not known."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from nhg_core.text import datelines, furniture
from nhg_core.text.notices import opens_with_notice
from nhg_core.text.scripts import is_unspaced, units
from nhg_core.text.sentences import opening
from nhg_core.text.story_start import WIDEST_WRAP, is_fragment, is_heading_or_credited
from nhg_core.text.word_lists import (
    ARTICLES,
    LOOSE_ENDS,
    MINOR_WORDS,
    SENTENCE_STARTERS,
    STOP_WORDS,
    is_abbreviation,
)

_LINE = re.compile(r"(\S[^\n]*+)(\s*+)")
_REACH = 3000  # characters
_MOST_HEADINGS = 4  # lines: a section's name, a picture, the title and a subtitle
_LINES_BELOW = 8
_LONGEST_TITLE, _LONGEST_UNSPACED_TITLE = 180, 60  # characters
_LONGEST_QUESTION = 16  # words
_NARROWEST_WRAP = 55  # characters
_RAGGEDNESS = 0.15  # by how much of their width the lines of wrapped text differ
_STEM = 5  # characters
_OPENERS, _CLOSERS = "\"'“‘«„(", "\"'”’»«“)]」』）"
_FIGURE = re.compile(r"\d")
_PLAIN_WORD = re.compile(r"[a-z]{4,}(?<!ing)")
_SAID = re.compile(r" (?:said|told|announced|reported)\b")
_SENTENCE_END = re.compile(r"[.!?][\"”’']? ")
# How a story goes on from a question or a cry of its own.
_REPLY = re.compile(
    r"\W{0,2}(?:That|Th[eo]se|Such|Yes|No|Nope|Not|Well|Or|And|But|So|If so|Then|Maybe|Perhaps"
    r"|Probably|Apparently|Of course|Sure|He|She|They|You|I|Me|Neither|Nobody|How about)\b(?!-)"
    r"|[^.]{0,80}\b(?:question|answer|asked|wondered)\b"
)
# A story's first sentence reports the past, and a title is in the present.
_PAST = re.compile(r"\b(?:said|told|was|were|had|[a-z]{3,}ed)\b")


class _Line(NamedTuple):
    text: str
    is_spaced: bool  # whether an empty line follows


def split_title(text: str) -> tuple[str, str]:
    """The title and subtitle above a story in plain text, and the text without them."""
    matches = list(islice(_LINE.finditer(text, 0, _REACH), _MOST_HEADINGS + _LINES_BELOW))
    lines = [_Line(" ".join(match[1].split()), match[2].count("\n") > 1) for match in matches]
    titles, kept, end = [], "", 0
    for index, match in enumerate(matches[:-1][:_MOST_HEADINGS]):
        line, *below = lines[index : index + _LINES_BELOW + 1]
        if opens_with_notice(line.text):
            break
        if furniture.paragraph_kind(line.text) and not furniture.runs_on(line.text, below[0].text):
            continue  # it stays, since it tells the cleaning what may follow it
        if not _is_title(line, below):
            break
        titles.append(line.text)
        kept, end = kept + text[end : match.start()], match.end()
    return " ".join(titles), kept + text[end:]


def _is_title(line: _Line, below: list[_Line]) -> bool:
    text, texts = line.text, [each.text for each in below]
    longest = _LONGEST_UNSPACED_TITLE if is_unspaced(text[:_LONGEST_TITLE]) else _LONGEST_TITLE
    if len(text) > longest or text.endswith((":", "：")):
        return False
    if _is_shouted(text, texts[0]):
        return True
    if datelines.has_certain_dateline(text) or not any(map(_is_prose, texts)):
        return False
    is_credited = datelines.is_credit_line(texts[0]) or datelines.has_certain_dateline(texts[0])
    if not is_credited:
        if furniture.runs_on(text, texts[0]) or _opens_list(text, below):
            return False
        if not line.is_spaced and (width := _margin(text, texts)):
            return _is_no_part_of(text, opening(" ".join(texts), 1), width)
    if not furniture.ends_with_stop(text):
        return is_heading_or_credited(text)
    if _is_title_case(text) and not any(map(_is_title_case, filter(_is_prose, texts[:2]))):
        return True
    if not _may_be_title(text):
        return False
    # A single line break ends no paragraph in a text that parts those by empty lines.
    is_set_off = not line.is_spaced and any(each.is_spaced for each in below)
    is_summary = is_set_off or _is_retold(text, " ".join(texts[:3]), least=1, share=1 / 3)
    return is_credited or (is_summary and not _REPLY.match(texts[0]))


def _is_prose(text: str) -> bool:
    return (
        len(text) > WIDEST_WRAP
        or furniture.ends_with_stop(text)
        or bool(_SENTENCE_END.search(text))
    )


def _is_shouted(text: str, following: str) -> bool:
    """Whether a line is in capitals above text that is not, as a title on a news wire is."""
    is_whole = not furniture.runs_on(text, following) and not text.endswith(".")
    return is_whole and text.isupper() and text.count(" ") > 1 and not following.isupper()


def _opens_list(text: str, below: list[_Line]) -> bool:
    """Whether a line is the first row of a table of figures, or a transcript's first speaker."""
    if text.islower() and any(line.text == text for line in below):
        return True
    rows = [
        line
        for line, following in pairwise(below[:4])
        if is_fragment(line.text)
        and _FIGURE.search(line.text)
        and not furniture.paragraph_kind(line.text)
        and (line.is_spaced or not furniture.runs_on(line.text, following.text))
    ]
    return len(rows) > 1 or (below[0] in rows and bool(_FIGURE.search(text)))


def _margin(text: str, texts: list[str]) -> int:
    """The width at which a line may have been broken inside its sentence, or else 0."""
    if max(map(len, texts[:3])) > WIDEST_WRAP:
        return 0
    width = max(len(each) for each in texts if len(each) <= WIDEST_WRAP)
    shorter = min(len(text), len(texts[0]))
    is_filled = shorter >= _NARROWEST_WRAP and not furniture.ends_with_stop(texts[0])
    if is_filled or any(furniture.runs_on(*pair) or _is_cut(pair[0]) for pair in pairwise(texts)):
        return width if len(text) <= (1 + _RAGGEDNESS) * max(width, _NARROWEST_WRAP) else 0
    if furniture.ends_with_stop(text):
        return 0
    if len(text) >= max(_NARROWEST_WRAP, width):
        return len(text)
    return width if _is_unfinished(text) else 0


def _is_cut(text: str) -> bool:
    return text.rpartition(" ")[2] in LOOSE_ENDS


def _is_unfinished(text: str) -> bool:
    return _is_cut(text) or bool(_SAID.search(text))


def _is_no_part_of(text: str, sentence: str, width: int) -> bool:
    """Whether a line of wrapped text is not the start of the sentence that it stands above.

    To be short is not enough: so is the first line of a wire story that has lost its dateline.
    """
    words, first = text.split(), sentence.partition(" ")[0]
    is_retold = _is_retold(text, sentence, least=3, share=1 / 2)  # a sentence may repeat a name
    if furniture.ends_with_stop(text):
        if _is_title_case(text) and not is_abbreviation(words[-1].removesuffix(".")):
            return True
        return _may_be_title(text) and _is_retold(text, sentence, least=2, share=1 / 2)
    if _is_unfinished(text):
        return False
    if is_retold or first.lstrip(_OPENERS) in SENTENCE_STARTERS:
        return True
    if _is_title_case(text):  # as is a row of names, but that has no "Is" or "After"
        return any(word.lower() in STOP_WORDS for word in words[1:] if word.istitle())
    is_short = len(text) + len(first) < (1 - _RAGGEDNESS) * width
    ends_in_word = _PLAIN_WORD.fullmatch(words[-1].rstrip(_CLOSERS)) and words[-1] not in STOP_WORDS
    opens_sentence = words[0].lower() in ARTICLES or "," in text or _PAST.search(text)
    return bool(is_short and ends_in_word and first[0].isupper() and not opens_sentence)


def _may_be_title(text: str) -> bool:
    """Whether a line ends as a sentence does, but as a title may too: in "?", "!" or "U.S."."""
    if text.count(" ") >= _LONGEST_QUESTION:
        return False
    bare = text.rstrip(_CLOSERS)
    if bare.endswith(("?", "!", "？", "！")):
        return bare == text or text[0] not in _OPENERS  # a quotation alone opens a story
    return is_abbreviation(bare.rpartition(" ")[2].removesuffix(".")) and not _PAST.search(text)


def _is_title_case(text: str) -> bool:
    words = (word.lstrip(_OPENERS) for word in text.split())
    initials = [word[0] for word in words if word[:1].isalpha() and word not in MINOR_WORDS]
    return len(initials) > 3 and all(map(str.isupper, initials)) and not text.isupper()


def _is_retold(text: str, story: str, least: int, share: float) -> bool:
    """Whether a story has this share of a line's content words, as it has of its title's."""
    stems = _stems(text)
    return len(stems & _stems(story)) >= max(least, share * len(stems))


def _stems(text: str) -> set[str]:
    """In any language, a short word is mostly a function word."""
    words = (word for word in units(text.lower()) if word not in STOP_WORDS)
    return {word[:_STEM] for word in words if len(word) > 3 or is_unspaced(word)}
