"""From tokens back to text with ordinary spacing and punctuation."""

import re
from collections.abc import Sequence

from nhg_core.text.config import TextConfig
from nhg_core.text.scripts import COMMAS, FULL_STOPS, SPACE_TOKEN
from nhg_core.text.treebank import BRACKETS
from nhg_core.text.word_lists import CURRENCY_SIGNS

_SPELLINGS = {
    **{name.lower(): bracket for bracket, name in BRACKETS.items()},
    "``": '"',
    "''": '"',
    "`": "'",
    "--": "-",
}
_JOINS_LEFT = re.compile(r"[.,;:!?%]+|''?|-r[rsc]b-|[)\]}]|n't|'(?:s|re|ve|ll|d|m)")
_JOINS_LEFT_IN_GENERAL = re.compile(rf"[.,;:!?%{FULL_STOPS}{COMMAS}]+|''?|[)\]}}]")
_JOINS_RIGHT = re.compile(r"``?|-l[rsc]b-|[(\[{¿¡]")
_BEFORE_AMOUNT = re.compile(rf"[a-z]{{0,3}}\$|[{''.join(CURRENCY_SIGNS)}#]")


def detokenise(tokens: Sequence[str], config: TextConfig) -> str:
    """Join tokens into text. It never takes more bytes than the tokens joined by spaces."""
    if not config.language.has_spaces:
        return _join_unspaced(tokens, config)
    text: list[str] = []
    previous = ""
    joins_left = _JOINS_LEFT_IN_GENERAL if config.has_general_tokens else _JOINS_LEFT
    for token in tokens:
        lowered = token.lower()
        if token.isalpha() and (not previous or previous.isalpha()):  # most tokens, so no pattern
            text.append(f" {token}" if previous else token)
            previous = lowered
            continue
        if lowered == "." and previous.endswith("."):
            continue  # an abbreviation's full stop also ends the sentence
        if previous and not (joins_left.fullmatch(lowered) or _joins_right(previous, lowered)):
            text.append(" ")
        text.append(_SPELLINGS.get(lowered) or _unescape(token))
        previous = lowered
    return "".join(text)


def _joins_right(left: str, right: str) -> bool:
    return bool(
        _JOINS_RIGHT.fullmatch(left)
        or (_BEFORE_AMOUNT.fullmatch(left) and right.lstrip(".")[:1].isdigit())
        or (left.endswith("$") and right.startswith("#"))
    )


def _unescape(token: str) -> str:
    """Undo the spellings that only the released Gigaword data has."""
    return token.replace("\\/", "/").replace("\\*", "*").replace("&amp;", "&").replace("\xa0", " ")


def _join_unspaced(tokens: Sequence[str], config: TextConfig) -> str:
    """Join the tokens of a language without spaces. Only two Latin words keep one between them."""
    if config.has_general_tokens:
        return "".join(tokens).replace(SPACE_TOKEN, " ")
    if config.unit == "characters":
        return "".join(tokens)
    text: list[str] = []
    for token in tokens:
        meeting = text[-1][-1:] + token[:1] if text else ""
        text.append(f" {token}" if meeting.isascii() and meeting.isalnum() else token)
    return "".join(text)
