"""Picks the progress and the cause of a failure out of all that kfp's local runner prints."""

import io
import re
import sys
from collections import deque

from nhg_core.console import safe_message
from nhg_core.errors import ERROR_PREFIX
from nhg_core.logs import PROGRESS_PREFIX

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
