"""Checking a headline against its article: a support score, and named warnings.

The score is a logistic regression, which `benchmarks/faithfulness.py` fits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from nhg_core.checks.claims import Fault, claim_faults
from nhg_core.checks.content_words import ContentWords, join_words
from nhg_core.checks.endings import is_unfinished
from nhg_core.checks.evidence import Closest, evidence_of
from nhg_core.checks.names import is_in_title_case, without_contractions
from nhg_core.checks.phrases import has_phrase
from nhg_core.pausing import pause_point
from nhg_core.text.cleaning import clean_body
from nhg_core.text.dictionary import is_ordinary
from nhg_core.text.headlines import clean_headline
from nhg_core.text.language import Language
from nhg_core.text.word_lists import WORD, key_of

# From premises and as many hypotheses to the probability that each premise entails its hypothesis.
Entailment = Callable[[Sequence[str], Sequence[str]], list[float]]

DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"  # the score is fitted to it

# The coefficient of each of `HeadlinePair.features`.
BY_WORDS = {"bias": -1.62, "overlap": 1.2, "closest": 1.8, "names": -1.59, "numbers": -1.57}
WITH_ENTAILMENT = {
    "bias": -1.67,
    "overlap": 0.52,
    "closest": 2.14,
    "names": -1.55,
    "numbers": -1.47,
    "entailment": 0.96,
}
# What is taken from the log-odds. These two are set, and the rest is fitted around them, since the
# labelled summaries seldom stay as close to one sentence as a headline does.
FAULT_PENALTY = 1.5  # for a lost qualifier, swapped sides or a false quotation
DOUBT_PENALTY = 2.0  # for a headline that has one sentence's words, and yet is not entailed
# A score or a probability of entailment below these earns the warning `unsupported`.
LOW_SUPPORT, LOW_ENTAILMENT = 0.35, 0.5
# A backbone's own headline earns the warning `uncertain` below this mean log-probability of its
# ids, or this probability of entailment. It keeps the article's words, so it is mostly entailed.
SURE_LIKELIHOOD, SURE_ENTAILMENT = -0.75, 0.98

_LONGEST_HEADLINE = 2_000  # characters that are compared
_LEAST_DRAWN = 0.6  # of a headline's words in one sentence, for it to be judged by that sentence
_FULL_MATCH = 4  # words in one sentence; fewer are there by chance
_MOST_COUNTED = 2  # lacking names
_HOME_COUNTRIES = ("uk", "us", "u.s", "u.k")  # an article seldom names its own
_MOST_SHOWN, _LONGEST_SHOWN = 5, 240


class HeadlineWarning(NamedTuple):
    """One reason to distrust a headline, or the reason why an article got none."""

    kind: str
    text: str  # a sentence for an editor


_UNCERTAIN = HeadlineWarning(
    "uncertain", "The model is unsure of this headline: it may miss the news, or misstate it."
)


class Check(NamedTuple):
    """The result of checking one headline."""

    support: float  # from 0 to 1; higher means likelier to be borne out by the article
    warnings: tuple[HeadlineWarning, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """The form in which `nhg check` prints it."""
        return {"support": self.support, "warnings": [each._asdict() for each in self.warnings]}


def story_of(article: str) -> str:
    """The text against which a headline is checked: all of an article, cleaned."""
    return clean_body(article)


def check_headlines(
    headlines: Sequence[str],
    articles: Sequence[str],
    language: Language,
    entailment: Entailment | None = None,
    likelihoods: Sequence[float] | None = None,
) -> list[Check]:
    """Check each headline against its article, which is cleaned plain text.

    `language` is the one that the articles should be in. Only English ones go to `entailment`.
    `likelihoods` are for headlines that a backbone wrote: the mean log-probability of their ids.
    """
    pause_point()
    texts = zip(headlines, articles, strict=True)
    pairs = [HeadlinePair(headline, article, language) for headline, article in texts]
    probabilities = entailment_probabilities(pairs, entailment)
    checks = [each.check(entailed) for each, entailed in zip(pairs, probabilities, strict=True)]
    if likelihoods is None:
        return checks
    return list(map(_with_uncertainty, checks, probabilities, likelihoods))


def _with_uncertainty(check: Check, entailed: float | None, likelihood: float) -> Check:
    is_sure = likelihood >= SURE_LIKELIHOOD and (entailed is None or entailed >= SURE_ENTAILMENT)
    return check if is_sure or check.warnings else check._replace(warnings=(_UNCERTAIN,))


def headline_warnings(
    headline: str, article: str, language: Language
) -> tuple[HeadlineWarning, ...]:
    """The warnings that name a cause, without the one for a low score. Words alone decide."""
    return HeadlinePair(headline, article, language).warnings


def word_overlap(headline: str, article: str, language: Language) -> float:
    """The share of a headline's content words that its article has, in any form."""
    return HeadlinePair(headline, article, language).overlap


def entailment_probabilities(
    pairs: Sequence["HeadlinePair"], entailment: Entailment | None
) -> list[float | None]:
    """The model's verdict on each pair, or None for one that it cannot judge."""
    judged = [each for each in pairs if each.is_english and not each.is_empty]
    if entailment is None or not judged:
        return [None] * len(pairs)
    verdicts = entailment([each.premise for each in judged], [each.hypothesis for each in judged])
    by_pair = dict(zip(judged, verdicts, strict=True))
    return [by_pair.get(each) for each in pairs]


