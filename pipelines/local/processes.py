"""Starting, relaying and stopping the process of each step of a local run."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from unittest.mock import patch

from nhg_core.console import mask_credentials
from nhg_core.logs import log
from pipelines.kfp_internals import component_function, launching_steps
from pipelines.local.containers import Containers

# Beam's threads can keep a stopped step alive. Training has no limit: a save can take minutes.
_SECONDS_TO_CLEAN_UP = 10


@contextmanager
def starting_steps(
    image: str | None = None, shared: Sequence[str] = (), variables: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Start each step as a process, or in a container of `image` that sees the `shared` paths.

    Either way it gets `variables` in its environment.
    """
    containers = Containers(image, shared) if image else None
    start = partial(_start, containers, dict(variables or {}))
    with (
        launching_steps(start, "python3" if containers else sys.executable),
        # A user's own `components.py` in the current folder must not stand in for ours.
        patch.dict(os.environ, PYTHONSAFEPATH="1", PYTHONUTF8="1"),
    ):
        yield


def _start(containers: Containers | None, variables: dict[str, str], command: list[str]) -> int:
    # The step prints its arguments. The other parts of the command are its source code.
    mask_credentials([part for part in command if part.startswith("{")])
    is_training = component_function(command).startswith("train_")
    if containers is None:
        return run_step(command, variables, is_training)
    with containers.running(command, variables) as in_container:
        return run_step(in_container, variables, is_training)


def run_step(command: list[str], variables: Mapping[str, str], is_training: bool) -> int:
    """Run a step's process, relay its output, and return its exit status.

    If the run is stopped, so is the step. Training is given the time to save a checkpoint.
    """
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | dict(variables),
    ) as process:
        try:
            return _relay(process)
        except KeyboardInterrupt:
            _stop(process, is_training)
            raise
        finally:
            process.kill()


def _stop(process: subprocess.Popen[str], is_training: bool) -> None:
    """Stop the step, and wait. Only Ctrl-C cuts that short: a supervisor may repeat SIGTERM."""
    deadline = threading.Timer(_SECONDS_TO_CLEAN_UP, process.kill)
    earlier = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        process.terminate()
        # A signal to the group also ends a `tee` that reads our output. `log` exits on that.
        with suppress(BrokenPipeError, SystemExit):
            if is_training:
                log.info("stopping once the checkpoint is saved; Ctrl-C stops without it")
            else:
                deadline.start()
            _relay(process)
        process.communicate()
    finally:
        deadline.cancel()
        signal.signal(signal.SIGTERM, earlier)


def _relay(process: subprocess.Popen[str]) -> int:
    for line in process.stdout or ():
        print(line.rstrip("\n"))
    return process.wait()
