"""Whether a headline says a thing twice: the second error of section 5.3.

`count_repeats` is the one measure. The rest only sum it up for the search, a report or the gate.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import regex

from nhg_core.checks.content_words import content_stem
from nhg_core.text.language import ENGLISH, Language

_THREE_MARKS = regex.compile(r"([^\w.])\1\1")
_HAN_PAIR = re.compile(r"(?=([\u3400-\u9fff]{2}))")
# A letter of these scripts is only a sound, so it takes more of them to say something twice.
_SOUNDS = regex.compile(
    r"(?=((?:[\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]){12}))"
)


def count_repeats(tokens: Sequence[str], language: Language) -> int:
    """Count the content words that came before in any form, and other tokens twice in a row.

    Text without spaces is read by character. Single characters recur in good headlines, so there
    pairs of characters count, and so does a punctuation mark three times in a row.
    """
    if not language.has_spaces:
        pairs = character_pairs(text := "".join(tokens))
        if language.has_general_rules:
            pairs += _SOUNDS.findall(text)
        return len(pairs) - len(set(pairs)) + len(_THREE_MARKS.findall(text))
    keys = [repeat_key(last, token, language) for last, token in pairwise(["", *tokens])]
    said = list(filter(None, keys))
    doubled = sum(
        left == right and not content_stem(left, language) for left, right in pairwise(tokens)
    )
    return len(said) - len(set(said)) + doubled


def repeat_key(last: str, token: str, language: Language) -> str:
    """What a token says that may not be said again, or "". `last` is the token before it.

    Under the general rules a short word may be a content word, so it counts with its neighbour.
    """
    if stem := content_stem(token, language):
        return stem
    is_pair = language.has_general_rules and last[:1].isalpha() and token[:1].isalpha()
    if is_pair and not language.function_words.issuperset((last, token)):
        return f"{last} {token}"
    return ""


def doubled_names(article: str) -> frozenset[str]:
    """The words that an article writes twice in a row with a capital, in lower case."""
    words = article.split()
    return frozenset(
        left.lower()
        for left, right in pairwise(words)
        if left[0].isupper() and left.isalpha() and right.startswith(left)
        if not right[len(left) : len(left) + 1].isalpha()
    )


def content_words(tokens: Sequence[str], language: Language = ENGLISH) -> list[str]:
    """The stems of the tokens that are content words."""
    return [stem for token in tokens if (stem := content_stem(token, language))]


def character_pairs(text: str) -> list[str]:
    """Every two neighbouring Chinese characters, in order. The pairs overlap."""
    return _HAN_PAIR.findall(text)


def repeats_word(text: str, language: Language) -> bool:
    """Whether a line has any repeat."""
    return count_repeats(text.lower().split(), language) > 0


def repeat_share(headlines: Sequence[str], language: Language) -> float:
    """The percentage of headlines that have a repeat, which ROUGE hardly penalises."""
    return 100 * fmean(repeats_word(line, language) for line in headlines)


def repetition_rate(headlines: Sequence[str], language: Language) -> float:
    """The repeats in some headlines, as a fraction of their words (or else characters)."""
    lines = [line.lower().split() for line in headlines]
    length = sum(len(tokens if language.has_spaces else "".join(tokens)) for tokens in lines)
    return sum(count_repeats(tokens, language) for tokens in lines) / max(length, 1)
