"""The context in which every component's body runs: logging, signals and checked inputs."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from kfp.dsl import Artifact

from components.support.cache_salt import SALT, CacheSalt, check_artifacts
from components.support.outcome import noting_failure
from nhg_core.cpus import exit_quickly, share_cpus
from nhg_core.errors import exit_on_input_error
from nhg_core.logs import show_progress

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

share_cpus()  # not in `step`, since a body may import torch before it enters that
exit_quickly()


@contextmanager
def step(*inputs: Artifact | None, salt: str = "") -> Iterator[None]:
    """Show progress lines and a short message for a user's mistake; clean up when told to stop.

    `inputs` are the step's artifacts, which may be cached and since deleted. `salt` is for a step
    that takes no corpus.
    """
    show_progress()
    earlier = {number: signal.signal(number, _unwind) for number in _STOP_SIGNALS}
    try:
        with exit_on_input_error(), _noticing_faults(list(filter(None, inputs)), salt):
            yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def _noticing_faults(inputs: list[Artifact], salt: str) -> Iterator[None]:
    salt = next((given.metadata[SALT] for given in inputs if SALT in given.metadata), salt)
    used = CacheSalt.model_validate_json(salt or "{}")
    with noting_failure(used.checkpoint_root):
        check_artifacts(inputs, used)
        try:
            yield
        except Exception:
            check_artifacts(inputs, used, checksums=True)  # too slow for a step without trouble
            raise


def _unwind(number: int, frame: object) -> None:
    # On Ctrl-C both the terminal and `nhg run` signal: the second must not cut the cleaning short.
    for other in _STOP_SIGNALS:
        signal.signal(other, lambda *_: None)
    raise SystemExit(128 + number)
