"""Whether a full stop belongs to the word before it. The tokeniser and the splitter both ask."""

import regex

from nhg_core.text.language import Language
from nhg_core.text.word_lists import (
    MORE_ABBREVIATIONS_BEFORE_NUMBER,
    MORE_ENGLISH_ABBREVIATIONS,
    OTHER_LANGUAGES_ABBREVIATIONS,
    is_abbreviation,
)

_CONSONANT = "[bcdfghjklmnpqrstvwxzбвгджзклмнпрстфхцчшщ]"
_ENGLISH_WITHOUT_VOWEL = regex.compile(rf"[B-DF-HJ-NP-TV-XZ]{_CONSONANT}{{1,3}}")  # Rs, Smt
_WITHOUT_VOWEL = regex.compile(rf"(?i:{_CONSONANT}){_CONSONANT}{{1,3}}")  # Nr, bzw, млн
# One letter, or short pieces joined by full stops: "г", "z.B", "ዓ.ም". A Korean letter is a word.
_INITIALS = regex.compile(
    r"[\p{L}--[\p{Hangul}\p{Han}\p{Devanagari}]]"
    r"|(?>(?:(?:\p{L}\p{M}*+){1,2}\.)+)(?:\p{L}\p{M}*+|(?:\p{Devanagari}\p{M}*+){2})",
    regex.V1,
)
_ORDINAL = regex.compile(r"\d{1,3}|[IVX]{1,5}|\d\d?\.\d\d?")
_BEFORE_LAST_PIECE = regex.compile(r"(?s).*(?:[-–−/]|(?<!\d)['’])")
# Elsewhere, capitals make an acronym. These are Spanish, French and Vietnamese.
_IN_CAPITALS = frozenset({"EE", "UU", "MM", "BS", "GS", "PGS", "ThS", "TP", "TS", "TX"})
_UNITS = frozenset({"km", "kg", "cm", "mm", "ml", "mg", "км", "кг", "мм"})


def keeps_full_stop(word: str, language: Language, before_number: bool = False) -> bool:
    """Whether `word` is an abbreviation, an initial or an ordinal, by version 2 of the rules."""
    if not language.has_general_rules:
        return (
            is_abbreviation(word, before_number)
            or word in MORE_ENGLISH_ABBREVIATIONS
            or (before_number and word in MORE_ABBREVIATIONS_BEFORE_NUMBER)
            or _ENGLISH_WITHOUT_VOWEL.fullmatch(word) is not None
        )
    if start := _BEFORE_LAST_PIECE.match(word):
        word = word[start.end() :]
    if word in _UNITS:
        return False
    return bool(
        (word.lower() in OTHER_LANGUAGES_ABBREVIATIONS and not word.isupper())
        or word.rpartition(".")[2] in _IN_CAPITALS
        or (before_number and word.lower() in ("art", "fig", "no", "vol"))
        or _INITIALS.fullmatch(word)
        or _WITHOUT_VOWEL.fullmatch(word)
        or (language.has_dotted_ordinals and _ORDINAL.fullmatch(word))
    )
