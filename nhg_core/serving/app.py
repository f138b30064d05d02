"""The server's routes, their error responses, and their Prometheus metrics."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import ClientDisconnect

from nhg_core import __version__
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.serving.batching import Batcher, Outcome, QueueFull, answer_all
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.http import LocalOnly, json_checks, parse, read_body, token_checks
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.serving.page import add_page
from nhg_core.serving.schemas import (
    ErrorResponse,
    HeadlineRequest,
    HeadlineResponse,
    Health,
    limited_request,
)

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_ARTICLES = tuple(2**power for power in range(9))
_CLIENT_LEFT = 499  # as nginx counts it
_ERRORS = {
    400: "The body is not JSON.",
    408: "The body came too slowly.",
    413: "The body is too large.",
    422: "A field is wrong or over its limit, or the model cannot meet the options.",
    429: "The queue is full. Retry-After says when to try again.",
    503: "The server stopped before it could answer.",
}


class ServerMetrics(Collector):
    """What the server tells Prometheus about its requests, its queue and its model."""

    def __init__(self, provider: ModelProvider, waiting: Callable[[], int]) -> None:
        self._provider, self._waiting = provider, waiting
        self.registry = own = CollectorRegistry()
        self.requests = Counter("nhg_requests", "Requests for headlines.", ["status"], registry=own)
        self.seconds = Histogram(
            "nhg_request_seconds",
            "Seconds that successful requests took.",
            buckets=_SECONDS,
            registry=own,
        )
        self.batches = Histogram(
            "nhg_batch_articles", "Articles searched together.", buckets=_ARTICLES, registry=own
        )
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[Metric]:
        provider = self._provider
        yield GaugeMetricFamily("nhg_queue_articles", "Articles that wait.", self._waiting())
        if provider.predictor.version is not None:
            yield GaugeMetricFamily(
                "nhg_model_version", "The version that answers.", provider.predictor.version
            )
            yield GaugeMetricFamily(
                "nhg_model_stale",
                "1 if it may not be the live version.",
                int(bool(provider.problem)),
            )
            yield CounterMetricFamily(
                "nhg_model_load_failures", "Failed tries at a live version.", provider.failed_loads
            )


def build_app(
    provider: ModelProvider,
    config: ServeConfig,
    token: str | None = None,
    loopback_host: str | None = "localhost",
) -> FastAPI:
    """Build the FastAPI application.

    `loopback_host` is the server's name on loopback, or None if other machines can reach it.
    """

    def answer(requests: Sequence[HeadlineRequest]) -> list[Outcome]:
        metrics.batches.observe(sum(len(request.articles) for request in requests))
        return answer_all(provider.predictor, requests)

    batcher = Batcher(answer, config.max_queue)
    metrics = ServerMetrics(provider, lambda: batcher.waiting)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        batching = asyncio.create_task(batcher.run())
        with provider.kept_current():
            yield
        batching.cancel()
        with suppress(asyncio.CancelledError):
            await batching

    app = FastAPIOffline(title="NHG", version=__version__, lifespan=lifespan, redoc_url=None)
    schema, token_dependencies = limited_request(config), token_checks(token)
    unknown = {401: "The bearer token is missing or wrong."} if token_dependencies else {}
    foreign = {} if token_dependencies else {415: "The Content-Type is not application/json."}
    if token is None and loopback_host is not None:
        app.add_middleware(LocalOnly, host=loopback_host)
        foreign[403] = "The Host or the Origin is not this server's."
    body = {
        "required": True,
        "content": {"application/json": {"schema": schema.model_json_schema()}},
    }

    async def headlines(request: Request) -> HeadlineResponse:
        """Write a headline for each article."""
        asked = parse(await read_body(request, config), schema)
        return await _unless_abandoned(request, batcher.submit(asked))

    app.router.add_api_route(
        "/v1/headlines",
        headlines,
        methods=["POST"],
        dependencies=token_dependencies or json_checks(),
        response_model_exclude_none=True,
        responses=_described(_ERRORS | unknown | foreign),
        openapi_extra={"requestBody": body},
        route_class_override=_accounted_route(metrics),
    )

    @app.head("/healthz", include_in_schema=False)  # as `wget --spider` and uptime monitors ask
    @app.get("/healthz", response_model_exclude_none=True)
    async def health() -> Health:
        """Which model answers. It needs no token."""
        predictor, problem = provider.predictor, provider.problem
        return Health(
            status="degraded" if problem else "ok",
            language=predictor.model.text.language,
            version=predictor.version,
            problem=problem,
        )

    @app.get(
        "/metrics",
        dependencies=token_dependencies,
        response_class=PlainTextResponse,
        responses=_described(unknown),
    )
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    add_page(app)
    return app


def _described(errors: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    content = {"application/json": {"schema": ErrorResponse.model_json_schema()}}
    return {status: {"description": text, "content": content} for status, text in errors.items()}


async def _unless_abandoned(
    request: Request, answer: Awaitable[HeadlineResponse]
) -> HeadlineResponse:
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
                except (Exception, asyncio.CancelledError) as error:
                    failure = _http_error(error)
                    metrics.requests.labels(failure.status_code).inc()
                    raise failure from None
                metrics.requests.labels(response.status_code).inc()
                metrics.seconds.observe(time.monotonic() - start)
                return response

            return accounted

    return AccountedRoute


def _http_error(error: BaseException) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case InputError():
            return HTTPException(422, str(error))
        case QueueFull(seconds=seconds):
            cause = f"the queue is full: try again in {seconds} s"
            return HTTPException(429, cause, {"Retry-After": str(seconds)})
        case ClientDisconnect():
            return HTTPException(_CLIENT_LEFT, "the client left")
        case asyncio.CancelledError():  # by uvicorn, when the time to finish is up
            cause = "the server stopped before it could answer: try again"
            return HTTPException(503, cause, {"Retry-After": "1", "Connection": "close"})
    log.error("a request failed", exc_info=error)
    return HTTPException(500, "the model failed on this request; the server's log has the cause")
