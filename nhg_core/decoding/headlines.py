"""The one best headline for each article."""

from collections.abc import Sequence

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.config import DecodeConfig
from nhg_core.decoding.writer import Candidate, HeadlineGenerator
from nhg_core.models.folder import Model
from nhg_core.text.normalise import normalise


def benchmark_headlines(
    model: Model,
    lines: Sequence[str],
    config: DecodeConfig,
    annotations: Sequence[Annotations] | None = None,
) -> list[str]:
    """Benchmark text in and out."""
    return top_headlines(HeadlineGenerator(model, config).from_tokenized(lines, None, annotations))


def article_headlines(model: Model, articles: Sequence[str], config: DecodeConfig) -> list[str]:
    """Raw text in, and text fit to print out."""
    return top_headlines(HeadlineGenerator(model, config).from_articles(articles))


def decode_set(
    model: Model, items: EvaluationSet, lengths: Sequence[int] | None = None
) -> list[str]:
    """`lengths` asks each headline for exactly so many tokens, unless that is 0."""
    writer = HeadlineGenerator(model, model.decode.for_protocol(items.protocol))
    found = writer.from_tokenized(items.written or items.sources, lengths, items.annotations)
    return as_scored(top_headlines(found), model, items)


def as_scored(headlines: list[str], model: Model, items: EvaluationSet) -> list[str]:
    """DUC's references have real digits. Those of a corpus are normalised."""
    return headlines if items.protocol == "duc" else [normalise(it, model.text) for it in headlines]


def top_headlines(found: Sequence[Sequence[Candidate]]) -> list[str]:
    return [candidates[0].headline if candidates else "" for candidates in found]
