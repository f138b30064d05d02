"""Dynamic batching: a bounded queue of requests, in which short ones pass long ones.

Requests for one article are batched, and go first. Longer ones are split into parts, and take
turns. A part pauses at each step of its search if a one-article request is waiting, so such a
request waits only for the longest stretch without a pause, which is mostly the encoder's. Parts
are as large as keeps that stretch short. Only one thread uses the model at a time.
"""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil

from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.serving.answers import Answer, Outcome, answer_all
from nhg_core.serving.schemas import HeadlineRequest

_BATCH_ARTICLES = 64
_RETURN_SHARE = 0.2  # of a batch's time, for which its clients' next requests are awaited
_LONGEST_RETURN = 0.05  # seconds
_STRETCH_SECONDS = 0.4  # that a part may run without a pause; on a slow model, one article's time
_PART_SHARE = 0.5  # of a batch's time, for which parts then run without giving way
# An article's cost grows with its length, up to about the characters that a model reads.
_SHORT_ARTICLE, _LONG_ARTICLE = 100, 500
# The checks read all of an article, without a pause and at one speed whatever the model.
_PART_CHARACTERS = 150_000


class QueueFull(Exception):
    """The queue has no room for a request."""

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds  # until the queue may have emptied


@dataclass(eq=False)
class _Queued:
    predictor: Predictor  # one version answers all of a request
    request: HeadlineRequest
    options: GenerationOptions
    done: asyncio.Future[list[Answer]]
    taken: int = 0  # articles that are being searched, or have been
    answers: list[Answer] = field(default_factory=list)

    @property
    def left(self) -> list[str]:
        return self.request.articles[self.taken :]

    def shares_search(self, other: "_Queued") -> bool:
        return self.predictor is other.predictor and self.options == other.options

    def cost(self, article: str) -> int:
        return min(max(len(article), _SHORT_ARTICLE), _LONG_ARTICLE) * self.options.candidates

    def take(self, count: int) -> HeadlineRequest:
        articles, self.taken = self.left[:count], self.taken + count
        return self.request.model_copy(update={"articles": articles})

    def settle(self, outcome: Outcome) -> None:
        if self.done.done():  # the client has left
            return
        if isinstance(outcome, Exception):
            self.done.set_exception(outcome)
            return
        self.answers += outcome
        if not self.left:
            self.done.set_result(self.answers)


_Batch = dict[_Queued, HeadlineRequest]  # the articles that are taken of each request


