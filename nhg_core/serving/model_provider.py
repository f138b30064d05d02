"""Which model answers: one folder for good, or whichever is live in a registry."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import copy
from functools import partial
from math import inf
from typing import NamedTuple, TypeVar

from nhg_core.generation.predictor import Predictor
from nhg_core.logs import log
from nhg_core.registry.format import REGISTRY, Version
from nhg_core.registry.store import Registry
from nhg_core.runtime import RuntimeConfig

_POLLS_BETWEEN_TRIES = 15  # at loading a model that has failed, which may be a long download
_NONE_LIVE = "no version is live"

_Result = TypeVar("_Result")


class _Live(NamedTuple):
    registry: Registry
    number: int
    version: Version


class ModelProvider:
    """Holds the predictor that answers requests. This base class never changes it.

    `predictor` is only ever replaced whole, so whoever holds the old one can finish with it.
    It is None until a registry has its first live version.
    """

    def __init__(self, predictor: Predictor | None) -> None:
        self.predictor = predictor
        self.problem: str | None = None  # fit for anyone to read: the log has paths and causes
        self.failed_loads = 0

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        """Inside this context, `predictor` follows the live model, if there is a registry."""
        yield


class RegistryModelProvider(ModelProvider):
    """Provides whichever model is live in a registry, which may be empty or not yet created.

    Reads and loads run in threads of their own, since a store can hang.
    """

    def __init__(
        self,
        url: str,
        poll_seconds: float,
        stale_seconds: float,
        runtime: RuntimeConfig | None = None,
        entailment: bool = True,
    ) -> None:
        self._url, self._poll_seconds, self._stale_seconds = url, poll_seconds, stale_seconds
        self._runtime, self._entailment = runtime, entailment
        super().__init__(None)
        self._version: Version | None = None
        self._registry: Registry | None = None
        if live := _first_live(url):
            self.predictor = _load(*live, runtime, entailment)
            self._registry, self._version = live.registry, live.version
        else:
            self.problem = _NONE_LIVE
        self._reading: Future[_Live | None] | None = None
        self._missed_polls = 0  # in a row, at which no read had ended
        self._loading: tuple[Version, Future[Predictor]] | None = None
        self._failure: tuple[Version | None, float] = None, -inf  # and when to try it again

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        stopped = threading.Event()

        def follow() -> None:
            while not stopped.wait(self._poll_seconds):
                try:
                    self.poll()
                except RuntimeError as error:  # no thread can start, for now or because we exit
                    if not stopped.is_set():
                        self._report("the registry cannot be read", error)

        threading.Thread(target=follow, name="registry", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def poll(self) -> None:
        """Change to the live version, once it has loaded and written a headline."""
        is_fresh = self._reading is None  # a late answer may predate a rollback
        live = self._read()
        if live and self._change_to(live) and is_fresh:
            self.problem = None

    def _read(self) -> _Live | None:
        if self._reading is None:
            # A copy, because a read that was given up may still be changing its own.
            follow = partial(_read_live, self._url, copy(self._registry))
            self._reading = _start(follow if self.predictor else partial(_first_live, self._url))
        reading = self._reading
        if not wait([reading], self._stale_seconds).done:
            self._report("the registry does not answer", f"waited {self._stale_seconds:g} seconds")
            self._missed_polls += 1
            # Ask anew after 1, 2, 4... polls: a slow store gets its time, and few threads pile up.
            if self._missed_polls.bit_count() == 1:
                self._reading = None
            return None
        self._reading, self._missed_polls = None, 0
        if error := reading.exception():
            self._registry = None  # what comes back may be another registry, with another log
            self._report("the registry cannot be read", error)
            return None
        if live := reading.result():
            self._registry = live.registry
        else:
            self.problem = _NONE_LIVE
        return live

    def _change_to(self, live: _Live) -> bool:
        """Whether the live version now answers."""
        if live.version == self._version:
            self._loading, self._failure = None, (None, -inf)
            return True
        failure = f"version {live.number} is live, but failed to load"
        failed, next_try = self._failure
        if live.version == failed and time.monotonic() < next_try:
            self.problem = failure
            return False
        if self._loading is None or self._loading[0] != live.version:
            load = partial(_load, *live, self._runtime, self._entailment)
            self._loading = live.version, _start(load)
        loading = self._loading[1]
        if not wait([loading], self._stale_seconds).done:
            problem = f"version {live.number} is live, but has not loaded yet"
            self._report(problem, f"waited {self._stale_seconds:g} seconds")
            return False
        self._loading = None
        if error := loading.exception():  # also a lack of memory for two models at once
            self.failed_loads += 1
            pause = _POLLS_BETWEEN_TRIES * self._poll_seconds
            self._failure = live.version, time.monotonic() + pause
            self._report(failure, error)
            return False
        self.predictor, self._version, self._failure = loading.result(), live.version, (None, -inf)
        log.info(f"version {live.number} now answers")
        return True

    def _report(self, problem: str, cause: object) -> None:
        if problem != self.problem:
            old = self.predictor
            state = f"version {old.version} still answers" if old else "the server still waits"
            log.warning(f"{problem}, so {state}: {cause}")
        self.problem = problem


def _start(work: Callable[[], _Result]) -> Future[_Result]:
    """Run `work` in a new thread, so that it never queues behind work that hangs."""
    thread = ThreadPoolExecutor(1, "registry")
    try:
        return thread.submit(work)
    finally:
        thread.shutdown(wait=False)


def _first_live(url: str) -> _Live | None:
    registry = Registry(url, may_be_new=True)
    return None if registry.history().live is None else _Live(registry, *registry.live())


def _read_live(url: str, registry: Registry | None) -> _Live:
    REGISTRY.read_manifest(url)
    if registry is None or registry.was_replaced():
        registry = Registry(url)
    return _Live(registry, *registry.live())


def _load(
    registry: Registry,
    number: int,
    version: Version,
    runtime: RuntimeConfig | None,
    entailment: bool,
) -> Predictor:
    with registry.checked_copy(version) as folder:
        predictor = Predictor.load(str(folder), number, runtime, entailment)
    return predictor.warmed_up()
