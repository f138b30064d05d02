"""How kfp's local runner starts and ends a step: stand-ins for four of its functions."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kfp.local import executor_output_utils, subprocess_task_handler
from kfp.local.orchestrator import task_executor

from nhg_core.console import mask_credentials, safe_message
from nhg_core.errors import ERROR_PREFIX
from nhg_core.logs import PROGRESS_PREFIX, log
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


# MERGED step_output:
# Picks the progress and the cause of a failure out of all that kfp's local runner prints.

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_STARTED = re.compile(r"[\d:.]+ - INFO - Executing task '(.+)'")
_FAILED = re.compile(r"[\d:.]+ - ERROR - Task '.+' finished with status FAILURE")
_CHATTER = re.compile(r"[\d:.]+ - (INFO|ERROR) - |\[KFP Executor .* INFO\]|-+$")


def step_name(task: str) -> str:
    """Without the number that kfp adds to a component's later uses, which differs by pipeline."""
    return re.sub(r"-\d+$", "", task)


class StepOutput(io.TextIOBase):
    """Stands in for standard output. Progress goes on to standard error as it arrives."""

    def __init__(self, verbose: bool) -> None:
        self.subject = ""  # what the steps that now run are for, where a pipeline has several
        self._failures: list[str] = []
        self._verbose = verbose
        self._partial = ""
        self._step = ""
        self._error = ""
        self._in_arguments = False
        self._last_lines: deque[str] = deque(maxlen=30)

    def write(self, text: str) -> int:
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._read(_COLOUR.sub("", line))
        return len(text)

    def failure(self) -> str:
        """One line for a user's mistake; for a crash, the last that the step printed."""
        return "\n".join(self._failures) or self._cause()

    def _cause(self) -> str:
        step = f"the step {self._step}" + (f" of {self.subject}" if self.subject else "")
        if self._error:
            return f"{step} failed: {self._error}"
        if not self._last_lines:
            return f"{step} was killed: it may have run out of memory"
        return "\n".join([f"{step} failed. Its last output:", *self._last_lines])

    def _read(self, line: str) -> None:
        text = line.strip()
        if self._verbose or text.startswith(PROGRESS_PREFIX):
            # Not `print`, which kfp replaces with one that writes an indent into this stream.
            sys.stderr.write(f"{safe_message(line if self._verbose else text)}\n")
            sys.stderr.flush()
        if started := _STARTED.match(text):
            self._step, self._error = step_name(started[1]), ""
            self._last_lines.clear()
        elif _FAILED.match(text):  # steps that do not depend on this one still run
            self._failures.append(self._cause())
        elif self._in_arguments or text.endswith("Got executor_input:"):
            self._in_arguments = line != "    }"  # kfp lists them as JSON, and indents each line
        elif text.startswith(ERROR_PREFIX):
            self._error = text.removeprefix(ERROR_PREFIX)
        elif text and not text.startswith(PROGRESS_PREFIX) and not _CHATTER.match(text):
            self._last_lines.append(line)
