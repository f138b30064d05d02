"""Ranking the hypotheses of a search: by a length penalty, or by minimum Bayes risk."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

from nhg_core.decoding.constraints import Hypothesis
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.vocabulary import Source
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References
from nhg_core.text.language import Language

_MOST_REFERENCES = 50  # so that the cost grows with the beam, and not with its square

_Tokens = tuple[str, ...]


class RankedHeadline(NamedTuple):
    """A headline with the score that ranked it, and what is needed to replay its search."""

    headline: str
    score: float  # what ranked it; higher is better
    log_prob: float
    ids: tuple[int, ...] = ()  # with the end mark
    positions: tuple[int, ...] = ()  # of each id in the source, or NO_POSITION
    source: Source | None = None  # as the network read it


def rerank(
    hypotheses: Sequence[Hypothesis], config: DecodeConfig, language: Language
) -> list[RankedHeadline]:
    """Rank one source's hypotheses, best first. Another ranking needs no new search."""
    scores = [
        hypothesis.log_prob / len(hypothesis.ids) ** config.length_penalty
        for hypothesis in hypotheses
    ]
    if config.selection == "mbr" and scores:
        weights = [exp(score - max(scores)) for score in scores]
        scores = expected_rouge([hypothesis.text for hypothesis in hypotheses], weights, language)
    ranked = (
        RankedHeadline(text, score, log_prob, ids, positions, source)
        for (ids, positions, log_prob, text, source), score in zip(hypotheses, scores, strict=True)
    )
    return sorted(ranked, key=lambda candidate: (-candidate.score, -candidate.log_prob))


def expected_rouge(
    headlines: Sequence[str], weights: Sequence[float], language: Language
) -> list[float]:
    """Compute each headline's expected ROUGE, if the reference were drawn from them by `weights`.

    It is the mean F of ROUGE-1, 2 and L. The headline with the highest has the minimum Bayes risk.
    """
    tokens = [tuple(PROTOCOLS[language.protocol].tokens(headline)) for headline in headlines]
    likeliest = sorted(zip(weights, tokens, strict=True), reverse=True)[:_MOST_REFERENCES]
    references = {words: References([words]) for _, words in likeliest}
    scores: dict[tuple[_Tokens, _Tokens], list[float]] = {}

    def f_scores(words: _Tokens, reference: _Tokens) -> list[float]:
        if (words, reference) not in scores:  # F is the same either way round
            pair = [references[reference].score(words, metric).f for metric in METRICS]
            scores[words, reference] = scores[reference, words] = pair
        return scores[words, reference]

    total = sum(weight for weight, _ in likeliest) * len(METRICS)
    return [
        sum(weight * f for weight, reference in likeliest for f in f_scores(words, reference))
        / total
        for words in tokens
    ]
