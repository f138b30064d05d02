"""The web page, which is a few files served as they are, and the OpenAPI page."""

import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from hashlib import sha256
from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html

DOCS_FILES = "static-offline-docs"  # the folder in which fastapi_offline serves Swagger UI

_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/answer.js": ("answer.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
[_INLINE_SCRIPT] = re.findall(
    "<script>(.*?)</script>", files(__name__).joinpath("index.html").read_text("utf-8")
)
_INLINE_HASH = b64encode(sha256(_INLINE_SCRIPT.encode()).digest()).decode()
_HEADERS = {
    # With trusted types required and none allowed, no script can turn a string into markup.
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' 'sha256-{_INLINE_HASH}'; style-src 'self'; "
        "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # under no-referrer, a browser may send `Origin: null`
    "Cache-Control": "no-cache",
}


def add_pages(app: FastAPI) -> None:
    """Add the routes of both pages. Their links are relative, so they work under any prefix."""
    for path, (name, kind) in _FILES.items():
        send = _sender(name, kind)
        app.add_api_route(path, send, methods=["GET", "HEAD"], include_in_schema=False)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="NHG: the API",
            swagger_js_url=f"{DOCS_FILES}/swagger-ui-bundle.js",
            swagger_css_url=f"{DOCS_FILES}/swagger-ui.css",
            swagger_favicon_url="icon.svg",
        )


def _sender(name: str, kind: str) -> Callable[[], Awaitable[Response]]:
    content = files(__name__).joinpath(name).read_bytes()

    async def send() -> Response:
        return Response(content, headers=_HEADERS, media_type=kind)

    return send
