"""Dynamic batching: a bounded queue of requests, of which one thread answers several at once."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from math import ceil

from nhg_core.checks.support import Check
from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.errors import InputError
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor, best_headline
from nhg_core.models.oom import OutOfMemoryError
from nhg_core.serving.schemas import Attribution, HeadlineRequest, HeadlineResponse, ScoredHeadline

_BATCH_ARTICLES = 64  # a request with more is a batch of its own
_PAUSE_SHARE = 0.2  # of the last batch's time
_LONGEST_PAUSE = 0.05  # seconds
_WEIGHT_DIGITS = 4

Outcome = HeadlineResponse | Exception


def answer_all(predictor: Predictor, requests: Sequence[HeadlineRequest]) -> list[Outcome]:
    """Answer requests that have the same options with one search.

    If that fails, each is tried alone, so that only the one at fault gets the error.
    """
    try:
        articles = [article for request in requests for article in request.articles]
        options = requests[0].options()
        ranked = predictor.generate(articles, options)
        checked = zip(ranked, predictor.check(articles, ranked, options), strict=True)
        return [
            _response(predictor, request, list(islice(checked, len(request.articles))))
            for request in requests
        ]
    except BaseException as error:  # a tokenizer's panic is no Exception, and would end the queue
        if len(requests) == 1:
            return [_for_a_future(error)]
    return [outcome for request in requests for outcome in answer_all(predictor, [request])]


def _for_a_future(error: BaseException) -> Exception:
    """Wrap an error, as a future refuses StopIteration, and SystemExit stops the event loop."""
    if isinstance(error, InputError) and not isinstance(error, OutOfMemoryError):
        return error
    failure = RuntimeError("the search failed")
    failure.__cause__ = error
    return failure


def _response(
    predictor: Predictor,
    request: HeadlineRequest,
    checked: list[tuple[list[RankedHeadline], list[Check]]],
) -> HeadlineResponse:
    ranked, best = [row for row, _ in checked], [checks[0].to_json() for _, checks in checked]
    response = HeadlineResponse(
        headlines=list(map(best_headline, ranked)),
        support=[check["support"] for check in best],
        warnings=[check["warnings"] for check in best],
        candidates=None,
        version=predictor.version,
    )
    if not (request.candidates or request.attribution):
        return response
    response.candidates = listed = [
        [
            ScoredHeadline(
                headline=c.headline, score=c.score, log_prob=c.log_prob, **check.to_json()
            )
            for c, check in zip(row, checks, strict=False)  # without candidates, a check says why
        ]
        for row, checks in checked
    ]
    if request.attribution and any(ranked):
        maps = predictor.attention_maps([candidate for row in ranked for candidate in row])
        for scored, each in zip(chain.from_iterable(listed), maps, strict=True):
            weights = [[round(weight, _WEIGHT_DIGITS) for weight in row] for row in each.weights]
            scored.attribution = Attribution(**each._replace(weights=weights)._asdict())
    return response


class QueueFull(Exception):
    """The queue has no room for a request."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds  # until the queue may have emptied


@dataclass(eq=False)
class _Queued:
    request: HeadlineRequest
    options: GenerationOptions
    size: int
    done: asyncio.Future[HeadlineResponse]


class Batcher:
    """Queues requests, and answers them in batches. Only `answer` runs off the event loop."""

    def __init__(
        self, answer: Callable[[Sequence[HeadlineRequest]], list[Outcome]], max_queue: int
    ) -> None:
        self._answer, self._max_queue = answer, max_queue
        self._jobs: list[_Queued] = []
        self._arrival = asyncio.Event()
        self._seconds_per_article = 0.0

    @property
    def waiting(self) -> int:
        """The number of articles in the queue."""
        return sum(job.size for job in self._jobs)

    async def submit(self, request: HeadlineRequest) -> HeadlineResponse:
        """Queue a request and await its answer. An empty queue has room for any request.

        Cancelling the call takes the request out of the queue.
        """
        size = max(len(request.articles), 1)
        if self._jobs and self.waiting + size > self._max_queue:
            raise QueueFull(max(ceil(self.waiting * self._seconds_per_article), 1))
        job = _Queued(request, request.options(), size, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._arrival.set()
        try:
            return await job.done
        finally:
            if job in self._jobs:
                self._jobs.remove(job)

    async def run(self) -> None:
        """Answer batches until cancelled."""
        loop = asyncio.get_running_loop()
        thread = ThreadPoolExecutor(1, "model")
        try:
            while True:
                await self._until_there_are(1)
                batch, start = self._take(), time.monotonic()
                requests = [job.request for job in batch]
                outcomes = await loop.run_in_executor(thread, self._answer, requests)
                seconds = time.monotonic() - start
                self._seconds_per_article = seconds / sum(job.size for job in batch)
                for job, outcome in zip(batch, outcomes, strict=True):
                    _settle(job, outcome)
                await self._await_return(len(batch), seconds)
        finally:
            thread.shutdown(wait=False)  # a search cannot be interrupted, and must not delay a stop

    async def _await_return(self, answered: int, seconds: float) -> None:
        """Clients that were just answered tend to ask again at once, so they get a moment.

        Without it they would split into two groups that take turns, each a half-empty batch.
        A lone client never waits: its own next request ends the pause.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_PAUSE_SHARE * seconds, _LONGEST_PAUSE)):
                await self._until_there_are(len(self._jobs) + answered)

    async def _until_there_are(self, requests: int) -> None:
        while len(self._jobs) < requests and self.waiting < _BATCH_ARTICLES:
            self._arrival.clear()
            await self._arrival.wait()

    def _take(self) -> list[_Queued]:
        """The oldest request, so that none starves, and those that can share its search."""
        first, *others = self._jobs
        batch, room, self._jobs = [first], _BATCH_ARTICLES - first.size, []
        for job in others:
            if job.options == first.options and job.size <= room:
                batch.append(job)
                room -= job.size
            else:
                self._jobs.append(job)
        return batch


def _settle(job: _Queued, outcome: Outcome) -> None:
    if job.done.cancelled():
        return
    if isinstance(outcome, Exception):
        job.done.set_exception(outcome)
    else:
        job.done.set_result(outcome)
