"""What every protocol's routes share: the model, the queue, the limits, the token and metrics."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from nhg_core.generation.predictor import Predictor
from nhg_core.serving.answers import Answer
from nhg_core.serving.batching import Batcher, QueueFull
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.errors import error_response, http_error, in_plain_words
from nhg_core.serving.http import json_checks, token_checks
from nhg_core.serving.metrics import ServerMetrics
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.serving.schemas import HeadlineOptions, HeadlineRequest, limited_request

MODEL_NAME = "nhg"  # in the standard protocols


class HeadlineService:
    """Answers requests for headlines, once a route has read them."""

    def __init__(self, provider: ModelProvider, config: ServeConfig, token: str | None) -> None:
        self.provider, self.config = provider, config
        self.schema = limited_request(config)
        self.token_checks = token_checks(token)
        self.metrics: ServerMetrics = ServerMetrics(provider, lambda: self.batcher.waiting)
        self.batcher = Batcher(config.max_queue, self.metrics.batches.observe)

    def predictor(self) -> Predictor:
        """The model that answers now, or status 503 while there is none."""
        if (predictor := self.provider.predictor) is None:
            cause = f"the server has no model yet: {self.provider.problem}"
            raise HTTPException(503, cause, {"Retry-After": f"{self.config.poll_seconds:.0f}"})
        return predictor

    def request_for(
        self, articles: list[Any], options: HeadlineOptions, candidates: int | None = None
    ) -> HeadlineRequest:
        """Another protocol's request as one of ours, under the same limits."""
        given = options.model_dump(include=set(HeadlineOptions.model_fields))
        with in_plain_words():
            return self.schema(articles=articles, candidates=candidates, **given)

    async def answer(
        self, request: Request, predictor: Predictor, asked: HeadlineRequest
    ) -> list[Answer]:
        """Queue a request whose body has been read, and await an answer for each article."""
        try:
            return await _unless_abandoned(request, self.batcher.submit(predictor, asked))
        except QueueFull as full:
            cause = f"the queue is full: try again in {full.seconds} s"
            raise HTTPException(429, cause, {"Retry-After": str(full.seconds)}) from None

    def route_options(self, *, always_json: bool = False) -> dict[str, Any]:
        """The arguments of `add_api_route` for a route that asks for headlines."""
        return {
            "methods": ["POST"],
            "dependencies": self.token_checks or json_checks(always=always_json),
            "route_class_override": _accounted_route(self.metrics),
        }


def check_model_name(name: str) -> None:
    """Answer a request for another model than the server's with status 404."""
    if name != MODEL_NAME:
        raise HTTPException(404, f"there is no such model: this server's is named {MODEL_NAME}")


async def _unless_abandoned(request: Request, answer: Awaitable[list[Answer]]) -> list[Answer]:
    """Await an answer, and cancel it if the client leaves.

    Otherwise clients that time out and retry would fill the queue with work that nobody awaits.
    """
    # After the body, the only message left to receive is that the client has gone.
    work, departure = asyncio.ensure_future(answer), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, departure], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        work.cancel()
        departure.cancel()


def _accounted_route(metrics: ServerMetrics) -> type[APIRoute]:
    """A route that gives each failure a status and a cause, and counts every outcome."""

    class AccountedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Any]:
            handle = super().get_route_handler()

            async def accounted(request: Request) -> Response:
                start = time.monotonic()
                try:
                    response = await handle(request)
                    metrics.seconds.observe(time.monotonic() - start)
                except (Exception, asyncio.CancelledError) as error:
                    response = error_response(request.scope["path"], http_error(error))
                metrics.requests.labels(response.status_code).inc()
                return response

            return accounted

    return AccountedRoute
