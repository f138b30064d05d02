"""The HTTP layer under the routes: who may ask, how a body is read, and the listening socket.

The holders of the bearer token may use the server. Without a token, only this machine's own
programs may.
"""

import asyncio
import hmac
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from nhg_core.errors import InputError
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.errors import error_response, in_plain_words

TOKEN_VARIABLE = "NHG_SERVE_TOKEN"

_PROBES = "/healthz", "/v2/health/live", "/v2/health/ready"
_TOKEN = re.compile("[!-~]+")
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.IGNORECASE)
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d+))?")
_Offered = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_Body = TypeVar("_Body", bound=BaseModel)


def read_token(file: str | None, *, may_be_blank: bool = False) -> str | None:
    """Read the bearer token from the file, or else from the environment.

    A blank one is an error unless `may_be_blank`, so that it cannot open the server by accident.
    """
    if file is not None:
        try:
            token = Path(file).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"cannot read the token file {file}: {error.strerror}") from None
    elif TOKEN_VARIABLE in os.environ:
        token = os.environ[TOKEN_VARIABLE]
    else:
        return None
    if not token.strip():
        if may_be_blank:
            return None
        raise InputError(
            f"{file or TOKEN_VARIABLE} must hold one token, and is blank: fill it in, "
            "or give --no-token"
        )
    if not _TOKEN.fullmatch(token.strip()):
        raise InputError(
            f"{file or TOKEN_VARIABLE} must hold one token of ASCII letters, digits or marks"
        )
    return token.strip()


def token_checks(token: str | None) -> list[Any]:
    """Build the FastAPI dependencies of a route that the token guards."""
    if token is None:
        return []
    expected = sha256(token.encode()).digest()  # so that timing does not tell its length either

    async def check(offered: _Offered) -> None:
        given = sha256(offered.credentials.encode() if offered else b"").digest()
        if not hmac.compare_digest(given, expected):
            cause = "the token is wrong" if offered else "this server needs a bearer token"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return [Depends(check)]


def json_checks(*, always: bool) -> list[Any]:
    """Build the FastAPI dependencies of a POST that no token guards.

    Any web page can make a browser post a form or plain text to another site, but not JSON.
    Unless `always`, only browsers are checked, which send an Origin: Triton's client names no type.
    """

    async def check(request: Request) -> None:
        is_checked = always or "origin" in request.headers
        if is_checked and not _JSON.match(request.headers.get("content-type", "")):
            raise HTTPException(415, "the request needs the header Content-Type: application/json")

    return [Depends(check)]


class WithoutPrefix:
    """ASGI middleware that takes a prefix off each path that has it, for a proxy that does not."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, f"/{prefix.strip('/')}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._prefix) or "/"}
        await self._app(scope, receive, send)


class LocalOnly:
    """ASGI middleware that keeps other sites' pages away from a server on loopback.

    Such a page shows in the Origin, or in the Host if it has pointed its own name at this machine
    (DNS rebinding). The Host's port is free, since a port forward changes it.
    """

    def __init__(self, app: ASGIApp, host: str) -> None:
        self._app, self._names = app, {"localhost", host.lower().removesuffix(".")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (header := self._foreign_header(scope)):
            cause = (
                f"the {header} is foreign: without a token, this server answers only at localhost. "
                f"Behind a proxy, start it with {TOKEN_VARIABLE}"
            )
            await error_response(scope["path"], HTTPException(403, cause))(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _foreign_header(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        name, port = _split_host(headers.get("host", "localhost"))  # HTTP/1.0 needs none
        # A probe that a sidecar passes on names the pod's address, which no page can rebind.
        is_probe = scope["path"] in _PROBES and _is_address(name)
        if not (self._is_local(name) or is_probe):
            return "Host"
        for origin in headers.getlist("origin"):
            origin_name, origin_port = _split_host(origin.partition("://")[2])
            if not self._is_local(origin_name) or origin_port != port:
                return "Origin"
        return None

    def _is_local(self, name: str) -> bool:
        if _is_address(name):
            return is_loopback(name)
        return name in self._names or name.endswith(".localhost")


def is_loopback(address: str) -> bool:
    """Whether an IP address, of either version, reaches only this machine."""
    parsed = ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _split_host(text: str) -> tuple[str, str | None]:
    """The name and the port. The name is empty if the text is malformed."""
    if not (match := _HOST.fullmatch(text.lower())):
        return "", None
    return match["ipv6"] or match["name"].removesuffix("."), match["port"]


async def read_body(request: Request, config: ServeConfig) -> bytes:
    """Read a body within the limits on size and time.

    A chunked body states no length, so the bytes are also counted as they come.
    """
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "the body is compressed: send it without a Content-Encoding")
    limit, body = config.max_body_bytes, bytearray()
    too_large = HTTPException(413, f"the body is over the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async with asyncio.timeout(config.body_seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large
    except TimeoutError:
        cause = f"the body did not arrive within {config.body_seconds:g} seconds"
        raise HTTPException(408, cause, {"Connection": "close"}) from None
    return bytes(body)


def parse(body: bytes, schema: type[_Body]) -> _Body:
    """Parse a body, or raise an HTTP error that names what is wrong with it.

    Unlike `json`, which FastAPI uses, pydantic refuses lone surrogates and deep nesting.
    """
    try:
        with in_plain_words():
            return schema.model_validate_json(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise HTTPException(400, "the body is not UTF-8, as JSON must be") from None


class Address(NamedTuple):
    """A resolved address to listen on."""

    family: socket.AddressFamily
    ip: str
    port: int  # 0 takes any free one

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.ip)


def resolve(host: str, port: int) -> Address:
    """Look a name up once, so that the address that is checked is the one that is bound."""
    with _naming_faults(host, port):
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    return Address(family, str(address[0]), port)


def listen(address: Address) -> socket.socket:
    """Open the listening socket."""
    with _naming_faults(address.ip, address.port):
        listener = socket.create_server((address.ip, address.port), family=address.family)
    # asyncio sets this only on sockets of its own. Without it a reply's body can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The URL at which a socket listens."""
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def http_server(app: FastAPI, config: ServeConfig) -> uvicorn.Server:
    """Build the uvicorn server.

    On SIGINT or SIGTERM it stops listening, answers what it has accepted, and returns.
    """
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        loop="asyncio",  # uvloop would take the signals' wake-up pipe from the watchdog
        http=_timed_protocol(config.header_seconds),
        ws="none",
        timeout_graceful_shutdown=config.finish_seconds,  # type: ignore[arg-type]
    )
    return uvicorn.Server(settings)


def _timed_protocol(seconds: float) -> type[H11Protocol]:
    """uvicorn's HTTP/1.1, closing a connection that goes `seconds` without a request to answer.

    uvicorn's own time-out starts only after an answer, and one byte cancels it. This one also ends
    half-sent headers, and the rest of a body that was refused or never read.
    """

    class TimedProtocol(H11Protocol):
        _timer: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(seconds, self._close_if_idle)

        def on_response_complete(self) -> None:
            self._timer.cancel()
            self._timer = self.loop.call_later(seconds, self._close_if_idle)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _close_if_idle(self) -> None:
            if self.cycle is None or self.cycle.response_complete:
                self.transport.close()

    return TimedProtocol


@contextmanager
def _naming_faults(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise InputError(
            f"cannot listen on {host}, port {port} ({cause}): choose another --port or --host"
        ) from None
