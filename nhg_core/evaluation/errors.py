"""The five errors of section 5.3, and numbers and names that the article lacks."""

from collections.abc import Sequence
from itertools import combinations

from nhg_core.checks.content_words import (
    ContentWord,
    ContentWords,
    in_pairs,
    join_words,
    lacking_names,
)
from nhg_core.checks.numbers import NumberMatcher
from nhg_core.checks.repetition import repeats_word
from nhg_core.evaluation.categories import Label
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import References
from nhg_core.text.word_lists import LOOSE_ENDS

_SALIENT = 0.65  # the least share of the salient words that is enough
_SWAPPED = 0.2  # of the pairs of words
_LOW_ROUGE = 0.5

ERRORS = {
    "missing": Label(
        "Missing salient information",
        f"The headline has under {_SALIENT:.0%} of the salient words: those that the "
        "article shares with the reference, or with at least half of several.",
    ),
    "repeated": Label(
        "Repeated words",
        "A content word or a pair of Chinese characters comes twice, or any word twice in a row.",
    ),
    "extra": Label(
        "Extra words",
        "Two content words (two Chinese characters in a row) are in neither the article nor a "
        "reference, or the headline ends on a word such as “in” or “the”.",
    ),
    "order": Label(
        "Word order",
        f"Nothing salient is missing, but at least {_SWAPPED:.0%} of the pairs of words stand in "
        "an order that neither the article nor a reference has.",
    ),
    "evaluation": Label(
        "Likely evaluation error",
        "The headline has the salient words and no other error, yet its ROUGE-1 F1 is under "
        f"{100 * _LOW_ROUGE:.0f} against every reference.",
    ),
    "number": Label(
        "Number not in the article",
        "In figures or in words. Where digits are masked as #, only a wrong shape shows.",
    ),
    "name": Label(
        "Name not in the article",
        "A listed name, or a word that the set's articles capitalise. In Chinese: a listed place, "
        "a word in Latin letters, a title in 《》, or a speaker before a colon.",
    ),
}


class ErrorDetector:
    """Detects the errors in headlines for one article. `names` are from `known_names`."""

    def __init__(
        self, article: ContentWords, references: Sequence[ContentWords], names: frozenset[str]
    ) -> None:
        self._article, self._references, self._names = article, references, names
        self._language = article.language
        self._numbers = NumberMatcher(article)
        shared = {
            word.stem: word
            for reference in references
            for word in reference.shared_with(article)
            if 2 * sum(other.has(word) for other in references) >= len(references)
        }
        self._salient = list(shared.values())

    def errors(self, line: str) -> dict[str, str]:
        """A headline's errors by the keys of ERRORS, each with any words that show it."""
        headline, errors = ContentWords(line, self._language), {}
        left_out = headline.lacks(self._salient)
        kept = len(self._salient) - len(left_out)
        if not headline.words or (left_out and kept / len(self._salient) < _SALIENT):
            errors["missing"] = join_words(left_out, self._language)
        if repeats_word(line, self._language):
            errors["repeated"] = ""
        numbers = self._numbers.lacking(headline)
        names = lacking_names(headline, self._article, self._names)
        if extra := self._extra_words(line, headline, names + numbers):
            errors["extra"] = extra
        if "missing" not in errors and self._is_out_of_order(headline.words):
            errors["order"] = ""
        if numbers:
            errors["number"] = " ".join(numbers)
        if names:
            errors["name"] = " ".join(names)
        if not errors and self._salient and self._best_rouge(headline) < _LOW_ROUGE:
            errors["evaluation"] = ""
        return errors

    def _extra_words(self, line: str, headline: ContentWords, counted: list[str]) -> str:
        """`counted` are names and numbers, which have errors of their own."""
        new = self._article.lacks(headline.words)
        new = [word for word in new if not any(text.has(word) for text in self._references)]
        if not self._language.has_spaces:
            new = [word for word in new if not any(word.written in text for text in counted)]
            return join_words(in_pairs(new, headline.plain), self._language)
        words = [word.written for word in new if word.written not in counted]
        words = words if len(set(words)) > 1 else []  # one alone is as a rule a synonym
        ends = LOOSE_ENDS if self._language.has_english_rules else self._language.dangling_words
        loose = [last for last in line.lower().split()[-1:] if last in ends]
        return " ".join(dict.fromkeys(words + loose))

    def _is_out_of_order(self, words: list[ContentWord]) -> bool:
        texts = (self._article, *self._references)
        known = {word.stem: word for word in words if self._article.has(word)}
        positions = [[text.position(word) for text in texts] for word in known.values()]
        swapped = [
            not any(a is not None and b is not None and a <= b for a, b in zip(*pair, strict=True))
            for pair in combinations(positions, 2)
        ]
        return bool(swapped) and sum(swapped) / len(swapped) >= _SWAPPED

    def _best_rouge(self, headline: ContentWords) -> float:
        # Not the set's own score: DUC's recall over four references is low for any headline.
        tokens = PROTOCOLS[self._language.protocol].tokens
        words = tokens(headline.plain)
        return max(
            References([tokens(reference.plain)]).score(words, "rouge1").f
            for reference in self._references
        )
