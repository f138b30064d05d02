"""Beam search over any number of texts: in batches, in a chosen precision, and with retries."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import torch

from nhg_core.decoding.beam_search import beam_search
from nhg_core.decoding.constraints import Constraint, Hypothesis, SearchRequest
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.decoding.reply_spelling import speller_for
from nhg_core.decoding.spelling import Join
from nhg_core.kernels.cuda import without_tf32
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.models.interface import HeadlineModel, pad, select_batch
from nhg_core.models.oom import how_to_free, is_oom, report_oom
from nhg_core.pausing import may_pause
from nhg_core.progress import Progress
from nhg_core.runtime import search_precision

# Of one network, by precision: what searches in its place, and the context in which that runs.
ConvertedWeights = dict[str, tuple[HeadlineModel, AbstractContextManager[object]]]

# A wide beam makes batches smaller, so memory stays bounded. A GPU that runs out says so, and the
# batch is halved, but Linux would kill the process.
_MAX_BATCH_HYPOTHESES = 1_000
_MAX_GPU_BATCH_HYPOTHESES = 10_000
_RETRY_BEAM = 8
_MOST_WORKERS = 4  # more would mostly wait for Python's lock
_LEAST_FOR_A_WORKER = 8  # sources; with fewer, reading the weights takes longer than multiplying


class SearchRules(NamedTuple):
    """How headlines are spelt, and the constraints that they are held to."""

    join: Join
    is_printed: bool  # whether they are for readers, and so have whole words and no <unk>
    hard: Sequence[Constraint]  # never given up
    soft: Sequence[Constraint]  # given up for a source that has no headline under them
    retry_beam: int = 0  # if given, a source with no headline is always searched again, so wide
    beams_per_source: int = 1  # more, where a constraint requires words
    keeps_min_words: bool = False  # whether too short a headline is worse than none
    relaxes_first: bool = False  # whether the soft ones are given up before the beam is widened


class BatchedSearch:
    """Runs `beam_search` over many texts, and searches again where a text gets no headline.

    Later searches drop the soft constraints and widen the beam, and the last also drops the least
    length. The weights that `converted` keeps must not change while this lives.
    """

    def __init__(
        self,
        model: Model,
        config: DecodeConfig,
        n_best: int,
        rules: SearchRules,
        converted: ConvertedWeights,
    ) -> None:
        network, vocabulary = model.network, model.vocabulary
        replaces = (config.replace_unknown or rules.is_printed) and not vocabulary.is_subword
        self._model, self._n_best, self._rules = model, n_best, rules
        self._config = config = config.model_copy(update={"replace_unknown": replaces})
        self._retry = config.model_copy(
            update={"beam": max(config.beam, rules.retry_beam or _RETRY_BEAM)}
        )
        self._remedy = f"lower the beam, or {how_to_free(network.device)}"
        with report_oom("the search", self._remedy):
            self._length_mask = LengthMask(
                vocabulary, config, model.separator, network.device, rules.is_printed
            )
        is_gpu = network.device.type == "cuda"
        hypotheses = _MAX_GPU_BATCH_HYPOTHESES if is_gpu else _MAX_BATCH_HYPOTHESES
        widest = (
            self._retry.beam * rules.beams_per_source if rules.beams_per_source > 1 else config.beam
        )
        self._batch_size = max(1, min(config.batch_size, hypotheses // widest))
        precision = search_precision(config.precision, network.device)
        if precision not in converted:
            with report_oom("the search", self._remedy):
                converted[precision] = _converted(network, precision)
        self._network, self._in_precision = converted[precision]

    def search(
        self, texts: Sequence[str], request_for: Callable[[int], SearchRequest]
    ) -> list[list[Hypothesis]]:
        """The hypotheses of each tokenised text, given by its index to `request_for`.

        An empty text gets none.
        """
        # A Source is many times the size of its text, so only those being searched exist.
        lengths = [len(self._model.encode_source(text).ids) for text in texts]
        rows = sorted((row for row, size in enumerate(lengths) if size), key=lengths.__getitem__)
        workers = self._workers(len(rows))
        batches, tokenizer_lock = self._batches(rows, workers), threading.Lock()

        def search_rows(batch: list[int]) -> list[list[Hypothesis]]:
            with report_oom("the search", self._remedy):
                with tokenizer_lock:  # to cut a long text it changes a setting that threads share
                    requests = [request_for(row) for row in batch]
                return self._search_within_memory(requests)

        results: list[list[Hypothesis]] = [[] for _ in texts]
        progress = Progress("decoded", len(rows), "articles")
        with _map_in(workers) as mapped:
            for batch, beams in zip(batches, mapped(search_rows, batches), strict=True):
                for row, hypotheses in zip(batch, beams, strict=True):
                    results[row] = hypotheses
                progress.advance(len(batch))
        return results

    def _workers(self, sources: int) -> int:
        """How many batches to search at a time, each on one of torch's threads."""
        threads = torch.get_num_threads()
        has_enough = min(sources, self._batch_size) >= threads * _LEAST_FOR_A_WORKER
        is_worthwhile = has_enough and threads <= _MOST_WORKERS and not may_pause()
        return threads if is_worthwhile and self._network.has_independent_batches else 1

    def _batches(self, rows: list[int], workers: int) -> list[list[int]]:
        """Split rows that are in order of length. Workers share each part evenly."""
        if workers == 1:
            size = self._batch_size
        else:
            size = ceil(len(rows) / ceil(len(rows) / self._batch_size))
        parts = (rows[start : start + size] for start in range(0, len(rows), size))
        return [
            part[worker::workers] for part in parts for worker in range(min(workers, len(part)))
        ]

    def _search_within_memory(self, requests: list[SearchRequest]) -> list[list[Hypothesis]]:
        """A batch that does not fit is searched in halves."""
        try:
            with self._in_precision, torch.no_grad():
                return self._search_batch(requests)
        except (MemoryError, RuntimeError) as error:
            if len(requests) == 1 or not is_oom(error):
                raise
        # Out here, the failed attempt's traceback no longer holds its tensors.
        middle = len(requests) // 2
        halves = requests[:middle], requests[middle:]
        return [hypotheses for half in halves for hypotheses in self._search_within_memory(half)]

    def _search_batch(self, requests: list[SearchRequest]) -> list[list[Hypothesis]]:
        model, rules = self._model, self._rules
        network = self._network.eval()
        speller = speller_for(model.vocabulary, rules.join, model.text)
        sources = pad([request.source.ids for request in requests], network.device)
        # TensorFloat-32 rounds enough to make a search depend on what else is in the batch.
        with without_tf32(network.device):
            encoding = network.encode(sources, [request.source for request in requests])
        results: list[list[Hypothesis]] = [[] for _ in requests]

        def attempt(
            chosen: dict[int, SearchRequest],
            config: DecodeConfig,
            constraints: Sequence[Constraint],
        ) -> None:
            chosen = {row: request for row, request in chosen.items() if not results[row]}
            if not chosen:
                return
            encoded, ids = encoding, sources
            if len(chosen) < len(requests):
                rows = pad([list(chosen)], network.device)[0]
                encoded, ids = select_batch(encoding, rows), sources[rows]
            options = config, self._length_mask, self._n_best, constraints, speller
            batch = beam_search(network, encoded, ids, list(chosen.values()), *options)
            for row, hypotheses in zip(chosen, batch, strict=True):
                results[row] = hypotheses

        by_row = dict(enumerate(requests))
        attempt(by_row, self._config, [*rules.hard, *rules.soft])
        if rules.soft and rules.relaxes_first:
            attempt(by_row, self._config, rules.hard)
        if rules.soft or rules.retry_beam > self._config.beam:
            attempt(by_row, self._retry, rules.hard)
        any_length = {
            row: replace(request, min_words=1, ends_at_max_bytes=False, must_fill=False)
            for row, request in by_row.items()
            if (request.min_words > 1 and not rules.keeps_min_words) or request.ends_at_max_bytes
        }
        attempt(any_length, self._retry, rules.hard)
        return results


@contextmanager
def _map_in(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` over so many threads, in each of which torch uses no others."""
    if workers == 1:
        yield map
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # which new threads inherit
    pool = ThreadPoolExecutor(workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _converted(
    network: HeadlineModel, precision: str
) -> tuple[HeadlineModel, AbstractContextManager[object]]:
    if precision == "int8" and (rebuilt := network.in_int8()):
        return rebuilt, nullcontext()
    return network, LinearPrecision(precision, network.has_outliers)
