"""From text to a model's tokens, in two steps.

`tokenise` gives the tokens as written, with their case and digits. `normalise` turns those, one for
one, into the tokens that a model reads.
"""

import logging
import re
from functools import cache
from typing import Any

import regex

from nhg_core.errors import InputError
from nhg_core.text.config import TextConfig
from nhg_core.text.general_tokens import character_tokens, word_tokens
from nhg_core.text.scripts import normalize_unicode
from nhg_core.text.treebank import treebank_tokens

UNK = "<unk>"

_TOKEN = re.compile(r"[^ \t\n\r\f\v]+")
_UNK_SPELLING = re.compile(r"(?<![^ ])UNK(?![^ ])")
_LONGEST_RUN = 500  # Chinese characters without a mark; jieba takes quadratic time on one
_HAN_RUN = re.compile(f"[\u4e00-\u9fff]{{1,{_LONGEST_RUN}}}")
_MASK = bytes.maketrans(b"0123456789", b"#" * 10)  # several times faster than on `str`
# Control codes other than white space, soft hyphens, zero-width and direction marks, and the
# halves of surrogate pairs, which JSON can spell and UTF-8 cannot.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufe0f\ufeff]"
)
# A joiner is part of the spelling in Persian and the Indic scripts, and means nothing elsewhere.
_INVISIBLE_BUT_JOINERS = regex.compile(
    r"(?![\u200c\u200d](?<=[\u0600-\u0dff].)(?:(?=[\u0600-\u0dff])|(?<=\p{M}\u200d)))"
    + _INVISIBLE.pattern
)
_LONGEST_MEAN_WORD = 4  # characters; segmented Chinese averages under two
_CHARACTER = re.compile(rf"{UNK}|\S")


def tokenise(text: str, config: TextConfig) -> str:
    """The tokens of raw text, joined by single spaces."""
    language = config.language
    if not text.isprintable():
        keeps_joiners = config.version > 1 and language.has_spaces
        text = (_INVISIBLE_BUT_JOINERS if keeps_joiners else _INVISIBLE).sub("", text)
    if config.has_general_tokens:
        text = normalize_unicode(text)
        return word_tokens(text, language) if language.has_spaces else character_tokens(text)
    if language.has_spaces:
        return treebank_tokens(text, config.version)
    return _split_characters(text) if config.unit == "characters" else segment_chinese(text)


def tokenise_headline(text: str, config: TextConfig) -> str:
    """Tokenise a headline. It is no sentence, so one that ends in "U.S." gains no full stop."""
    tokens = tokenise(text, config)
    return tokens[:-2] if tokens.endswith(". .") and config.language.has_spaces else tokens


def tokenise_benchmark(line: str, config: TextConfig) -> str:
    """Keep the tokens of an already preprocessed line. Text without spaces may need splitting."""
    tokens = split_tokens(line)
    if config.language.has_spaces:
        return " ".join(tokens)
    if config.has_general_tokens:
        is_split = all(" " not in character_tokens(token) for token in tokens)
        return " ".join(tokens) if is_split else tokenise(line, config)
    is_segmented = len(tokens) > 1 and sum(map(len, tokens)) <= _LONGEST_MEAN_WORD * len(tokens)
    return " ".join(tokens) if config.unit == "words" and is_segmented else tokenise(line, config)


def split_tokens(text: str) -> list[str]:
    """Split on ASCII white space only: a treebank fraction holds a no-break space."""
    return _TOKEN.findall(text)


def normalise(written: str, config: TextConfig) -> str:
    """Unify the two spellings of the unknown word, then lower the case and mask digits."""
    text = _UNK_SPELLING.sub(UNK, written) if "UNK" in written else written
    if config.lowercase:
        text = config.language.lower(text) if config.has_general_tokens else text.lower()
    if not config.mask_digits:
        return text
    return text.encode("utf-8", "surrogatepass").translate(_MASK).decode("utf-8", "surrogatepass")


def _split_characters(text: str) -> str:
    """Split text into characters, Latin letters and digits too, as the paper does for LCSTS."""
    return " ".join(_CHARACTER.findall(text))


def segment_chinese(text: str) -> str:
    """Split Chinese into words, by jieba."""
    text = _HAN_RUN.sub(lambda run: run[0] + " " * (len(run[0]) == _LONGEST_RUN), text)
    pieces = (" ".join(_segmenter().cut(piece)) for piece in text.split(UNK))
    return " ".join(f" {UNK} ".join(pieces).split())


@cache
def _segmenter() -> Any:
    try:
        import jieba
    except ImportError:
        raise InputError(
            "splitting Chinese into words needs jieba: install NHG's extra `chinese`, "
            "or split into characters"
        ) from None
    jieba.setLogLevel(logging.WARNING)
    return jieba.Tokenizer()
