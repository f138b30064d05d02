"""Whether a headline says a thing twice: the second error of section 5.3."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.stemming import stem
from nhg_core.text.language import Language

FUNCTION_WORDS = frozenset(
    {"a", "an", "and", "as", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
)

_CORE = re.compile(r"[^\W\d_](?:.*[^\W_])?")
_NOT_WORDS = frozenset({"'s", "-lrb-", "-rrb-", "<unk>"})
_THREE_MARKS = re.compile(r"([^\w.])\1\1")
_HAN_PAIR = re.compile(r"(?=([\u3400-\u9fff]{2}))")


def repeats_word(text: str, language: Language) -> bool:
    return count_repeats(text.lower().split(), language) > 0


def count_repeats(tokens: list[str], language: Language) -> int:
    """Content words that an earlier one has said in any form, and other tokens twice in a row.

    Single Chinese characters recur in good headlines, so there pairs of characters count.
    """
    if not language.has_spaces:
        pairs = _HAN_PAIR.findall(text := "".join(tokens))
        return len(pairs) - len(set(pairs)) + len(_THREE_MARKS.findall(text))
    words = content_words(tokens)
    doubled = sum(left == right and not _content(left) for left, right in pairwise(tokens))
    return len(words) - len(set(words)) + doubled


def content_words(tokens: list[str]) -> list[str]:
    """The stems of the tokens that are not function words, numbers or punctuation."""
    return list(filter(None, map(_content, tokens)))


@lru_cache(maxsize=2**16)
def _content(token: str) -> str:
    token = token.lower()
    core = None if token in _NOT_WORDS else _CORE.search(token.removesuffix("'s"))
    if core is None or core[0] in FUNCTION_WORDS:
        return ""
    return stem(core[0]) if core[0].isascii() else core[0]


# MERGED reports/repeat_share:
# How often a system says the same word twice, which ROUGE hardly charges for.


def repeat_share(headlines: Sequence[str], protocol: str) -> float:
    """The percentage of headlines that repeat a content word."""
    language = PROTOCOLS[protocol].language
    return 100 * fmean(repeats_word(line, language) for line in headlines)
