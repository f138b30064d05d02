"""Choosing among the headlines that a search found."""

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


class RankedHeadline(NamedTuple):
    headline: str
    score: float  # what ranked it; higher is better
    log_prob: float
    ids: tuple[int, ...] = ()  # with the end mark
    positions: tuple[int, ...] = ()  # of each id in the source, or PAD_ID
    source: Source | None = None  # as the network read it


def rerank(
    drafts: Sequence[Hypothesis], config: DecodeConfig, language: Language
) -> list[RankedHeadline]:
    """Best first. Ranking one source's drafts in another way needs no new search."""
    scores = [draft.log_prob / len(draft.ids) ** config.length_penalty for draft in drafts]
    if config.selection == "mbr" and scores:
        weights = [exp(score - max(scores)) for score in scores]
        scores = expected_rouge([draft.text for draft in drafts], weights, language)
    found = (
        RankedHeadline(it.text, score, it.log_prob, it.ids, it.positions, it.source)
        for it, score in zip(drafts, scores, strict=True)
    )
    return sorted(found, key=lambda candidate: (-candidate.score, -candidate.log_prob))


def expected_rouge(
    headlines: Sequence[str], weights: Sequence[float], language: Language
) -> list[float]:
    """Each one's mean F of ROUGE-1, 2 and L, if the reference were drawn from them by `weights`.

    The headline with the highest has the minimum Bayes risk.
    """
    tokens = list(map(PROTOCOLS[language.protocol].tokens, headlines))
    likeliest = sorted(zip(weights, tokens, strict=True), reverse=True)[:_MOST_REFERENCES]
    references = [(weight, References([words])) for weight, words in likeliest]
    total = sum(weight for weight, _ in references) * len(METRICS)
    return [
        sum(weight * it.score(words, metric).f for weight, it in references for metric in METRICS)
        / total
        for words in tokens
    ]
