"""Points at which long work on a model may pause, so that a server can put other work first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_pause: ContextVar[Callable[[], None] | None] = ContextVar("on_pause", default=None)


def pause_point() -> None:
    """Mark a point at which another thread could use the model: no lock of its own is held."""
    if callback := _on_pause.get():
        callback()


def may_pause() -> bool:
    """Whether this thread's work may be paused. Work that it gave to other threads could not be."""
    return _on_pause.get() is not None


@contextmanager
def pausing(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` at each `pause_point` that this thread reaches inside the context."""
    earlier = _on_pause.set(callback)
    try:
        yield
    finally:
        _on_pause.reset(earlier)
