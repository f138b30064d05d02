"""The case and accents of each word of an English headline."""

import re

from nhg_core.text.printing.evidence import CasingStatistics
from nhg_core.text.printing.words import GRAMMAR, NAMES, RANKS, SMALL, is_common, key_of

_BEFORE_MONTH = re.compile(r"in|by|until|till|since|from|for|of|early|late|mid|last|next|\d\d?")
_BEFORE_PRONOUN = re.compile(r"(?:let|tell|give|help|join|save|show|teach|make|leave)s?|of")
_NEW_SENTENCE = re.compile(r"""[?!]["'”’]? """)
_OPENING_QUOTE = re.compile(r"""(?:^| )["'“‘]$""")
_LOWER_INITIALS = frozenset({"a.m", "p.m", "e.g", "i.e"})


def sentence_case(words: list[str], gaps: list[str], article: CasingStatistics) -> list[str]:
    """Gap i is the text before word i."""
    keys = [*map(key_of, words), ""]  # the last stands beyond both ends
    phrases = _phrases(keys, article)
    own = _own_spellings(words, keys, article)
    spelt = []
    for at, word in enumerate(words):
        before, key, after = keys[at - 1], keys[at], keys[at + 1]
        spelling = (
            phrases.get(at)
            or article.in_phrase(before, key, after)
            or _ambiguous(before, key, after, article)
            or article.alone(key)
            or _listed(key)
            or own[at]
            or article.as_opener(key)
            or (key.upper() if key in article.acronyms and not is_common(key) else key)
        )
        spelling = _with_accents(spelling, word, article)
        opens = at == 0 or _NEW_SENTENCE.fullmatch(gaps[at])
        spelt.append(_capitalised(spelling) if opens else spelling)
    for at in reversed(range(len(words) - 1)):
        precedes_name = gaps[at + 1] == " " and spelt[at + 1].istitle()
        if precedes_name and keys[at] in RANKS and (keys[at + 1],) not in NAMES:
            spelt[at] = _capitalised(spelt[at])
    return spelt


def title_case(words: list[str], gaps: list[str]) -> list[str]:
    """From words in sentence case."""
    titled = []
    for at, word in enumerate(words):
        gap = gaps[at]
        is_edge = at == len(words) - 1 or ":" in gap or _OPENING_QUOTE.search(gap)
        is_particle = word in ("al", "el") and gaps[at + 1] == "-"
        is_inner = gap in ("'", "’", ".")  # "Ha'aretz", "example.com"
        stays = is_particle or is_inner or "." in word or (word in SMALL and not is_edge)
        titled.append(word if stays else _capitalised(word))
    return titled


def _capitalised(word: str) -> str:
    return word[0].title() + word[1:] if word.islower() else word


def _phrases(keys: list[str], article: CasingStatistics) -> dict[int, str]:
    """The spelling at each position that a name of several words covers."""
    spellings: dict[int, str] = {}
    for at in range(len(keys) - 2):
        three = keys[at : at + 3]
        name = NAMES.get(tuple(three)) or NAMES.get(tuple(three[:2]))
        if not name and three[1] in ("of", "for"):
            name = article.linked(three)
        spellings.update(enumerate(name or (), at))
    return spellings


def _listed(key: str) -> str | None:
    if "." in key:
        return key if key in _LOWER_INITIALS else key.upper()
    if name := NAMES.get((key,)):
        return name[0]
    name = NAMES.get((key.removesuffix("s"),))
    return f"{name[0]}s" if name and len(key) > 2 else None


def _ambiguous(before: str, key: str, after: str, article: CasingStatistics) -> str | None:
    if key in ("may", "march"):
        if _BEFORE_MONTH.fullmatch(before) or after.isdigit():
            return key.title() if key == "may" or article.alone(key) != key else key
        return key if key == "march" else None
    if key == "us" and article.mentions_united_states:
        return "us" if article.alone(key) == "us" and _BEFORE_PRONOUN.fullmatch(before) else "US"
    return None


def _own_spellings(
    words: list[str], keys: list[str], article: CasingStatistics
) -> list[str | None]:
    """The headline's capitals, where neither its style nor copying explains them."""
    ordinary = [
        word
        for word, key in zip(words[1:], keys[1:], strict=False)
        if len(key) > 3 and key.isalpha() and key not in SMALL
    ]
    is_shouted = "".join(words).isupper()
    is_titled = bool(ordinary) and not any(map(str.islower, ordinary))
    return [
        None
        if is_shouted
        or word.islower()
        or (word.isupper() and key in article and not article.is_cased)
        or (
            word.istitle()
            and (is_titled or key in GRAMMAR or (key in article and article.is_cased))
        )
        else word
        for word, key in zip(words, keys, strict=False)
    ]


def _with_accents(spelling: str, word: str, article: CasingStatistics) -> str:
    """The case of `spelling`, with the accents of the article or else of the headline."""
    if not word[0].isalnum():
        return word.lower()  # "'s", with the headline's own apostrophe
    if not spelling.isascii():
        return spelling
    letters = word if not word.isascii() else article.letters(key_of(word)) or word
    if letters.isascii():
        return spelling
    if spelling.islower():
        return letters.lower()
    return letters.upper() if spelling.isupper() else letters.capitalize()
