"""What is known of writing systems, whatever the language: marks, full stops and spaces."""

import unicodedata
from typing import Literal

import regex  # unlike `re`, it knows scripts, and counts a combining mark as part of a word

# Devanagari, Ethiopic, Arabic, Armenian, Burmese, Khmer, Tibetan, Mongolian, Syriac, Canadian
# syllabics, Ol Chiki and Meetei. Each ends a sentence wherever it stands.
FULL_STOPS = "।॥።፧۔؟։။។៕།༎᠃܁᙮᱾꯫"
COMMAS = "،؛፣፤፥፦՝၊"

# Letters of the scripts that put no space between words, as a character class of `regex`.
UNSPACED_LETTER = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
    r"&&[\p{L}\p{Nl}]]"
)
MARK = r"[\p{M}\uff9e\uff9f]"  # the two are the voicing marks of half-width katakana
# The smallest unit that is counted: a word, or else one letter with its marks.
UNIT = (
    rf"{UNSPACED_LETTER}{MARK}*+"
    rf"|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED_LETTER}]*+"
)
SPACE_TOKEN = "▁"  # stands for a space, where tokens are joined without any

_UNSPACED_LETTER = regex.compile(UNSPACED_LETTER, regex.V1)
_UNIT = regex.compile(UNIT, regex.V1)
_TOO_MANY_MARKS = regex.compile(rf"({MARK}{{30}}){MARK}++")


def normalize_unicode(text: str, form: Literal["NFC", "NFKC", "NFKD"] = "NFC") -> str:
    """Bring text into a Unicode normal form, in linear time.

    Sorting a run of marks is quadratic, so it is cut at 30, as in Unicode's stream-safe text.
    """
    if unicodedata.is_normalized(form, text):
        return text
    return unicodedata.normalize(form, _TOO_MANY_MARKS.sub(r"\1", text))


def units(text: str) -> list[str]:
    """The words and numbers of a text. A script without spaces gives its characters."""
    return _UNIT.findall(text)


def is_unspaced(text: str) -> bool:
    """Whether a text has more characters of scripts without spaces than it has other words."""
    if text.isascii() or not (characters := len(_UNSPACED_LETTER.findall(text))):
        return False
    return 2 * characters > sum(not unit.isdigit() for unit in units(text))
