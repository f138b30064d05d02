"""Checking a headline against its article: a support score, and named warnings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nhg_core.checks.content_words import ContentWords
from nhg_core.text.language import Language

# From premises and as many hypotheses to the probability that each premise entails its hypothesis.
Entailment = Callable[[Sequence[str], Sequence[str]], list[float]]


class HeadlineWarning(NamedTuple):
    """One reason to distrust a headline, or the reason why an article got none."""

    kind: str
    text: str  # a sentence for an editor


class Check(NamedTuple):
    """The result of checking one headline."""

    support: float  # from 0 to 1; higher means likelier to be borne out by the article
    warnings: tuple[HeadlineWarning, ...] = ()


def check_headlines(
    headlines: Sequence[str],
    articles: Sequence[str],
    language: Language,
    entailment: Entailment | None = None,
) -> list[Check]:
    """Check each headline against its article, which is cleaned plain text."""
    checks = []
    for headline, article in zip(headlines, articles, strict=True):
        own = ContentWords(headline, language)
        shared = own.shared_with(ContentWords(article, language))
        checks.append(Check(len(shared) / max(len(own.words), 1)))
    return checks
