"""The categories of section 5.1.1, which describe an article and its reference, not a system."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nhg_core.checks.content_words import ContentWords
from nhg_core.checks.numbers import NumberMatcher
from nhg_core.text.word_lists import HAN

# The least share of a reference's content that the article holds, if it is more than a weak clue.
# A character recurs by chance more often than a word does.
_CLUE = {"words": 0.5, "characters": 0.65}
_ENGLISH_QUOTATION = re.compile(
    r"""(?:``|["“]|(?<!\S)[`‘']\s)\s*\w\S{0,99}+\s++\w.{0,300}(?:''|["”’]|\s'(?!\S))  # two words
      | \s(?:says?|said)(?:\s\S+){0,2}$  # "..., minister says"
    """,
    re.VERBOSE,
)
_QUOTED_WORDS = re.compile(r"``(?: [^\s`']++){2}|「[^「」]{6}")
_ENGLISH_COLON = re.compile(r"^(?:\S+\s){0,2}\S+\s?:\s|:(?:\s\S+){1,3}$")
_ENGLISH_SPEECH = re.compile(r"\b(?:says?|said|told|tells|warn(?:s|ed)|according to)\b")
# Longer than a term in quotes. Or, before a colon, as short as a person's name, or a role.
_CHINESE_QUOTATION = re.compile(
    rf'[“"][^“”"]{{6,}}[”"]|^[{HAN}]{{2,3}}:|(?:专家|业内|学者|人士|口述|回应|称|说):'
)
_CHINESE_SPEECH = "[^。!?]{0,20}?(?:称|说|表示|指出|认为|强调|宣布|:)"


class Label(NamedTuple):
    """A category or an error: what a report calls it, and its rule in words."""

    label: str
    rule: str


# In the order of Table 9.
CATEGORIES = {
    "subset": Label(
        "Proper subset", "The article holds every content word and number of the reference."
    ),
    "quotation": Label(
        "Quotation",
        "The reference quotes two words or more (six Chinese characters), ends on who says "
        "so, or has a colon beside what looks like a speaker.",
    ),
    "paraphrase": Label(
        "Paraphrase",
        f"The article holds at least {_CLUE['words']:.0%} of the reference's content words "
        f"({_CLUE['characters']:.0%} of its Chinese characters), "
        "and the reference works out no number.",
    ),
    "domain": Label("Domain knowledge", "No rule finds it: it needs a person's label."),
    "numeric": Label(
        "Numeric reasoning",
        "As a paraphrase, but the article has numbers and the reference has another.",
    ),
    "weak_clue": Label("Weak clue", "All the rest."),
}
ESTIMATED = tuple(key for key in CATEGORIES if key != "domain")


def estimate_category(article: ContentWords, references: Sequence[ContentWords]) -> str:
    """The commonest of the references' categories. A tie goes to the earliest."""
    votes = Counter(_category(article, reference) for reference in references)
    return max(ESTIMATED, key=votes.__getitem__)


def _category(article: ContentWords, reference: ContentWords) -> str:
    lacking = article.lacks(reference.words)
    numbers = NumberMatcher(article)
    has_new_number = bool(numbers.lacking(reference))
    if reference.words and not lacking and not has_new_number:
        return "subset"
    if _quotes(article, reference):
        return "quotation"
    held = len(reference.words) - len(lacking)
    if not held or held / len(reference.words) < _CLUE[article.language.length_unit]:
        return "weak_clue"
    return "numeric" if has_new_number and numbers.has_numbers else "paraphrase"


def _quotes(article: ContentWords, reference: ContentWords) -> bool:
    """Whether the reference quotes someone."""
    line = reference.plain.strip()
    # What stands beside a colon is more often a topic than a speaker, so the article must agree.
    if article.language.has_general_rules:
        return bool(_QUOTED_WORDS.search(line))
    if article.language.has_spaces:
        speaks = _ENGLISH_COLON.search(line) and _ENGLISH_SPEECH.search(article.plain)
        return bool(speaks or _ENGLISH_QUOTATION.search(line))
    before, colon, _ = line.partition(":")
    is_speaker = before and colon and re.search(re.escape(before) + _CHINESE_SPEECH, article.plain)
    return bool(is_speaker or _CHINESE_QUOTATION.search(line))
