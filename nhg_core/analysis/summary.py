"""A set's examples as counts and means, ready for JSON. Shares and scores are percentages."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from nhg_core.analysis.categories import ESTIMATED
from nhg_core.analysis.examples import AnalysedExample
from nhg_core.analysis.mistakes import ERRORS
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS

_LENGTH_BANDS = 5


def summarise(examples: Sequence[AnalysedExample], protocol: str, total: int = 0) -> dict[str, Any]:
    """`total` is the size of the corpus's set, where the examples are a sample of it."""
    length, stages = PROTOCOLS[protocol].length, list(examples[0].systems)
    lines = {"reference": [line for it in examples for line in it.references]}
    lines |= {stage: [it.systems[stage].headline for it in examples] for stage in stages}
    novel = {"reference": [it.novel for it in examples]}
    novel |= {stage: [it.systems[stage].novel for it in examples] for stage in stages}
    return {
        "protocol": protocol,
        **({"sample_of": total} if total > len(examples) else {}),
        "overall": group_scores(examples, examples),
        "categories": {
            key: group_scores([it for it in examples if it.category == key], examples)
            for key in ESTIMATED
        },
        "errors": {stage: _error_counts(examples, stage) for stage in stages},
        "lengths": {name: _lengths(list(map(length, texts))) for name, texts in lines.items()},
        "novel_words": {name: _share(counts) for name, counts in novel.items()},
        "by_article_length": _by_article_length(examples),
        "changes": {
            "better": sum(it.change > 0 for it in examples),
            "same": sum(it.change == 0 for it in examples),
            "worse": sum(it.change < 0 for it in examples),
        },
    }


def group_scores(
    examples: Sequence[AnalysedExample], whole: Sequence[AnalysedExample]
) -> dict[str, Any]:
    """A row of Table 9, for a group of the `whole` set. An empty one has None for each stage."""
    stages, total = whole[0].systems, len(whole)
    scores = {stage: _means(it.systems[stage].rouge for it in examples) for stage in stages}
    return {"items": len(examples), "share": 100 * len(examples) / total, **scores}


def _means(rows: Iterable[Sequence[float]]) -> dict[str, float] | None:
    return dict(zip(METRICS, map(fmean, zip(*rows, strict=True)), strict=False)) or None


def _error_counts(examples: Sequence[AnalysedExample], stage: str) -> dict[str, int]:
    counts = Counter(key for it in examples for key in it.systems[stage].errors or ["none"])
    return {key: counts[key] for key in (*ERRORS, "none")}


def _lengths(lengths: list[int]) -> dict[str, Any]:
    """`counts[n]` lines have the length n."""
    counts = Counter(lengths)
    return {"mean": fmean(lengths), "counts": [counts[n] for n in range(max(lengths) + 1)]}


def _share(counts: Sequence[tuple[int, int]]) -> float:
    part, whole = map(sum, zip(*counts, strict=True))
    return 100 * part / max(whole, 1)


def _by_article_length(examples: Sequence[AnalysedExample]) -> list[dict[str, Any]]:
    """Bands of about equal size. Articles of one length stay together, so there may be fewer."""
    ordered = sorted(it.article_length for it in examples)
    ends = [ordered[(n * len(ordered) - 1) // _LENGTH_BANDS] for n in range(1, _LENGTH_BANDS + 1)]
    bands: list[list[AnalysedExample]] = [[] for _ in ends]
    for example in examples:
        bands[bisect_left(ends, example.article_length)].append(example)
    return [
        {
            "shortest": min(it.article_length for it in band),
            "longest": max(it.article_length for it in band),
            "mean_length": fmean(it.article_length for it in band),
            **group_scores(band, examples),
        }
        for band in bands
        if band
    ]
