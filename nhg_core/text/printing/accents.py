"""Latin letters without their accents, so that "Lodz" and "Łódź" compare equal."""

import re
import unicodedata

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
