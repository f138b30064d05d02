"""The support and warnings of whole sets of headlines, and how two sets compare."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from nhg_core.checks.content_words import readable
from nhg_core.checks.support import Check, check_headlines
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.records import ResultRecord, SupportComparison

WORDS = "words"  # the name of the support score that uses no entailment model


class SetChecks(NamedTuple):
    """One system's headlines for some items of a set, and the check of each."""

    score: str  # WORDS, or the name of the entailment model that joined in
    headlines: Sequence[str]
    checks: Sequence[Check]

    @property
    def supports(self) -> list[float]:
        """The support of each headline. An article without one counts as 0."""
        pairs = zip(self.headlines, self.checks, strict=True)
        return [check.support if headline.strip() else 0.0 for headline, check in pairs]

    def take(self, rows: Sequence[int]) -> "SetChecks":
        """The headlines and checks at these rows."""
        headlines, checks = self.headlines, self.checks
        return SetChecks(
            self.score, [headlines[row] for row in rows], [checks[row] for row in rows]
        )


class SupportSummary(ResultRecord):
    """How far the articles bear out one system's headlines. Shares are percentages of `items`."""

    score: str  # as in `SetChecks`
    items: int
    mean: float  # from 0 to 1
    warned_share: float  # with a headline that has any warning
    warnings: dict[str, float]  # likewise, by kind
    no_headline_share: float


def word_checks(
    items: EvaluationSet, headlines: Mapping[str, Sequence[str]]
) -> dict[str, SetChecks]:
    """Check each system's headlines by words alone, against the articles as written if any are."""
    language, count = items.language, len(headlines)
    articles = items.texts or [readable(text, language) for text in items.written or items.sources]
    # An article's headlines go in a row, so that it is analysed once.
    lines = list(chain.from_iterable(zip(*headlines.values(), strict=True)))
    shown = lines if items.is_as_written else [readable(line, language) for line in lines]
    checks = check_headlines(shown, [text for text in articles for _ in range(count)], language)
    return {
        name: SetChecks(WORDS, own, checks[index::count])
        for index, (name, own) in enumerate(headlines.items())
    }


def summarise_support(checked: SetChecks) -> SupportSummary:
    """Average a system's checks. The reason why an article got no headline is no warning."""
    total = len(checked.checks)
    kinds = [
        {warning.kind for warning in check.warnings}
        for headline, check in zip(checked.headlines, checked.checks, strict=True)
        if headline.strip()
    ]
    counts = Counter(kind for own in kinds for kind in own)
    return SupportSummary(
        score=checked.score,
        items=total,
        mean=fmean(checked.supports),
        warned_share=100 * sum(map(bool, kinds)) / total,
        warnings={kind: 100 * counts[kind] / total for kind in sorted(counts)},
        no_headline_share=100 * (total - len(kinds)) / total,
    )


def compare_support(candidate: SetChecks, opponent: SetChecks) -> SupportComparison:
    """Compare mean support on the articles for which the opponent wrote a headline.

    The candidate's silence counts as 0 there. The opponent's would only hide a loss elsewhere.
    """
    if candidate.score != opponent.score:
        raise ValueError("support can be compared only under one score")
    rows = [row for row, headline in enumerate(opponent.headlines) if headline.strip()]
    new, old = (
        fmean([supports[row] for row in rows] or [0.0])
        for supports in (candidate.supports, opponent.supports)
    )
    return SupportComparison(score=candidate.score, items=len(rows), candidate=new, opponent=old)
