"""The languages that NHG reads, and all that the rest of the code may ask about one."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from nhg_core.text.word_lists import DANGLING_WORDS_BY_LANGUAGE, FUNCTION_WORDS_BY_LANGUAGE

# By their codes in ISO 15924.
_CHINESE_SCRIPTS = ("Hans", "Hant")
_UNSPACED_SCRIPTS = ("Jpan", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")
_CASED_SCRIPTS = ("Latn", "Cyrl", "Grek", "Armn")

_WITH_DOTTED_ORDINALS = (
    "bs", "cs", "da", "de", "et", "eu", "fi", "fo", "gsw", "hr", "hu", "is", "lb", "lv", "nb", "nn",
    "no", "pl", "sk", "sl", "sr", "tr",
)  # fmt: skip
_WITH_DOTLESS_I = ("az", "crh", "tr")
_WITHOUT_FULL_STOP = ("lo", "th")
_PRIVATE_OR_NO_LANGUAGE = re.compile("q[a-t][a-z]|zxx")


@dataclass(frozen=True)
class Language:
    """How a language is written, and which tools exist for it. Folders store only its code."""

    code: str  # ISO 639, in two letters where it has such a code
    has_spaces: bool = True  # without them, text is counted and compared by character
    has_case: bool = True  # so its headlines are true-cased
    has_english_rules: bool = False  # the Treebank, the word lists, the stemmer and the annotators
    has_chinese_rules: bool = False  # LCSTS's characters, jieba and the Chinese word lists
    has_dotted_ordinals: bool = False  # "am 3. Mai"
    has_dotless_i: bool = False  # I is the capital of ı, and İ that of i
    has_full_stop: bool = True  # without one, a space may end a sentence
    protocol: str = "unicode"  # the ROUGE protocol that scores, rewards and gates its headlines
    # A news sentence, on which a model is warmed up.
    sample: str = "The council opened a new bridge over the river on Monday."

    def __hash__(self) -> int:
        return hash(self.code)  # search looks up each word by its language, so this must be quick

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

    @property
    def has_general_rules(self) -> bool:
        """Whether it is read by rules that suit any language, for want of its own."""
        return not (self.has_english_rules or self.has_chinese_rules)

    @property
    def tokens_per_word(self) -> int:
        """How many tokens `max_words` allows for each word. A Thai token is only a letter."""
        return 3 if self.has_general_rules and not self.has_spaces else 1

    @property
    def function_words(self) -> frozenset[str]:
        """Its commonest function words, for the general rules. Most languages have no list."""
        return FUNCTION_WORDS_BY_LANGUAGE.get(self.code, frozenset())

    @property
    def dangling_words(self) -> frozenset[str]:
        """The words on which none of its headlines ends."""
        return DANGLING_WORDS_BY_LANGUAGE.get(self.code, frozenset())

    def lower(self, text: str) -> str:
        """Put text in lower case, letter for letter. `str.lower` makes two characters of İ."""
        return (text.replace("I", "ı") if self.has_dotless_i else text).replace("İ", "i").lower()

    def capitalise(self, word: str) -> str:
        """Give a word in lower case its capital."""
        first = word[:1].replace("i", "İ") if self.has_dotless_i else word[:1]
        return first.title() + word[1:]


ENGLISH = Language("en", has_english_rules=True, protocol="gigaword")
CHINESE = Language(
    "zh",
    has_spaces=False,
    has_case=False,
    has_chinese_rules=True,
    protocol="lcsts",
    sample="市政府周一宣布，新的跨江大桥正式通车。",
)
UNDETERMINED = Language("und")
_BUILT_IN = {language.code: language for language in (ENGLISH, CHINESE, UNDETERMINED)}


def get_language(code: object) -> Language:
    """The language of an ISO 639 code, such as `de`, `DE`, `deu` or `de-CH`.

    A `Language` is returned as it is.
    """
    if isinstance(code, Language):
        return code
    tag = "no" if code is False else str(code)  # YAML reads Norwegian's code as false
    if language := _look_up(re.split("[-_]", tag.strip().lower())[0]):
        return language
    raise ValueError("should be an ISO 639 language code, such as en, de or zh")


@lru_cache(maxsize=256)
def _look_up(code: str) -> Language | None:
    if code in _BUILT_IN:
        return _BUILT_IN[code]
    import langcodes

    is_code = re.fullmatch("[a-z]{2,3}", code) and not _PRIVATE_OR_NO_LANGUAGE.fullmatch(code)
    if not (is_code and langcodes.tag_is_valid(code)):
        return None
    tag = langcodes.Language.get(code).prefer_macrolanguage()
    code, script = str(tag.language), tag.maximize().script
    if script in _CHINESE_SCRIPTS:
        return CHINESE
    return _BUILT_IN.get(code) or Language(
        code,
        has_spaces=script not in _UNSPACED_SCRIPTS,
        has_case=script in _CASED_SCRIPTS,
        has_dotted_ordinals=code in _WITH_DOTTED_ORDINALS,
        has_dotless_i=code in _WITH_DOTLESS_I,
        has_full_stop=code not in _WITHOUT_FULL_STOP,
    )
