"""What counts as a word, and what is known about words without an article."""

import re
import unicodedata
from importlib.resources import files

# MERGED text/printing/accents:
# Latin letters without their accents, so that "Lodz" and "Łódź" compare equal.

# These letters have no decomposition in Unicode.
_PLAIN = str.maketrans(
    dict(zip("łŁøØđĐðÐħĦŧŦıəƏŋŊ", "lLoOdDdDhHtTieEnN", strict=True))
    | {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
)
_LATIN = re.compile(
    "[À-ÖØ-öø-\u024f\u0259\u1e00-\u1eff\ufb00-\ufb06][\u0300-\u036f]*|[A-Za-z][\u0300-\u036f]+"
)


def without_accents(text: str) -> str:
    """Case is kept. So are digits, punctuation and other scripts."""
    return text if text.isascii() else _LATIN.sub(_plain, text)


def _plain(letter: re.Match[str]) -> str:
    parts = unicodedata.normalize("NFKD", letter[0]).translate(_PLAIN)
    return "".join(filter(str.isalpha, parts))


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


# MERGED text/abbreviations:
# Words whose full stop belongs to them. The tokeniser and the sentence splitter must agree.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These stand before a name or an example, so a sentence hardly ever ends with one.
LEADING = _words(
    """adm amb asst atty brig capt cmdr col cpl det dr drs e.g fr gen gens gov govs hon i.e insp
    lieut lt maj messrs mlle mme mr mrs ms msgr mt pfc pres prof pvt rep reps ret rev rt sen sens
    sgt spc supt v vs wm"""
)
_OTHER = _words(
    """approx assn ave bhd blvd bros cf cie co corp cos dept esq etc ft govt inc intl jr kft ltd
    mfg ph.d pte pty rd sr st ste univ
    jan feb apr jun jul aug sep sept oct nov dec tue tues thu thur thurs fri
    ariz calif colo conn fla ga kan kans ky md mich minn mont neb nev okla tenn va vt wis wisc wyo
    w.va ont"""
)
# Ordinary words, unless they have a capital: "He fell ill." against "Peoria, Ill."
_CAPITALISED = _words("Ala Ark Del Ill Ind La Mar Mass Miss Mo Ore Pa Tex Wash")
_BEFORE_NUMBER = _words("art fig no nos op pp vol")
_INITIALS = re.compile(r"(?:[A-Za-zÀ-ÿ]\.)*[A-Za-zÀ-ÿ]")


def is_abbreviation(word: str, before_number: bool = False) -> bool:
    """Whether a full stop after `word` is part of it. In `anti-U.S` the last piece decides."""
    word = word.rpartition("-")[2]
    lowered = word.lower()
    return (
        lowered in LEADING
        or lowered in _OTHER
        or word in _CAPITALISED
        or (before_number and lowered in _BEFORE_NUMBER)
        or _INITIALS.fullmatch(word) is not None
    )
