"""The socket, and the HTTP server on it."""

import asyncio
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from nhg_core.errors import InputError
from nhg_core.serving.access import is_loopback
from nhg_core.serving.config import ServeConfig


class Address(NamedTuple):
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
    with _naming_faults(address.ip, address.port):
        listener = socket.create_server((address.ip, address.port), family=address.family)
    # asyncio sets this only on sockets of its own. Without it a reply's body can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def http_server(app: FastAPI, config: ServeConfig) -> uvicorn.Server:
    """On SIGINT or SIGTERM it stops listening, answers what it has accepted, and returns."""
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
