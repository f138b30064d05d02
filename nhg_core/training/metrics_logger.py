"""Logging of training metrics: progress lines, TensorBoard scalars and the history."""

import os
import socket
import time
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Any

import torch
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor

from nhg_core.logs import log
from nhg_core.models.origin import ValidationPoint
from nhg_core.progress import about
from nhg_core.training.validation import Validation

_SECONDS_BETWEEN_LINES = 15
_CANDIDATES = (
    "; candidates earn {mean_reward:.3f}, the chosen {chosen_reward:.3f} and the best "
    "{best_reward:.3f}; variety {variety:.2f}, {words:.1f} words"
)


class MetricsLogger:
    """Records a stage's losses and validations, and keeps its clock."""

    def __init__(
        self,
        stage: str,
        total_steps: int,
        folder: Path | None,
        curves: bytes = b"",
        max_minutes: float | None = None,
    ) -> None:
        """Without a `folder` there are no curves. `curves` are those of the run being resumed."""
        self.history: list[ValidationPoint] = []
        self.total_steps = total_steps
        self._stage, self._max_minutes = stage, max_minutes or inf
        self._events = None
        if folder:
            # Not SummaryWriter, whose thread meets a full disk with a traceback.
            self._logs = folder / stage
            self._logs.mkdir(parents=True, exist_ok=True)
            name = f"events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{os.getpid()}.0"
            self._events = RecordWriter((self._logs / name).open("wb"))
            self._record(Event(wall_time=time.time(), file_version="brain.Event:2"))
            if curves:  # TensorBoard reads files in the order of their names
                (folder / stage / "events.out.tfevents.0").write_bytes(curves)
        self._started = self._last_line = time.monotonic()
        self._unread: list[tuple[int, float, dict[str, float | Tensor]]] = []  # still on the device
        self._loss_sum, self._loss_count = 0.0, 0  # since the last validation
        self._candidate_sums: dict[str, tuple[float, int]] = {}  # likewise, each with its count
        self._sources = 0
        self._first_step: tuple[int, float] | None = None  # of this process, and its end in minutes

    @property
    def minutes(self) -> float:
        """The time trained so far, including that of the runs that this one resumes."""
        return (time.monotonic() - self._started) / 60

    def step(
        self,
        step: int,
        loss: Tensor,
        is_applied: Tensor,
        sources: int,
        candidates: Mapping[str, float | Tensor] | None = None,
    ) -> None:
        """Record a step. Reading its tensors waits for the GPU, so that is put off until a line."""
        self._sources += sources
        self._first_step = self._first_step or (step, self.minutes)
        values = {"loss": loss, "is_applied": is_applied, **(candidates or {})}
        self._unread.append((step, time.time(), values))
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            loss_text = "not finite" if (mean := self._mean_loss()) is None else f"{mean:.3f}"
            text = f"loss {loss_text}, {self._sources / self.minutes / 60:,.1f} sources/s"
            if means := self._candidate_means():
                text += _CANDIDATES.format(**means)
            self._print(step, text)

    def validation(self, step: int, result: Validation, is_best: bool) -> None:
        """Add a validation to the history and the curves, and print it."""
        point = ValidationPoint(
            step=step,
            loss=self._mean_loss(),
            score=result.score,
            mean_words=result.mean_words,
            minutes=self.minutes,
        )
        if result.reward_parts:
            point.reward_parts, point.candidates = result.reward_parts, self._candidate_means()
        self.history.append(point)
        self._loss_sum, self._loss_count, self._candidate_sums = 0.0, 0, {}
        self._plot("mean_words", result.mean_words, step)
        parts = []
        for name, scores in result.rouge.items():
            parts.append(f"{name} " + " / ".join(f"{value:.2f}" for value in scores.values()))
            for metric, value in scores.items():
                self._plot(f"{name}/{metric}", value, step)
        if result.reward_parts:
            parts.append(f"reward {result.score:.2f}")
            self._plot("reward/total", result.score, step)
            for name, value in result.reward_parts.items():
                self._plot(f"reward/{name}", value, step)
        mark = " (best)" if is_best else ""
        self._print(step, f"{', '.join(parts)}, {result.mean_words:.1f} words{mark}")

    def curves(self) -> bytes:
        """All events so far. Event files joined end to end are one event file."""
        if self._events is None:
            return b""
        self._read_losses()
        self._events.flush()
        return b"".join(file.read_bytes() for file in sorted(self._logs.iterdir()))

    def state_dict(self) -> dict[str, Any]:
        self._read_losses()
        return {
            "history": [point.stored() for point in self.history],
            "minutes": self.minutes,
            "losses": [self._loss_sum, self._loss_count],
            "candidates": self._candidate_sums,
            "sources": self._sources,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = [ValidationPoint(**point) for point in state["history"]]
        self._sources = state["sources"]
        self._loss_sum, self._loss_count = state["losses"]
        self._candidate_sums = state.get("candidates", {})
        self._started = time.monotonic() - 60 * state["minutes"]

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _read_losses(self) -> None:
        if not self._unread:
            return
        unread, self._unread = self._unread, []
        tensors = [v for *_, values in unread for v in values.values() if isinstance(v, Tensor)]
        read = iter(torch.stack([tensor.double() for tensor in tensors]).tolist())
        for step, when, values in unread:
            numbers = {key: next(read) if isinstance(v, Tensor) else v for key, v in values.items()}
            if not numbers.pop("is_applied"):
                log.warning("%s step %d: the gradient is not finite; skipped", self._stage, step)
                continue
            loss = numbers.pop("loss")
            self._loss_sum, self._loss_count = self._loss_sum + loss, self._loss_count + 1
            self._plot("loss", loss, step, when)
            for name, value in numbers.items():
                total, count = self._candidate_sums.get(name, (0.0, 0))
                self._candidate_sums[name] = total + value, count + 1
                self._plot(f"candidates/{name}", value, step, when)

    def _candidate_means(self) -> dict[str, float]:
        self._read_losses()
        return {name: total / count for name, (total, count) in self._candidate_sums.items()}

    def _mean_loss(self) -> float | None:
        self._read_losses()
        return self._loss_sum / self._loss_count if self._loss_count else None

    def _plot(self, name: str, value: float, step: int, when: float | None = None) -> None:
        summary = Summary(value=[Summary.Value(tag=name, simple_value=value)])
        self._record(Event(wall_time=when or time.time(), step=step, summary=summary))

    def _record(self, event: Event) -> None:
        if self._events:
            self._events.write(event.SerializeToString())

    def _print(self, step: int, text: str) -> None:
        self._last_line = time.monotonic()
        if self._events:
            self._events.flush()
        progress = f"{self._stage} step {step:,}/{self.total_steps:,}"
        log.info("%s, %.1f min%s: %s", progress, self.minutes, self._time_left(step), text)

    def _time_left(self, step: int) -> str:
        """Until the stage's limit, at the pace of this process: a resumed one may have moved."""
        first, start = self._first_step or (step, 0)
        if step <= first:
            return ""
        minutes = self.minutes
        pace = (minutes - start) / (step - first)
        left = min(pace * (self.total_steps - step), self._max_minutes - minutes)
        return f", {about(60 * left)} left" if left > 0 else ""
