"""Waiting only so long for a server. A socket's time-out misses one that answers byte by byte."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

_Result = TypeVar("_Result")


def call_within(seconds: float, work: Callable[[], _Result]) -> _Result:
    """The result of `work`, or `TimeoutError`. Work that is given up never delays the exit."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([future], seconds).done:
        raise TimeoutError(f"no answer within {seconds:g} seconds")
    return future.result()
