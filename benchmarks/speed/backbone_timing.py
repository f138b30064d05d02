"""Timing a side of the pretrained path. Each pass has new text, the same for every side."""

from collections.abc import Callable, Sequence
from statistics import fmean

from benchmarks.speed.backbone_workload import Article, Pair, article_passes, pair_passes
from benchmarks.speed.job import Job, Result, timed


def timed_headlines(job: Job, write: Callable[[Sequence[Article]], list[str]]) -> Result:
    """Articles a second, and their headlines' length. `write` gets a whole pass, or one article."""
    passes = article_passes(job)
    remaining, is_alone = iter(passes), job.options["articles"] == 1
    written: list[str] = []

    def one_pass() -> None:
        articles = next(remaining)
        for part in [[article] for article in articles] if is_alone else [articles]:
            written.extend(write(part))

    result = timed(job, one_pass, len(passes[1]))
    if len(written) != sum(map(len, passes)):
        raise RuntimeError(f"{len(written)} headlines came for {sum(map(len, passes))} articles")
    words = [len(headline.split()) for headline in written[len(passes[0]) :]]
    result |= {"mean_words": fmean([n for n in words if n] or [0]), "empty": words.count(0)}
    return result | ({"milliseconds": 1000 / result["rate"]} if is_alone else {})


def timed_updates(job: Job, batch_size: int, update: Callable[[list[Pair]], object]) -> Result:
    """Pairs a second. `update` trains on a batch, and returns whether its gradient was finite."""
    remaining = iter(pair_passes(job, batch_size))

    def one_pass() -> None:
        applied = [update(batch) for batch in next(remaining)]
        if not all(applied):  # only now, since reading it waits for a GPU
            raise RuntimeError("a gradient was not finite, so this would time no real update")

    return timed(job, one_pass, job.batches * batch_size)
