"""A dictionary of ordinary English words, by which a name is told from them without its capital."""

import gzip
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from nhg_core.text.word_lists import (
    JOB_TITLES,
    LEADING_ABBREVIATIONS,
    PROPER_NAMES,
    STOP_WORDS,
    WORD,
    is_abbreviation,
    is_common,
    key_of,
)

# Short forms and newer words of the news, and what stands before "'t". The dictionary lacks them.
_NEWS_WORDS = """admin app apps bln bn crore cyber cyberattack dlr dlrs exec execs govt km kph lakh
lockdown mln mph nd ok oks pct prez pushback rd reelection st th veep vid
ain aren couldn didn doesn hadn hasn isn shouldn wasn weren wouldn""".split()  # noqa: SIM905
_CHARACTERS_JUDGED = 1_000
_SENTENCE_END = re.compile(r"""[.!?]["'”’]?\s|\n""")


@cache
def _entries() -> frozenset[str]:
    packed = (files(__package__) / "scowl" / "words.txt.gz").read_bytes()
    return frozenset([*gzip.decompress(packed).decode().split(), *_NEWS_WORDS])


@cache
def _sorted_entries() -> list[str]:
    return sorted(_entries())


def is_ordinary(key: str) -> bool:
    """Whether a word is in the dictionary in lower case, and is no listed place or people."""
    return is_common(key) or (key in _entries() and (key,) not in PROPER_NAMES)


def is_also_a_name(key: str) -> bool:
    """Whether an ordinary word is a name too, as "bush" and "sharp" are."""
    return key.title() in _entries() and not is_common(key)


def is_verb_or_adjective(key: str) -> bool:
    """Whether an ordinary word has a form in -ing or -ly, as few names of things have."""
    roots = {key, *(key.removesuffix(ending) for ending in ("s", "es", "ed", "ing", "ly"))}
    roots |= {root.removesuffix("e") for root in roots} | {root + root[-1:] for root in roots}
    roots |= {f"{root[:-1]}y" for root in roots if root.endswith("i")}
    return any(root + ending in _entries() for root in roots for ending in ("ing", "ly"))


def begins_ordinary_word(letters: str) -> bool:
    """Whether some word of the dictionary begins with these lower-case letters."""
    return begins_one_of(_sorted_entries(), letters)


def begins_one_of(words: Sequence[str], letters: str) -> bool:
    """Whether one of some sorted words begins with these letters."""
    index = bisect_left(words, letters)
    return index < len(words) and words[index].startswith(letters)


def without_shouting(text: str) -> str:
    """Put English that is all in capitals into sentence case. Unknown words are taken for names."""
    start = text[:_CHARACTERS_JUDGED]
    # "McKAY" and "1990s" may stand among capitals.
    if sum(map(str.islower, start)) >= sum(map(str.isupper, start)) / 20:
        return text
    parts = WORD.split(text)
    keys = [*map(key_of, parts[1::2]), ""]
    for index, word in enumerate(parts[1::2]):
        gap, before = parts[2 * index], parts[2 * index - 1] if index else ""
        opens = not before or (_SENTENCE_END.search(gap) and not is_abbreviation(before.lower()))
        spelling = _usual_spelling(word, keys[index - 1], keys[index], keys[index + 1])
        parts[2 * index + 1] = spelling[0].upper() + spelling[1:] if opens else spelling
    return "".join(parts)


def _usual_spelling(word: str, before: str, key: str, after: str) -> str:
    if name := PROPER_NAMES.get((key, after)):
        return name[0]
    if name := PROPER_NAMES.get((before, key)) or PROPER_NAMES.get((key,)):
        return name[-1]
    is_country = key == "us" and before in ("", "the", "a", "in", "and")
    if is_country or "." in word or "&" in word or any(map(str.isdigit, word)):
        return word
    if key in STOP_WORDS or not word[0].isalpha():
        return word.lower()
    if not is_ordinary(key):
        return word.capitalize() if re.search("[aeiouy]", key) else word
    is_beside_name = before in JOB_TITLES or before in LEADING_ABBREVIATIONS
    is_beside_name |= any(
        other.isalpha()
        and other not in STOP_WORDS
        and (not is_ordinary(other) or is_also_a_name(other))
        for other in (before, after)
    )
    is_name = key in LEADING_ABBREVIATIONS or (is_also_a_name(key) and is_beside_name)
    return word.capitalize() if is_name else word.lower()
