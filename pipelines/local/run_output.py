"""Picks the progress and the cause of a failure out of all that kfp's local runner prints."""

import io
import sys
from collections import deque

from nhg_core.console import safe_message
from nhg_core.errors import ERROR_PREFIX
from nhg_core.logs import PROGRESS_PREFIX
from pipelines.kfp_internals import LineKind, LogReader


class RunOutput(io.TextIOBase):
    """A stream that takes the place of standard output while kfp runs a pipeline.

    It passes progress, or with `verbose` every line, on to standard error as it arrives.
    """

    def __init__(self, verbose: bool) -> None:
        self.subject = ""  # what the steps that now run are for, where a pipeline has several
        self._failures: list[str] = []
        self._verbose = verbose
        self._partial = ""
        self._reader = LogReader()
        self._error = ""
        self._last_lines: deque[str] = deque(maxlen=30)

    def write(self, text: str) -> int:
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._note(*self._reader.read(line))
        return len(text)

    def failure(self) -> str:
        """Why the run failed: one line for a user's mistake; for a crash, the step's last lines."""
        return "\n".join(self._failures) or self._cause()

    def _cause(self) -> str:
        step = f"the step {self._reader.step}" + (f" of {self.subject}" if self.subject else "")
        if self._error:
            return f"{step} failed: {self._error}"
        if not self._last_lines:
            return f"{step} was killed: it may have run out of memory"
        return "\n".join([f"{step} failed. Its last output:", *self._last_lines])

    def _note(self, kind: LineKind, line: str) -> None:
        text = line.strip()
        if self._verbose or text.startswith(PROGRESS_PREFIX):
            # Not `print`, which kfp replaces with one that writes an indent into this stream.
            sys.stderr.write(f"{safe_message(line if self._verbose else text)}\n")
            sys.stderr.flush()
        if kind is LineKind.TASK_STARTED:
            self._error = ""
            self._last_lines.clear()
        elif kind is LineKind.TASK_FAILED:  # steps that do not depend on this one still run
            self._failures.append(self._cause())
        elif kind is LineKind.STEP_OUTPUT and text.startswith(ERROR_PREFIX):
            self._error = text.removeprefix(ERROR_PREFIX)
        elif kind is LineKind.STEP_OUTPUT and not text.startswith(PROGRESS_PREFIX):
            self._last_lines.append(line)
