"""Guessing the language of some texts. Each text has one vote, and doubt counts for English.

Plain English and the scripts without spaces are told at a glance. Only other text loads py3langid.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import regex

from nhg_core.text.language import ENGLISH, UNDETERMINED, Language, get_language
from nhg_core.text.scripts import is_unspaced, normalize_unicode, units

_CHARACTERS_READ, _CHARACTERS_SEARCHED = 500, 200_000  # a picture may be inlined above the text
_MARKUP = regex.compile(
    r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[a-z/!][^<>]*+>|https?://[!-;=?-~]++"
    r"|\[/?[a-z_]++(?: [a-z_]++=[^][]*+)?\]"  # WordPress's shortcodes
)
_NO_PROSE = regex.compile(r"<[^<>]*+>?|&#?\w++;|https?://\S++|-[LlRr][RrSsCc][Bb]-|\bUNK\b|[\d#]++")
_UNSPACED_SCRIPTS = {
    code: regex.compile(rf"[{letters}]")
    for code, letters in {
        "zh": r"\p{Han}",
        "ja": r"\p{Hiragana}\p{Katakana}",
        "th": r"\p{Thai}",
        "lo": r"\p{Lao}",
        "km": r"\p{Khmer}",
        "my": r"\p{Myanmar}",
        "bo": r"\p{Tibetan}",
    }.items()
}
_KANA_WEIGHT = 6  # Japanese news can have several Chinese characters to each kana
_LATIN = regex.compile(r"\p{Latin}")
# Common in English, and rare in any other language.
_ENGLISH_WORDS = frozenset(
    {"the", "and", "with", "from", "that", "said", "says", "has", "have", "after", "its", "would"}
)
_LEAST_ENGLISH_SHARE = 0.06
# By the number of words. It is that of the likeliest two, since close relatives share theirs.
_LEAST_PROBABILITY = {3: 0.95, 4: 0.7}
_NEAR_TIE = 1 / 3  # of the winner's votes
# News is hardly written in these, and names or filler text pass for them.
_UNLIKELY = ("an", "eo", "la", "vo", "wa")


def detect_language(texts: Iterable[str]) -> Language:
    """The language that most of the texts are in. Where they tell too little, it is English."""
    votes, doubtful = _votes(texts)
    winner = max(votes, key=lambda language: (votes[language], language.code))
    others = votes.total() - votes[ENGLISH]
    return ENGLISH if votes[ENGLISH] >= votes[winner] or others <= doubtful else winner


def could_be(language: Language, texts: Iterable[str]) -> bool:
    """Whether the texts may be in this language: it wins their vote, or comes near."""
    votes, doubtful = _votes(texts)
    if votes.total() <= doubtful:
        return language.has_case  # only the Latin alphabet leaves such doubt
    return votes[language] >= _NEAR_TIE * max(votes.values())


def opening_prose(text: str) -> str:
    """As much of a text's start as tells its language, without markup or addresses."""
    prose = _MARKUP.sub("", text[:_CHARACTERS_SEARCHED])
    return " ".join(prose.split(maxsplit=_CHARACTERS_READ))[:_CHARACTERS_READ]


def _votes(texts: Iterable[str]) -> tuple[Counter[Language], int]:
    """Each language's votes, and the number of texts that are in doubt."""
    starts = (normalize_unicode(_NO_PROSE.sub(" ", opening_prose(text))) for text in texts)
    samples = [(start, words) for start in starts if (words := units(start))]
    votes = Counter[Language]()
    unspaced = [start for start, _ in samples if is_unspaced(start)]
    if unspaced:  # judged together, as a Japanese headline may have no kana
        votes[_by_script("".join(unspaced))] = len(unspaced)
    spaced = [(start, words) for start, words in samples if not is_unspaced(start)]
    rest = [(start, words) for start, words in spaced if not _is_plain_english(words)]
    votes[ENGLISH] = len(spaced) - len(rest)
    if len(rest) > _NEAR_TIE * max(votes.values()):  # or else they could change nothing
        votes.update(filter(None, (_guess(start, words) for start, words in rest)))
    return votes, len(samples) - votes.total()


def _by_script(text: str) -> Language:
    counts = {code: len(letter.findall(text)) for code, letter in _UNSPACED_SCRIPTS.items()}
    counts["ja"] *= _KANA_WEIGHT
    return get_language(max(counts, key=counts.__getitem__))


def _is_plain_english(words: list[str]) -> bool:
    count = sum(word.lower() in _ENGLISH_WORDS for word in words)
    return count >= _LEAST_ENGLISH_SHARE * len(words) and 2 * _latin_words(words) > len(words)


def _latin_words(words: list[str]) -> int:
    return sum(word.isascii() or _LATIN.match(word) is not None for word in words)


def _guess(text: str, words: list[str]) -> Language | None:
    """The library's guess at one text, or None if it is in doubt."""
    if 2 * _latin_words(words) < len(words):
        [(code, _), *_] = _identifier().rank(" ".join(w for w in words if not _LATIN.match(w)))
        return UNDETERMINED if code == ENGLISH.code else get_language(code)
    if (count := len(set(words))) < min(_LEAST_PROBABILITY):
        return None
    least = _LEAST_PROBABILITY[min(count, max(_LEAST_PROBABILITY))]
    (code, first), (other, second), *_ = _identifier().rank(text)
    if first + second < least or (other == ENGLISH.code and second > first / 10):
        return None
    # Names come from anywhere, so the words in lower case must not speak against the guess.
    if (lower := [word for word in words if word.islower()]) and len(lower) < len(words):
        [(by_lower, _), *_] = _identifier().rank(" ".join(lower))
        if by_lower == ENGLISH.code != code:
            return None
    return get_language(code)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Its codes of three letters are mostly dialects, which would split their language's votes.
    codes = {code for code in identifier.nb_classes if len(code) == 2} - {*_UNLIKELY}
    identifier.set_languages(sorted(codes))
    return identifier
