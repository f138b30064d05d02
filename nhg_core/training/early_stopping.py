"""Which weights a stage gives in the end."""

from typing import Any

from torch import nn

from nhg_core.training.updates import copy_weights, set_weights


class EarlyStopping:
    """Remembers the weights of the best validation, and counts those since."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        self._weights = weights
        self._best = copy_weights(self._weights)
        self._score: float | None = None
        self.best_step = 0
        self.stalled = 0

    def offer(self, step: int, score: float) -> bool:
        self.stalled += 1
        if self._score is None or score > self._score:
            set_weights(self._best, self._weights)
            self._score, self.best_step, self.stalled = score, step, 0
        return not self.stalled

    def restore(self) -> None:
        set_weights(self._weights, self._best)

    def state_dict(self) -> dict[str, Any]:
        counts = {"best_step": self.best_step, "stalled": self.stalled}
        return {"weights": self._best, "score": self._score, **counts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        set_weights(self._best, state["weights"])
        self._score = state["score"]
        self.best_step, self.stalled = state["best_step"], state["stalled"]
