"""Stopping on SIGTERM and Ctrl-C, and holding them back until training has saved its work."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from math import inf
from typing import Any, NoReturn, Self, TypeVar

from nhg_core.logs import log

T = TypeVar("T")

_SECONDS_OF_ECHO = 1.0


def interrupt_on_signals() -> None:
    """Raise `KeyboardInterrupt` on SIGTERM as on Ctrl-C, and once for each request to stop.

    One request often arrives twice: by the process group, and from a parent such as `make` or
    `timeout`. The echo must not cut short the saving and cleaning that the first began.
    """
    last = -inf

    def interrupt(number: int, frame: object) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_OF_ECHO:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a shell may ignore it
        signal.signal(signal.SIGINT, interrupt)


class _Interrupted(BaseException):
    pass


class StopSignals:
    """A context that defers SIGINT and SIGTERM until the code inside is ready to stop.

    It notes the first signal and ignores later ones: on Ctrl-C, terminal and parent both send one.
    """

    def __init__(self) -> None:
        self.received = 0  # the signal's number
        self._earlier: dict[int, Any] = {}
        self._interrupts = False
        self._unlogged: list[logging.LogRecord] = []

    def __enter__(self) -> Self:
        log.addFilter(self._may_log)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._earlier[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._restore()
        if self.received and kind is None:
            self.exit_if_signalled(self.received)

    def unless_stopped(self, work: Callable[[], T]) -> T | None:
        """Do work that is safe to drop at any point. A signal drops it, and gives None."""
        try:
            try:
                self._interrupts = True
                return None if self.received else work()
            finally:
                self._interrupts = False
        except _Interrupted:
            return None

    def exit_if_signalled(self, number: int) -> NoReturn:
        """End the program as it would have without us, but always by unwinding."""
        self._restore()
        if callable(handler := signal.getsignal(number)):
            handler(number, None)
        raise SystemExit(128 + number)

    def _note(self, number: int, frame: object) -> None:
        if not self.received:
            self.received = number
            if self._interrupts:
                raise _Interrupted

    def _may_log(self, record: logging.LogRecord) -> bool:
        """Hold log records back until the save: `log` exits if the signal ended their reader."""
        if self.received:
            self._unlogged.append(record)
        return not self.received

    def _restore(self) -> None:
        while self._earlier:
            signal.signal(*self._earlier.popitem())
        log.removeFilter(self._may_log)
        while self._unlogged:
            log.handle(self._unlogged.pop(0))