class HeadlinePair:
    """One headline beside its article."""

    def __init__(self, headline: str, article: str, language: Language) -> None:
        self._expected, self._evidence = language, evidence_of(article, language)
        self._is_cut = len(headline) > _LONGEST_HEADLINE
        self._headline = clean_headline(headline[:_LONGEST_HEADLINE])
        self._words = ContentWords(without_contractions(self._headline), self._evidence.language)
        self.is_english = self._evidence.language.has_english_rules
        self.is_empty = not (_has_text(self._headline) and _has_text(article))

    def check(self, entailed: float | None = None) -> Check:
        """The score and the warnings, given the entailment model's probability if there is one."""
        if self.is_empty:
            return Check(0.0, self.warnings)
        weights = BY_WORDS if entailed is None else WITH_ENTAILMENT
        features = self.features(entailed)
        log_odds = sum(weight * features[name] for name, weight in weights.items())
        support = round(1 / (1 + math.exp(self.penalty(entailed) - log_odds)), 4)
        is_low = support < LOW_SUPPORT or (entailed is not None and entailed < LOW_ENTAILMENT)
        has_cause = any(each.kind not in ("unfinished", "language") for each in self.warnings)
        if is_low and not has_cause:
            return Check(support, (*self.warnings, self._unsupported()))
        return Check(support, self.warnings)

    def features(self, entailed: float | None = None) -> dict[str, float]:
        """What the score is made of."""
        names = [name for name in self._names_in_any_case if name.lower() not in _HOME_COUNTRIES]
        return {
            "bias": 1.0,
            "overlap": self.overlap,
            "closest": self._closeness,
            "names": float(min(len(names), _MOST_COUNTED)),
            "numbers": float(bool(self._numbers)),
            "entailment": (entailed or 0.0) * self.overlap,
        }

    def penalty(self, entailed: float | None = None) -> float:
        """What is taken from the log-odds."""
        doubt = 0.0 if entailed is None else (1 - entailed) * max(2 * self._closeness - 1, 0)
        return FAULT_PENALTY * bool(self._faults or self._quotations) + DOUBT_PENALTY * doubt

    @cached_property
    def overlap(self) -> float:
        """The share of the headline's content words that the article has."""
        if self.is_empty:
            return 0.0
        if not self._words.words:
            return float(has_phrase(self._evidence.text, self._headline))
        own = set(self._words.words)
        return len(own.intersection(self._words.shared_with(self._evidence.words))) / len(own)

    @property
    def premise(self) -> str:
        """The few sentences of the article that the entailment model reads."""
        return self._evidence.premise(self._words)

    @property
    def hypothesis(self) -> str:
        """The headline as the entailment model reads it: a sentence, in sentence case."""
        parts = WORD.split(self._headline)
        if is_in_title_case(parts[1::2]):
            spellings = {key_of(word): word for word in reversed(WORD.findall(self.premise))}
            for index in range(3, len(parts), 2):
                key = key_of(parts[index])
                is_plain = is_ordinary(key) and (parts[index].istitle() or self._headline.isupper())
                parts[index] = spellings.get(key, key) if is_plain else parts[index]
        sentence = "".join(parts)
        return f"{sentence}." if sentence[-1:].isalnum() else sentence

    @cached_property
    def warnings(self) -> tuple[HeadlineWarning, ...]:
        """The warnings that name a cause."""
        if not _has_text(self._evidence.text):
            return (HeadlineWarning("no_story", "The article is empty, or holds no story."),)
        if self.is_empty:
            return (HeadlineWarning("no_headline", "The headline is empty."),)
        return tuple(HeadlineWarning(*warning) for warning in self._warnings())

    def _warnings(self) -> Iterator[tuple[str, str]]:
        language = self._evidence.language
        if language != self._expected:
            codes = f"'{language}', and not '{self._expected}'"
            yield "language", f"The article's language seems to be {codes}."
        lacking = {"name": self._names, "number": self._numbers, "quotation": self._quotations}
        for kind, items in lacking.items():
            if items:
                shown = ", ".join(map(_quoted, items[:_MOST_SHOWN]))
                yield kind, f"The article lacks the {kind}{'s' * (len(items) > 1)} {shown}."
        for fault in self._faults:
            says = f"The article says: {_quoted(self._closest.sentences[0])}"
            yield fault.kind, f"The headline {fault.change}. {says}"
        if not self._is_cut and is_unfinished(self._headline, language):
            yield "unfinished", "The headline seems to stop before its end."

    def _unsupported(self) -> HeadlineWarning:
        text = "The article may not bear this out."
        if lacking := self._evidence.words.lacks(self._words.words)[:_MOST_SHOWN]:
            text += f" It lacks these words: {join_words(lacking, self._evidence.language)}."
        return HeadlineWarning("unsupported", text)

    @cached_property
    def _closest(self) -> Closest:
        return self._evidence.closest(self._words)

    @property
    def _closeness(self) -> float:
        return self._closest.shared / max(self._closest.terms, _FULL_MATCH)

    @cached_property
    def _names(self) -> list[str]:
        return self._evidence.names.lacking(self._headline) if self.is_english else []

    @property
    def _names_in_any_case(self) -> list[str]:
        """The lacking names, and the lacking words that no dictionary has, in whatever case."""
        unknown = self._evidence.names.lacking(self._headline.lower()) if self.is_english else []
        return max(self._names, unknown, key=len)

    @cached_property
    def _numbers(self) -> list[str]:
        if self.is_english:
            return self._evidence.amounts.lacking(self._headline)
        return self._evidence.numbers.lacking(self._words)

    @cached_property
    def _quotations(self) -> list[str]:
        return self._evidence.quotations.lacking(self._headline)

    @cached_property
    def _faults(self) -> list[Fault]:
        if not self.is_english or self._closest.shared < _LEAST_DRAWN * self._closest.terms:
            return []
        return claim_faults(self._headline, self._closest.sentences)


def _has_text(text: str) -> bool:
    return any(map(str.isalnum, text))


def _quoted(text: str) -> str:
    return f"“{text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + '…'}”"
