"""The languages that NHG reads, and all that the rest of the code may ask about one."""

import re
from dataclasses import dataclass
from typing import Literal

from nhg_core.text.word_lists import HAN

_HAN = re.compile(f"[{HAN}]")
_LATIN_WORD = re.compile("[A-Za-z]+")


@dataclass(frozen=True)
class Language:
    """How a language is written, and which tools exist for it. Folders store only its code."""

    code: str  # ISO 639-1
    name: str
    has_spaces: bool  # between its words; without them, text is counted and compared by character
    has_case: bool  # so its headlines are true-cased, and a capital can mark a name
    has_english_rules: bool  # the word lists, the stemmer and the annotators apply to it
    protocol: str  # the ROUGE protocol that scores, rewards and gates its headlines
    sample: str  # a news sentence, on which a model is warmed up

    def __str__(self) -> str:
        return self.code

    @property
    def separator(self) -> str:
        """What stands between two tokens of printed text."""
        return " " if self.has_spaces else ""

    @property
    def length_unit(self) -> Literal["words", "characters"]:
        """What a headline's length is counted in."""
        return "words" if self.has_spaces else "characters"


ENGLISH = Language(
    "en",
    "English",
    has_spaces=True,
    has_case=True,
    has_english_rules=True,
    protocol="gigaword",
    sample="The council opened a new bridge over the river on Monday.",
)
CHINESE = Language(
    "zh",
    "Chinese",
    has_spaces=False,
    has_case=False,
    has_english_rules=False,
    protocol="lcsts",
    sample="市政府周一宣布，新的跨江大桥正式通车。",
)
LANGUAGES = {language.code: language for language in (ENGLISH, CHINESE)}


def get_language(code: object) -> Language:
    """The language that has this code. A `Language` is returned as it is."""
    if str(code) not in LANGUAGES:
        raise ValueError(f"should be {' or '.join(map(repr, LANGUAGES))}")
    return LANGUAGES[str(code)]


def detect_language(sample: str) -> Language:
    """Guess a text's language: Chinese if its characters outnumber Latin words, else English."""
    return CHINESE if len(_HAN.findall(sample)) > len(_LATIN_WORD.findall(sample)) else ENGLISH
