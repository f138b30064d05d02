"""The text that both sides of the pretrained path work on, and its division into passes.

A peer is given the very text that NHG's network reads, so it neither cleans nor cuts an article.
"""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from benchmarks.speed.job import Job, Result
from benchmarks.speed.workload import prepared_corpus
from nhg_core.errors import InputError

if TYPE_CHECKING:
    from nhg_core.models.backbone.tokenizer import SubwordVocabulary
    from nhg_core.models.folder import Model
    from nhg_core.models.vocabulary import Source

Item = TypeVar("Item")

_ITEMS_FOR_A_PASS = {"cpu": 128, "cuda": 512}  # to choose its own from
_WARM_UP_ONE_IN = 4


class Article(NamedTuple):
    """An article for each side."""

    ids: int  # the number that the network reads
    raw: str
    prompted: str  # the prompt and the opening


class Pair(NamedTuple):
    """A training pair as the corpus has it, and as the network reads and writes it."""

    ids: int  # the number that the network reads
    source: str
    headline: str
    prompted: str
    target: str


def prepare(job: Job) -> Result:
    """Store articles and pairs in the folder `job.workload`, with a corpus for preset `news`."""
    # Imported here, or they would add to the memory of every process that reads the texts.
    from data_prep.corpora.news_articles import fetch_default_data
    from data_prep.readers.bodies import read_bodies
    from nhg_core.corpus.evaluation_set import evenly_spaced_rows
    from nhg_core.corpus.format import TEXT_COLUMNS
    from nhg_core.corpus.reading import open_corpus
    from nhg_core.models.pretrained import load_pretrained
    from pipelines.settings import load_settings

    settings, data = load_settings("news"), job.options["data"]
    count = _ITEMS_FOR_A_PASS[job.device] * (1 + job.repeats)
    corpus_url = str(prepared_corpus(job, "stories", settings.data) / "corpus")
    with open_corpus(corpus_url) as corpus:
        if not corpus.has_texts:
            raise InputError("the pretrained path needs text as it was written, and not tokens")
        rows = corpus.training_data()[0].select_columns(list(TEXT_COLUMNS))
        sources, headlines = rows[evenly_spaced_rows(len(rows), count)].values()
    bodies = sources if data else list(read_bodies(fetch_default_data(), "csv", "text"))
    model = load_pretrained(entailment=False)
    chosen = (bodies[row] for row in evenly_spaced_rows(len(bodies), count))
    articles = sorted(set(articles_for(model, chosen)))
    model = model.changed(**settings.model.model_dump(include={"prompt", "max_source_words"}))
    pairs = sorted(set(pairs_for(model, zip(sources, headlines, strict=True))))
    texts = {"corpus": corpus_url, "articles": articles, "pairs": pairs}
    Path(job.workload, "texts.json").write_text(json.dumps(texts))
    return {
        "article_characters": fmean(len(article.raw) for article in articles),
        "article_ids": fmean(article.ids for article in articles),
        "pair_ids": fmean(pair.ids for pair in pairs),
    }


def articles_for(model: "Model", bodies: Iterable[str]) -> Iterator[Article]:
    """The articles that a model would search. One that it refuses would cost it nothing."""
    from nhg_core.generation.stories import Screen, cleaned_story, in_usual_case, opening_of

    screen = Screen(model)
    for body in bodies:
        if not screen.objection(story := cleaned_story(body, model.text)):
            source = model.encode_source(in_usual_case(opening_of(story, model.text), model.text))
            yield Article(len(source.ids), body, _prompted(model, source))


def pairs_for(model: "Model", texts: Iterable[tuple[str, str]]) -> Iterator[Pair]:
    """Sources and their headlines, with what training makes of them."""
    from nhg_core.training.batches import make_pair

    for source, headline in texts:
        pair = make_pair(model, source, headline)
        target = model.vocabulary.readable(" ".join(pair.words))
        yield Pair(len(pair.source.ids), source, headline, _prompted(model, pair.source), target)


def corpus_url(job: Job) -> str:
    """The corpus that the pairs are from."""
    return _read(job)["corpus"]


def article_passes(job: Job) -> list[list[Article]]:
    """The articles of each pass, in no order of length. The first, to warm up, has fewer."""
    articles = [Article(*row) for row in _read(job)["articles"]]
    dealt = deal(articles, job.batches * job.options["articles"], 1, 1 + job.repeats)
    passes = [[article for [article] in batches] for batches in dealt]
    for own in passes:
        random.Random(0).shuffle(own)
    return [passes[0][::_WARM_UP_ONE_IN], *passes[1:]]


def pair_passes(job: Job, batch_size: int) -> list[list[list[Pair]]]:
    """The batches of each pass. The first, to warm up, has only its longest."""
    pairs = [Pair(*row) for row in _read(job)["pairs"]]
    warm_up, *passes = deal(pairs, job.batches, batch_size, 1 + job.repeats)
    return [warm_up[-1:], *passes]


def deal(items: Sequence[Item], batches: int, size: int, passes: int) -> list[list[list[Item]]]:
    """Deal items that are sorted by length into passes, each of so many batches of neighbours.

    All passes have nearly the same lengths, and none has an item of another, which a cache would
    know. A pass has the same items however many follow it.
    """
    stride = len(items) // size // batches
    if stride < passes:
        needed = batches * size * passes
        raise InputError(f"the benchmark needs {needed:,} articles, and has {len(items):,}")
    starts = (
        [size * (batch * stride + (stride // 2 + number) % stride) for batch in range(batches)]
        for number in range(passes)
    )
    return [[list(items[start : start + size]) for start in own] for own in starts]


def _prompted(model: "Model", source: "Source") -> str:
    vocabulary = cast("SubwordVocabulary", model.vocabulary)
    before, after = vocabulary.around(source.wanted_bytes)
    return before + vocabulary.readable(" ".join(source.words)) + after


def _read(job: Job) -> Result:
    return json.loads(Path(job.workload, "texts.json").read_bytes())
