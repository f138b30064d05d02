"""Dropping the marks that a model leaves unpaired, doubled or stranded."""

import re
from collections.abc import Callable
from functools import partial

from nhg_core.text.abbreviations import is_abbreviation

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_OPENER_OF = dict(zip(")]}）】》」』〉”’»", "([{（【《「『〈“‘«", strict=True))
_PAIRED = re.compile("[" + re.escape("".join([*_OPENER_OF, *_OPENER_OF.values(), "\"'"])) + "]")
_APOSTROPHE = re.compile(
    r"(?i)(?<=[^\W\u3400-\u9fff])['’][^\W\u3400-\u9fff]|(?<=\.)['’]s\b"
    r"|['’](?:\d\ds?|s|em|til|n)\b(?!['’])|['’]n['’]|(?<=['’]n)['’]"
)
_POSSESSIVE = re.compile(r"(?i)(?:(?<=[sxz])|(?<=s\.)|(?<=\win))['’]")
_STRAY = " ,;:，；：、。/\\|*_~`·•–—…-"
_LEADING = re.compile(rf"^(?>(?:(?![-–.]\.?[$£€]?\d)[.?!？！{re.escape(_STRAY)}]|['’][sS]\b)+)")
_SPACING: list[Callable[[str], str]] = [
    partial(re.compile(pattern).sub, replacement)
    for pattern, replacement in [
        (r" (?=[,;:!?，。；：、！？)\]]+(?!\d)|\.(?: |$)|['’]s\b)|(?<=[(\[]) ", ""),
        (r"(?<![,;:])([,;:])[,;:]++(?=\w)", r"\1 "),
        (r"([,;:，；：、。])[,;:，；：、。]+", r"\1"),
        (r"[,;:，；：、]?([!?！？%])\1*", r"\1"),
        (r"(?<!\.)\.\.(?!\.)", "."),
        (r"([-–—]) (?:\1 )+", r"\1 "),
    ]
]
_LAST_WORD = re.compile(r"[\w.]*$")
_LONGEST_ABBREVIATION = 24


def tidy(text: str) -> str:
    """One line, no longer than `text`, with the same words and numbers."""
    text = " ".join(text.split())
    numbers = NUMBER.findall(text)
    for rule in (_trimmed, _paired, *_SPACING, _trimmed):
        changed = " ".join(rule(text).split())
        if NUMBER.findall(changed) == numbers:
            text = changed
    return text if any(map(str.isalnum, text)) else ""


def _trimmed(text: str) -> str:
    text = _LEADING.sub("", text)
    body = text.rstrip("." + _STRAY)
    last = _LAST_WORD.findall(body[-_LONGEST_ABBREVIATION:])[0]
    has_stop = text.startswith(".", len(body)) and len(last) > 1 and is_abbreviation(last)
    return f"{body}." if has_stop else body


def _paired(text: str) -> str:
    """Without the quotes and brackets that lack a partner or enclose nothing."""
    waiting: dict[str, list[int]] = {}
    dropped: set[int] = set()
    last_letter = -1
    for at, mark in enumerate(text):
        if mark.isalnum():
            last_letter = at
        if not _PAIRED.match(mark) or _APOSTROPHE.match(text, at):
            continue
        openers = waiting.setdefault(_OPENER_OF.get(mark, mark), [])
        is_straight = mark in "\"'"
        starts_word = text[at - 1 : at] in " ([" and text[at + 1 : at + 2].isalnum()
        if openers and (mark in _OPENER_OF or (is_straight and not starts_word)):
            if (start := openers.pop()) > last_letter:
                dropped.update((start, at))
        elif _POSSESSIVE.match(text, at):
            continue
        elif mark in _OPENER_OF:
            dropped.add(at)
        else:
            openers.append(at)
    dropped.update(*waiting.values())
    # A space in the mark's place keeps its neighbours apart.
    return "".join(" " if at in dropped else mark for at, mark in enumerate(text))
