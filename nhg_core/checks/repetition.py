"""Whether a headline says a thing twice: the second error of section 5.3.

`count_repeats` is the one measure. The rest only sum it up for the search, a report or the gate.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from nhg_core.checks.content_words import content_stem
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.language import Language

_THREE_MARKS = re.compile(r"([^\w.])\1\1")
_HAN_PAIR = re.compile(r"(?=([\u3400-\u9fff]{2}))")


def count_repeats(tokens: Sequence[str], language: Language) -> int:
    """Count the content words that came before in any form, and other tokens twice in a row.

    Text without spaces is read by character. Single characters recur in good headlines, so there
    pairs of characters count, and so does a punctuation mark three times in a row.
    """
    if not language.has_spaces:
        pairs = character_pairs(text := "".join(tokens))
        return len(pairs) - len(set(pairs)) + len(_THREE_MARKS.findall(text))
    stems = content_words(tokens)
    doubled = sum(left == right and not content_stem(left) for left, right in pairwise(tokens))
    return len(stems) - len(set(stems)) + doubled


def content_words(tokens: Sequence[str]) -> list[str]:
    """The stems of the tokens that are content words."""
    return list(filter(None, map(content_stem, tokens)))


def character_pairs(text: str) -> list[str]:
    """Every two neighbouring Chinese characters, in order. The pairs overlap."""
    return _HAN_PAIR.findall(text)


def repeats_word(text: str, language: Language) -> bool:
    """Whether a line has any repeat."""
    return count_repeats(text.lower().split(), language) > 0


def repeat_share(headlines: Sequence[str], protocol: str) -> float:
    """The percentage of headlines that have a repeat, which ROUGE hardly penalises."""
    language = PROTOCOLS[protocol].language
    return 100 * fmean(repeats_word(line, language) for line in headlines)


def repetition_rate(headlines: Sequence[str], language: Language) -> float:
    """The repeats in some headlines, as a fraction of their words (or else characters)."""
    lines = [line.lower().split() for line in headlines]
    length = sum(len(tokens if language.has_spaces else "".join(tokens)) for tokens in lines)
    return sum(count_repeats(tokens, language) for tokens in lines) / max(length, 1)
