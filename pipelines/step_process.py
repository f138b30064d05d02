"""How kfp's local runner starts and ends a step: stand-ins for four of its functions."""

import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kfp.local import executor_output_utils, subprocess_task_handler
from kfp.local.orchestrator import task_executor

from nhg_core.console import mask_credentials
from nhg_core.logs import log
from pipelines.step_container import Containers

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
    execute = task_executor.execute_single_task
    load_outputs = executor_output_utils.load_executor_output

    def execute_once(*, task_spec: Any, **others: Any) -> Any:
        # Retries are for pre-empted pods. Here they would only repeat a user's mistake.
        task_spec.ClearField("retry_policy")
        return execute(task_spec=task_spec, **others)

    def with_python(command: list[str], executable: str) -> list[str]:
        return with_this_python(command, "python3" if containers else executable)

    def load_and_remove(executor_output_path: str) -> Any:
        # A step may hand on a place or a setting, credentials and all.
        outputs = load_outputs(executor_output_path)
        Path(executor_output_path).unlink(missing_ok=True)
        return outputs

    with (
        patch.object(executor_output_utils, "load_executor_output", load_and_remove),
        patch.object(task_executor, "execute_single_task", execute_once),
        patch.object(subprocess_task_handler, "replace_python_executable", with_python),
        patch.object(subprocess_task_handler, "run_local_subprocess", start),
        # A user's own `components.py` in the current folder must not stand in for ours.
        patch.dict(os.environ, PYTHONSAFEPATH="1", PYTHONUTF8="1"),
    ):
        yield


def _start(
    containers: Containers | None,
    variables: dict[str, str],
    full_command: list[str],
    env_vars: dict[str, str],
) -> int:
    """`env_vars` are the specification's. They describe a pod, so they are left out."""
    # The step prints its arguments. The other parts of the command are its source code.
    mask_credentials([part for part in full_command if part.startswith("{")])
    if containers is None:
        return run_step(full_command, variables)
    with containers.running(full_command, variables) as command:
        return run_step(command, variables)


def with_this_python(command: list[str], executable: str) -> list[str]:
    """Name the interpreter in the launch script alone, and let it take the shell's place.

    kfp's own version rewrites "python3" in every argument, which corrupts users' paths.
    """
    python = f"exec {shlex.quote(executable)} -m"
    return [part.replace("python3 -m", python) if '"$@"' in part else part for part in command]


def run_step(full_command: list[str], env_vars: dict[str, str] | None = None) -> int:
    """Relay a step's output, and stop the step if the run is stopped. kfp leaves it running."""
    with subprocess.Popen(
        full_command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | (env_vars or {}),
    ) as process:
        try:
            return _relay(process)
        except KeyboardInterrupt:
            _stop(process, is_training=full_command[-1].startswith("train_"))  # the component
            raise
        finally:
            process.kill()


def _stop(process: subprocess.Popen[str], is_training: bool) -> None:
    """Wait for the step's end. Only Ctrl-C cuts that short: a supervisor may repeat SIGTERM."""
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
