"""Who may use the server: the holders of its bearer token, or else this machine's own programs."""

import hmac
import os
import re
from hashlib import sha256
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from nhg_core.errors import InputError

TOKEN_VARIABLE = "NHG_SERVE_TOKEN"

_TOKEN = re.compile("[!-~]+")
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;|$)", re.IGNORECASE)
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d+))?")
_Offered = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def read_token(file: str | None, *, may_be_blank: bool = False) -> str | None:
    """From the file, or else the environment. A blank one must not open the server by accident."""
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
    """The dependencies of a route that the token guards."""
    if token is None:
        return []
    expected = sha256(token.encode()).digest()  # so that timing does not tell its length either

    async def check(offered: _Offered) -> None:
        given = sha256(offered.credentials.encode() if offered else b"").digest()
        if not hmac.compare_digest(given, expected):
            cause = "the token is wrong" if offered else "this server needs a bearer token"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return [Depends(check)]


def json_checks() -> list[Any]:
    """The dependencies of a POST that no token guards.

    Any web page can make a browser post a form or plain text to another site, but not JSON.
    """

    async def check(request: Request) -> None:
        if not _JSON.match(request.headers.get("content-type", "")):
            raise HTTPException(415, "the request needs the header Content-Type: application/json")

    return [Depends(check)]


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
            await JSONResponse({"detail": cause}, 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _foreign_header(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        name, port = _split_host(headers.get("host", "localhost"))  # HTTP/1.0 needs none
        # A probe that a sidecar passes on names the pod's address, which no page can rebind.
        is_probe = scope["path"] == "/healthz" and _is_address(name)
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