class Batcher:
    """Queues requests, and answers them in batches. `on_batch` is told each batch's size."""

    def __init__(self, max_queue: int, on_batch: Callable[[int], None]) -> None:
        self._max_queue, self._on_batch = max_queue, on_batch
        self._short: list[_Queued] = []
        self._long: list[_Queued] = []
        self._arrival = asyncio.Event()
        # A paused part keeps its thread, and with it torch's modes, such as the precision.
        self._batch_thread = ThreadPoolExecutor(1, "model")
        self._part_thread = ThreadPoolExecutor(1, "model")
        self._part_cost: float = _LONG_ARTICLE  # the most that the next part may cost
        self._parts_run_until = 0.0  # so that a stream of short requests cannot starve long ones
        self._seconds_per_article = 0.0

    @property
    def waiting(self) -> int:
        """The number of articles in the queue."""
        return len(self._short) + sum(len(job.left) for job in self._long)

    async def submit(self, predictor: Predictor, request: HeadlineRequest) -> list[Answer]:
        """Queue a request and await its answers. An empty queue has room for any request.

        Cancelling the call takes the request, or what is left of it, out of the queue.
        """
        size, waiting = max(len(request.articles), 1), self.waiting
        if waiting and waiting + size > self._max_queue:
            raise QueueFull(max(ceil(waiting * self._seconds_per_article), 1))
        done = asyncio.get_running_loop().create_future()
        job = _Queued(predictor, request, request.options(), done)
        queue = self._short if size == 1 else self._long
        queue.append(job)
        self._arrival.set()
        try:
            return await done
        finally:
            if job in queue:
                queue.remove(job)

    async def run(self) -> None:
        """Answer requests until cancelled."""
        try:
            while True:
                await self._until(lambda: bool(self._short or self._long))
                if self._long and not self._is_turn_of_short():
                    await self._answer_part()
                else:
                    await self._answer_short()
        finally:  # a search cannot be stopped, and must not delay the server's end
            self._batch_thread.shutdown(wait=False)
            self._part_thread.shutdown(wait=False)

    def _is_turn_of_short(self) -> bool:
        return bool(self._short) and time.monotonic() >= self._parts_run_until

    async def _answer_short(self) -> None:
        """Answer the oldest short request, with those that can share its search."""
        jobs = [job for job in self._short if job.shares_search(self._short[0])][:_BATCH_ARTICLES]
        if not jobs:  # their clients left while a part was pausing for them
            return
        self._short[:] = [job for job in self._short if job not in jobs]
        start = time.monotonic()
        await self._answer({job: job.take(1) for job in jobs}, self._batch_thread, answer_all)
        seconds = time.monotonic() - start
        if self._long:
            self._parts_run_until = time.monotonic() + _PART_SHARE * seconds
        else:
            await self._await_return(len(jobs), seconds)

    async def _await_return(self, answered: int, seconds: float) -> None:
        """Clients that were just answered tend to ask again at once, so they get a moment.

        Without it they would split into two groups that take turns, each a half-empty batch.
        A lone client never waits: its own next request ends the wait.
        """
        expected = min(len(self._short) + answered, _BATCH_ARTICLES)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_RETURN_SHARE * seconds, _LONGEST_RETURN)):
                await self._until(lambda: len(self._short) >= expected or bool(self._long))

    async def _answer_part(self) -> None:
        """Answer one part of the long requests, and size the next by its longest stretch."""
        loop, stretches, resumed = asyncio.get_running_loop(), [], time.monotonic()

        def pause() -> None:  # in the part's thread
            nonlocal resumed
            stretches.append(time.monotonic() - resumed)
            if self._is_turn_of_short():
                asyncio.run_coroutine_threadsafe(self._answer_short(), loop).result()
            resumed = time.monotonic()

        def answer(predictor: Predictor, requests: list[HeadlineRequest]) -> list[Outcome]:
            with predictor.giving_way(pause):
                return answer_all(predictor, requests)

        part, cost = self._take_part()
        await self._answer(part, self._part_thread, answer)
        stretches.append(time.monotonic() - resumed)
        headlines = sum(len(own.articles) * job.options.candidates for job, own in part.items())
        allowed = max(_STRETCH_SECONDS, sum(stretches) / headlines)
        # A small part says little about a large one, so the size at most doubles.
        fitting = cost * allowed / max(stretches)
        self._part_cost = min(fitting, max(self._part_cost, 2 * cost))
        # A request that got a turn goes behind the others.
        self._long.sort(key=part.__contains__)
        self._long[:] = [job for job in self._long if job.left and not job.done.done()]

    def _take_part(self) -> tuple[_Batch, int]:
        """Articles of the first long request, and of others while there is room, and their cost."""
        part, cost, size, room = {}, 0, 0, _PART_CHARACTERS
        for job in filter(self._long[0].shares_search, self._long):
            count = 0
            for article in job.left[: _BATCH_ARTICLES - size]:
                if cost and (cost + job.cost(article) > self._part_cost or len(article) > room):
                    break
                cost, count, room = cost + job.cost(article), count + 1, room - len(article)
            if count:
                part[job], size = job.take(count), size + count
        return part, cost

    async def _answer(
        self,
        batch: _Batch,
        thread: ThreadPoolExecutor,
        answer: Callable[[Predictor, list[HeadlineRequest]], list[Outcome]],
    ) -> None:
        predictor, requests = next(iter(batch)).predictor, [*batch.values()]
        self._on_batch(size := sum(len(request.articles) for request in requests))
        start = time.monotonic()
        outcomes = await asyncio.wrap_future(thread.submit(answer, predictor, requests))
        self._seconds_per_article = (time.monotonic() - start) / max(size, 1)
        for job, outcome in zip(batch, outcomes, strict=True):
            job.settle(outcome)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._arrival.clear()
            await self._arrival.wait()
