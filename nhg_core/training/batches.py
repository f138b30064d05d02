"""Training batches, in an order that is a function of the seed and the epoch alone."""

import gc
import os
import pickle
import signal
import traceback
from collections.abc import Collection, Generator, Iterator, Sequence
from functools import partial
from itertools import count, repeat
from math import ceil
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple, NoReturn

import numpy as np
from datasets import Dataset

from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.corpus.format import REJECTED_COLUMNS, TEXT_COLUMNS, WEIGHT_COLUMN
from nhg_core.corpus.overlap import WRITTEN_COLUMNS
from nhg_core.errors import InputError
from nhg_core.generation.house_case import without_title_case
from nhg_core.generation.stories import in_usual_case
from nhg_core.models.backbone.prompt import rounded_length, wanted_length
from nhg_core.models.decode_config import MAX_WORDS
from nhg_core.models.folder import Model
from nhg_core.models.vocabulary import UNK_ID, Source, WordVocabulary

_MINUTES_FOR_A_POOL = 30
_POOL_BATCHES = 50  # sorted by length together, so that a batch holds little padding


class TrainingPair(NamedTuple):
    """A source and its reference headline, encoded for one model."""

    source: Source
    words: list[str]  # of the headline, as the model reads them
    ids: list[int]  # of the headline, with its end mark; none for an article without one
    article: str = ""  # as a reward gets it: as written, or tokens joined by spaces
    reference: str = ""  # likewise
    rejected: Sequence[int] = ()  # the ids of a headline that editors turned down
    weight: float = 1.0  # of its loss; the corpus's mean is 1


def make_pair(
    model: Model,
    source_written: str,
    headline_written: str,
    annotations: Annotations = NO_ANNOTATIONS,
    rejected_written: str = "",
    weight: float = 1.0,
) -> TrainingPair:
    """Encode a pair. The source's target length is that of this headline."""
    as_written, article = model.config.as_written, source_written
    if as_written:
        source_written = in_usual_case(source_written, model.text)
    source = model.encode_source(source_written, None, annotations)

    def encoded(headline: str) -> tuple[list[str], list[int]]:
        if as_written and model.text.language.has_english_rules:
            headline = without_title_case(headline, source_written)
        words = model.tokens(headline)[:MAX_WORDS]
        return words, model.vocabulary.encode_target(
            words, source if model.network.copies else None
        )

    words, ids = encoded(headline_written)
    if not source.ids or not words:
        raise InputError("the corpus has a pair with an empty side: prepare it again")
    other = encoded(rejected_written)[1] if rejected_written else ids
    rejected = other if other != ids else ()
    article = article if as_written else " ".join(source.words)
    reference = headline_written if as_written else " ".join(words)
    source = model.with_wanted_bytes(source, _length(model, words, ids, source.gap))
    return TrainingPair(source, words, ids, article, reference, rejected, weight)


def as_decoded(model: Model, pair: TrainingPair) -> TrainingPair:
    """The pair with its source as decoding has it, which is not told the reference's length."""
    length = wanted_length(model.config, model.decode, model.origin)
    return pair._replace(source=model.with_wanted_bytes(pair.source, length))


def _length(model: Model, words: list[str], ids: list[int], gap: int) -> int:
    """The length that a network is told for a headline."""
    if model.config.as_written:
        return rounded_length(len(" ".join(words)))
    sizes = [len(word.encode()) for word in words]
    if isinstance(vocabulary := model.vocabulary, WordVocabulary):  # as the network will count them
        sizes = [
            vocabulary.unknown_bytes if token == UNK_ID else size
            for size, token in zip(sizes, ids, strict=False)
        ]
    return sum(sizes) + gap * (len(sizes) - 1)


def relative_weights(rows: Dataset) -> np.ndarray:
    """Each row's weight over the mean of those that are known. An unknown one is 1."""
    if WEIGHT_COLUMN not in rows.column_names:
        return np.ones(len(rows))
    weights = np.array([float(cell or "nan") for cell in rows[WEIGHT_COLUMN][:]])
    if not (weights > 0).any():
        return np.isnan(weights).astype(float)
    weights /= np.nanmax(weights)  # so that no sum overflows
    return np.nan_to_num(weights / np.nanmean(weights), nan=1.0)


def shuffled_rows(count: int, seed: int, first: Collection[int] = ()) -> list[int]:
    """So many rows in a random order, with those in `first` before the others."""
    order = np.random.default_rng(seed).permutation(count).tolist()
    return sorted(order, key=lambda row: row not in first)


