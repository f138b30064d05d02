"""Choosing among the headlines that a search found."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

from nhg_core.decoding.brief import Draft
from nhg_core.decoding.config import DecodeConfig
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References


class Candidate(NamedTuple):
    headline: str
    score: float  # what ranked it; higher is better
    log_prob: float


class Pool(NamedTuple):
    """One source's headlines. Ranking them in another way needs no new search."""

    drafts: list[Draft]
    samples: list[str]  # drawn from the model, as evidence of what the true headline may say


def ranked(pool: Pool, config: DecodeConfig, language: str) -> list[Candidate]:
    scores = [draft.log_prob / len(draft.ids) ** config.length_penalty for draft in pool.drafts]
    if config.selection == "mbr" and scores:
        texts = [draft.text for draft in pool.drafts]
        if pool.samples:
            scores = expected_rouge(texts, pool.samples, [1.0] * len(pool.samples), language)
        else:
            scores = expected_rouge(texts, texts, [exp(s - max(scores)) for s in scores], language)
    found = (Candidate(d.text, s, d.log_prob) for d, s in zip(pool.drafts, scores, strict=True))
    return sorted(found, key=lambda candidate: -candidate.score)


def expected_rouge(
    candidates: Sequence[str], evidence: Sequence[str], weights: Sequence[float], language: str
) -> list[float]:
    """Each candidate's mean F of ROUGE-1, 2 and L, if `evidence` were drawn as the reference.

    The candidate with the highest has the minimum Bayes risk.
    """
    tokens = PROTOCOLS["lcsts" if language == "zh" else "gigaword"].tokens
    references = [References([tokens(text)]) for text in evidence]
    total = sum(weights) * len(METRICS)
    return [
        sum(
            weight * reference.score(words, metric).f
            for reference, weight in zip(references, weights, strict=True)
            for metric in METRICS
        )
        / total
        for words in map(tokens, candidates)
    ]
