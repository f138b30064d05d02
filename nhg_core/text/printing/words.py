"""What counts as a word, and what is known about words without an article."""

import re
from importlib.resources import files

from nhg_core.text.printing.accents import without_accents

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_LETTER = rf"[^\W_{HAN}]"
# Hyphens and apostrophes divide words, so each part of "anti-U.S." has its own case.
WORD = re.compile(
    rf"""(
        (?<![A-Za-z]['’]) [A-Za-z] (?>(?:\.[A-Za-z](?!{_LETTER}))+)     # U.S
      | (?<=[\w.])['’] (?i:s|t|re|ve|ll|d|m) (?!{_LETTER})              # 's
      | {_LETTER}++ (?>(?:[\u0300-\u036f]{_LETTER}*+|&{_LETTER}++)*)    # AT&T
    )""",
    re.VERBOSE,
)


def key_of(word: str) -> str:
    """The same for every spelling of a word."""
    return word.lower() if word.isascii() else without_accents(word).lower().replace("’", "'")


def _read_sections() -> dict[str, list[str]]:
    text = files(__package__).joinpath("words.txt").read_text(encoding="utf-8")
    sections = (section.partition("\n") for section in text.split("# ")[1:])
    return {title.partition(":")[0]: body.split() for title, _, body in sections}


_SECTIONS = _read_sections()
SMALL = frozenset(_SECTIONS["small"])
GRAMMAR = SMALL.union(_SECTIONS["grammar"])
RANKS = frozenset(_SECTIONS["ranks"])
_COMMON = GRAMMAR.union(RANKS, _SECTIONS["common"])
NAMES = {tuple(name.lower().split("_")): name.split("_") for name in _SECTIONS["names"]}


def is_common(key: str) -> bool:
    """Whether a word is a listed ordinary word, or its plural."""
    return key in _COMMON or (
        len(key) > 3
        and (key.removesuffix("s") in _COMMON or key[:-3] + "y" in _COMMON)
        and key.endswith("s")
    )