def batches(
    rows: Dataset, model: Model, size: int, seed: int, start: int = 0
) -> Generator[list[TrainingPair], None, None]:
    """Yield batches for ever, ceil(rows / size) in each epoch, skipping the first `start`."""
    columns = TEXT_COLUMNS if model.config.as_written else WRITTEN_COLUMNS
    rejected = REJECTED_COLUMNS[model.config.as_written]
    weights = relative_weights(rows)
    rows = _with_annotations(rows, model, *columns, *{rejected}.intersection(rows.column_names))
    first_epoch, skip = divmod(start, ceil(len(rows) / size))
    for epoch in count(first_epoch):
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(rows))
        for offset in range(0, len(order), size * _POOL_BATCHES):
            chosen = order[offset : offset + size * _POOL_BATCHES]
            batch_starts = random.permutation(range(0, len(chosen), size))
            batch_starts, skip = batch_starts[skip:], max(0, skip - len(batch_starts))
            if not len(batch_starts):
                continue
            pool = rows[chosen.tolist()]
            texts = pool[columns[0]], pool[columns[1]], _annotations(pool, model)
            feedback = pool.get(rejected, repeat("")), weights[chosen].tolist()
            pairs = list(map(partial(make_pair, model), *texts, *feedback))
            pairs.sort(key=lambda pair: len(pair.source.ids))
            for first in batch_starts:
                yield pairs[first : first + size]


def with_unlabelled(
    order: Iterator[list[TrainingPair]],
    rows: Dataset,
    model: Model,
    size: int,
    seed: int,
    start: int = 0,
) -> Generator[list[TrainingPair], None, None]:
    """Add to each batch `size` articles of `rows`, without headlines. Its step decides which."""
    rows = _with_annotations(rows, model, "source_written")
    for step, pairs in enumerate(order, start):
        pool = rows[np.random.default_rng([seed, step, 1]).integers(len(rows), size=size).tolist()]
        annotated = zip(pool["source_written"], _annotations(pool, model), strict=False)
        yield [
            *pairs,
            *(
                TrainingPair(model.encode_source(text, None, annotations), [], [])
                for text, annotations in annotated
            ),
        ]


def _with_annotations(rows: Dataset, model: Model, *columns: str) -> Dataset:
    for name in model.network.required_annotations:
        if name not in rows.column_names:
            # Name all that the network reads, since the setting replaces a preset's list.
            needed = (
                "tags" if column in ("pos", "ner") else column
                for column in model.network.required_annotations
            )
            steps = ",".join(dict.fromkeys(needed))
            raise InputError(
                f"this network reads the column {name}, which the corpus lacks: prepare it with "
                f"--annotate {steps}, or give `nhg run` --set data.annotate={steps}"
            )
    return rows.select_columns([*columns, *model.network.required_annotations])


def _annotations(pool: dict[str, list[str]], model: Model) -> Iterator[Annotations]:
    for row in count():
        yield Annotations(
            **{name: pool[name][row] or "" for name in model.network.required_annotations}
        )


def prefetched(order: Iterator[list[TrainingPair]]) -> Generator[list[TrainingPair], None, None]:
    """The same endless batches, made a pool ahead in a forked process, so that a GPU never waits.

    A thread would share the interpreter's lock with the one that launches the GPU's kernels.
    """
    receiver, sender = Pipe(duplex=False)
    # Stop signals stay blocked in the child. They reach the whole process group, and training
    # may need another batch before it can save.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    child = 0
    try:
        try:
            if not (child := os.fork()):
                _send_pools(order, sender, receiver)
        finally:
            sender.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        while True:
            for batch in map(pickle.loads, _received_pool(receiver)):
                if isinstance(batch, Exception):
                    raise batch
                yield batch
    finally:
        receiver.close()
        if child:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _received_pool(receiver: Connection) -> list[bytes]:
    if not receiver.poll(60 * _MINUTES_FOR_A_POOL):
        raise InputError(
            f"the process that makes the batches has sent none for {_MINUTES_FOR_A_POOL} minutes: "
            "run the same command to resume"
        )
    try:
        return receiver.recv()
    except (EOFError, OSError):
        raise InputError(
            "the process that makes the batches was killed, perhaps for lack of memory: "
            "run the same command to resume"
        ) from None


def _send_pools(
    order: Iterator[list[TrainingPair]], sender: Connection, receiver: Connection
) -> NoReturn:
    """Send pools of batches from the child until it is killed. A fault takes its batch's place."""
    try:
        gc.freeze()  # the parent's garbage may hold a GPU's tensors, which only it can free
        receiver.close()  # so that sending fails once the parent is gone
        while True:
            pool: list[bytes] = []
            try:
                while len(pool) < _POOL_BATCHES:
                    pool.append(pickle.dumps(next(order)))
            except Exception as error:
                error.add_note(f"While making batches:\n{traceback.format_exc()}")
                pool.append(pickle.dumps(error))
            sender.send(pool)
    finally:
        os._exit(0)  # never into the parent's code
