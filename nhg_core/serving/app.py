"""The application: NHG's own routes, beside those of the standard protocols and the pages."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from nhg_core import __version__
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.errors import error_response
from nhg_core.serving.http import LocalOnly, WithoutPrefix, parse, read_body
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.serving.open_inference import add_open_inference
from nhg_core.serving.openai_api import add_openai
from nhg_core.serving.page import DOCS_FILES, add_pages
from nhg_core.serving.schemas import ErrorResponse, HeadlineResponse, Health
from nhg_core.serving.service import MODEL_NAME, HeadlineService

_DESCRIPTION = (
    "The server also speaks the Open Inference Protocol under `/v2`, and OpenAI's API at "
    f"`/v1/chat/completions` and `/v1/completions`. There its model is named `{MODEL_NAME}`."
)
_ERRORS = {
    400: "The body is not JSON.",
    408: "The body came too slowly.",
    413: "The body is too large.",
    415: "The body is compressed, or without a token its Content-Type is not application/json.",
    422: "A field is wrong or over its limit, or the model cannot meet the options.",
    429: "The queue is full. Retry-After says when to try again.",
    503: "The server has no model yet, or stopped before it could answer.",
}
_NO_TOKEN = {401: "The bearer token is missing or wrong."}
_BEFORE_A_LAST_SLASH = re.compile(r"/([^/]+)/\Z")


def build_app(
    provider: ModelProvider,
    config: ServeConfig,
    token: str | None = None,
    loopback_host: str | None = "localhost",
) -> FastAPI:
    """Build the FastAPI application.

    `loopback_host` is the server's name on loopback, or None if other machines can reach it.
    """
    service = HeadlineService(provider, config, token)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        batching = asyncio.create_task(service.batcher.run())
        with provider.kept_current():
            yield
        batching.cancel()
        with suppress(asyncio.CancelledError):
            await batching

    # A proxy may put any prefix before the paths, so no link or redirect may be absolute.
    app = FastAPIOffline(
        title="NHG",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url=f"/{DOCS_FILES}",
        servers=[{"url": "./"}],
        redirect_slashes=False,
    )

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        path = request.scope["path"]
        if error.status_code == 404 and (last := _BEFORE_A_LAST_SLASH.search(path)):
            return RedirectResponse(f"../{quote(last[1])}")
        return error_response(path, error)

    refusals = {} if token is None else _NO_TOKEN
    if token is None and loopback_host is not None:
        app.add_middleware(LocalOnly, host=loopback_host)
        refusals = {403: "The Host or the Origin is not this server's."}
    if config.path_prefix:
        app.add_middleware(WithoutPrefix, prefix=config.path_prefix)
    _add_headlines(app, service, _ERRORS | refusals)
    _add_monitoring(app, service)
    add_open_inference(app, service)
    add_openai(app, service)
    add_pages(app)
    return app


def _add_headlines(app: FastAPI, service: HeadlineService, errors: dict[int, str]) -> None:
    async def headlines(request: Request) -> HeadlineResponse:
        """Write a headline for each article."""
        asked = parse(await read_body(request, service.config), service.schema)
        predictor = service.predictor()
        answers = await service.answer(request, predictor, asked)
        checks = [answer.check.to_json() for answer in answers]
        lists_candidates = asked.candidates or asked.attribution
        return HeadlineResponse(
            headlines=[answer.headline for answer in answers],
            support=[check["support"] for check in checks],
            warnings=[check["warnings"] for check in checks],
            candidates=[answer.candidates for answer in answers] if lists_candidates else None,
            sentences=[answer.sentences for answer in answers] if asked.sentences else None,
            version=predictor.version,
        )

    content = {"application/json": {"schema": service.schema.model_json_schema()}}
    app.router.add_api_route(
        "/v1/headlines",
        headlines,
        response_model_exclude_none=True,
        responses=_described(errors),
        openapi_extra={"requestBody": {"required": True, "content": content}},
        **service.route_options(always_json=True),
    )


def _add_monitoring(app: FastAPI, service: HeadlineService) -> None:
    @app.head("/healthz", include_in_schema=False)  # as `wget --spider` and uptime monitors ask
    @app.get(
        "/healthz",
        response_model_exclude_none=True,
        responses={503: {"model": Health, "description": "The server has no model yet."}},
    )
    async def health(response: Response) -> Health:
        """Which model answers. It needs no token."""
        predictor, problem = service.provider.predictor, service.provider.problem
        if predictor is None:
            response.status_code = 503
            return Health(status="waiting", problem=problem)
        return Health(
            status="degraded" if problem else "ok",
            language=predictor.model.text.language,
            version=predictor.version,
            problem=problem,
        )

    @app.get(
        "/metrics",
        dependencies=service.token_checks,
        response_class=PlainTextResponse,
        responses=_described(_NO_TOKEN if service.token_checks else {}),
    )
    async def prometheus_metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _described(errors: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    content = {"application/json": {"schema": ErrorResponse.model_json_schema()}}
    return {status: {"description": text, "content": content} for status, text in errors.items()}
