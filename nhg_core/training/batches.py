"""The order in which training meets the pairs: a function of the seed and the epoch alone."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from nhg_core.decoding.config import MAX_WORDS
from nhg_core.errors import InputError
from nhg_core.models.folder import Model
from nhg_core.models.vocabulary import Source

_POOL_BATCHES = 50  # sorted by length together, so that a batch holds little padding


class Pair(NamedTuple):
    source: Source
    words: list[str]  # of the headline, as the model reads them
    ids: list[int]  # of the headline, with its end mark


def make_pair(model: Model, source_written: str, headline_written: str) -> Pair:
    source = model.source(source_written)
    words = model.tokens(headline_written)[:MAX_WORDS]
    if not source.ids or not words:
        raise InputError("the corpus has a pair with an empty side: prepare it again")
    ids = model.vocabulary.headline(words, source if model.network.copies else None)
    return Pair(source, words, ids)


def batches(
    rows: Dataset, model: Model, size: int, seed: int, start: int = 0
) -> Generator[list[Pair], None, None]:
    """Epoch after epoch, each of ceil(rows / size) batches. The first `start` are never read."""
    rows = rows.select_columns(["source_written", "headline_written"])
    first_epoch, skip = divmod(start, ceil(len(rows) / size))
    for epoch in count(first_epoch):
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(rows))
        for place in range(0, len(order), size * _POOL_BATCHES):
            chosen = order[place : place + size * _POOL_BATCHES]
            firsts = random.permutation(range(0, len(chosen), size))
            firsts, skip = firsts[skip:], max(0, skip - len(firsts))
            if not len(firsts):
                continue
            pool = rows[chosen.tolist()]
            texts = zip(pool["source_written"], pool["headline_written"], strict=True)
            pairs = [make_pair(model, source, headline) for source, headline in texts]
            pairs.sort(key=lambda pair: len(pair.source.ids))
            for first in firsts:
                yield pairs[first : first + size]


def prefetched(order: Iterator[list[Pair]]) -> Generator[list[Pair], None, None]:
    """The same endless batches, made a pool ahead in a thread, so that a GPU never waits."""
    thread = ThreadPoolExecutor(1)
    try:
        ahead = deque(thread.submit(order.__next__) for _ in range(_POOL_BATCHES))
        while True:
            ahead.append(thread.submit(order.__next__))
            yield ahead.popleft().result()
    finally:
        thread.shutdown(cancel_futures=True)
