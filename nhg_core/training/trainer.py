"""The training loop: steps, validations and early stopping, resumable after any step."""

import time
from collections.abc import Callable, Iterator
from math import inf
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import nn

from nhg_core.logs import log
from nhg_core.models.interface import HeadlineModel
from nhg_core.runtime import release_freed_memory
from nhg_core.training.batches import TrainingPair
from nhg_core.training.config import StageConfig
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.metrics_logger import MetricsLogger
from nhg_core.training.mle import Objective
from nhg_core.training.optimiser import OptimizerStep, copy_weights, set_weights
from nhg_core.training.stop_signals import StopSignals
from nhg_core.training.validation import Validation

# Batches of many shapes leave gaps in the heap: gigabytes of them, with a large backbone.
_SECONDS_BETWEEN_RELEASES = 10


class Stateful(Protocol):
    """A part of training whose state a checkpoint saves."""

    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class TrainingResult(NamedTuple):
    """How a training loop ended."""

    best_step: int
    steps: int
    stopped_by: str


class Trainer:
    """Trains a network on an objective, and holds all the state that a checkpoint saves."""

    def __init__(
        self,
        network: HeadlineModel,
        objective: Objective,
        config: StageConfig,
        logger: MetricsLogger,
        rng: "RngState",
        context: DistributedContext,
    ) -> None:
        network.set_dropout(config.dropout)
        self._weights = network.trained_weights()
        weights = list(self._weights.values())
        self._objective, self._config, self._context = objective, config, context
        self._logger, self._rng = logger, rng
        self._all_reduce = context.gradient_reducer(weights)
        self._optimizer, self._stopping = OptimizerStep(weights, config), EarlyStopping(weights)
        self.step = 0  # one batch each, so this is the position in the data too

    def fit(
        self,
        batches: Iterator[list[TrainingPair]],
        validate: Callable[[StopSignals], Validation | None],
        start_saving: Callable[[], None],
        finish_saving: Callable[[], bool],
        is_warm_start: bool,
    ) -> TrainingResult:
        """Train, and leave the best weights in the network. A warm start competes as step 0."""
        config, logger = self._config, self._logger
        saved_at = released_at = time.monotonic()
        with StopSignals() as signals:
            while True:
                stop, is_out_of_time, wants_save = self._context.all_reduce_max(
                    signals.received,
                    logger.minutes >= (config.max_minutes or inf) and self.step > 0,
                    time.monotonic() - saved_at >= 60 * config.checkpoint_minutes,
                )
                if stop:
                    if self.step:
                        start_saving()
                    if finish_saving():
                        log.info(f"saved step {self.step:,}: run the same command to resume")
                    signals.exit_if_signalled(stop)
                if self._validation_due(bool(is_out_of_time), is_warm_start):
                    if not self._validate(lambda: validate(signals)):
                        continue  # stopped: the resumed run validates first
                    wants_save = True
                if wants_save and self.step:
                    start_saving()
                    saved_at = time.monotonic()
                if stopped_by := self._limit_reached(bool(is_out_of_time)):
                    finish_saving()
                    break
                self._train_step(next(batches))
                if time.monotonic() - released_at > _SECONDS_BETWEEN_RELEASES:
                    release_freed_memory()
                    released_at = time.monotonic()
        self._stopping.restore()
        return TrainingResult(self._stopping.best_step, self.step, stopped_by)

    def state_dict(self) -> dict[str, Any]:
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return {"step": self.step, "weights": self._weights, **parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        set_weights(list(self._weights.values()), [state["weights"][key] for key in self._weights])
        for name, part in self._parts().items():
            part.load_state_dict(state.get(name, {}))  # only some objectives have a state

    def _parts(self) -> dict[str, Stateful]:
        """The stateful parts, by their keys in stored checkpoints."""
        return {
            "updater": self._optimizer,
            "stopping": self._stopping,
            "randomness": self._rng,
            "monitor": self._logger,
            "objective": self._objective,
        }

    def _train_step(self, pairs: list[TrainingPair]) -> None:
        loss = self._all_reduce(self._objective.backward(pairs, self._context.shard))
        self.step += 1
        is_applied = self._optimizer.update()
        self._logger.step(self.step, loss, is_applied, len(pairs), self._objective.statistics())

    def _validation_due(self, is_out_of_time: bool, is_warm_start: bool) -> bool:
        history = self._logger.history
        if history and history[-1].step == self.step:
            return False
        is_regular = self.step % self._config.checkpoint_steps == 0 if self.step else is_warm_start
        return is_regular or is_out_of_time or self.step >= self._logger.total_steps

    def _validate(self, validate: Callable[[], Validation | None]) -> bool:
        release_freed_memory()
        with self._optimizer.averaged():
            if (result := validate()) is not None:
                is_best = self._stopping.offer(self.step, result.score)
                self._logger.validation(self.step, result, is_best)
        release_freed_memory()
        return result is not None

    def _limit_reached(self, is_out_of_time: bool) -> str | None:
        if is_out_of_time:
            return "max_minutes"
        if self._stopping.stalled >= self._config.patience:
            return "patience"
        if self.step < self._logger.total_steps:
            return None
        return "max_steps" if self.step == self._config.max_steps else "max_epochs"


def validate_only(
    validate: Callable[[StopSignals], Validation | None],
    logger: MetricsLogger,
    context: DistributedContext,
) -> TrainingResult:
    """Validate once, in place of the loop, for a rule-based system that has no weights."""
    with StopSignals() as signals:
        while (result := validate(signals)) is None:
            signals.exit_if_signalled(*context.all_reduce_max(signals.received))
    logger.validation(0, result, is_best=True)
    return TrainingResult(0, 0, "having no weights")


class EarlyStopping:
    """Keeps the weights of the best validation, and counts the validations since."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        self._weights = weights
        self._best = copy_weights(self._weights)
        self._score: float | None = None
        self.best_step = 0
        self.stalled = 0

    def offer(self, step: int, score: float) -> bool:
        """Record a validation of the current weights, and say whether it is the best so far."""
        self.stalled += 1
        if self._score is None or score > self._score:
            set_weights(self._best, self._weights)
            self._score, self.best_step, self.stalled = score, step, 0
        return not self.stalled

    def restore(self) -> None:
        """Put the best weights back into the network."""
        set_weights(self._weights, self._best)

    def state_dict(self) -> dict[str, Any]:
        counts = {"best_step": self.best_step, "stalled": self.stalled}
        return {"weights": self._best, "score": self._score, **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        set_weights(self._best, state["weights"])
        self._score = state["score"]
        self.best_step, self.stalled = state["best_step"], state["stalled"]


class RngState:
    """A stage's random number generators. The order of the pairs needs none: see `batches`.

    `noise`, for sampling, is the same in every process. torch's own, for dropout, differ.
    """

    def __init__(self, seed: int, device: torch.device, context: DistributedContext) -> None:
        self._device, self._context = device, context
        self.noise = torch.Generator().manual_seed(_mixed(seed, 0))
        if not context.is_main:
            torch.manual_seed(_mixed(seed, 1, context.rank))

    def state_dict(self) -> dict[str, Any]:
        own = {"cpu": torch.get_rng_state()}
        if self._device.type == "cuda":
            own["cuda"] = torch.cuda.get_rng_state()
        return {"noise": self.noise.get_state(), "processes": self._context.gather(own)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore the generators. A process or a GPU that the earlier run lacked starts afresh."""
        self.noise.set_state(state["noise"])
        if self._context.rank < len(state["processes"]):
            own = state["processes"][self._context.rank]
            torch.set_rng_state(own["cpu"])
            if self._device.type == "cuda" and "cuda" in own:
                torch.cuda.set_rng_state(own["cuda"])


def _mixed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])
