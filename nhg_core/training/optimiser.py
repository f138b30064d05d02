"""The optimiser step: clipping, AdaDelta or Adam, and weight averaging, with no GPU sync."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.training.config import StageConfig

_STATE = ("square_avg", "acc_delta")
# A CPU takes the whole rule on so many entries at a time, which then stay in its cache.
_SLICE = 2**17
# Far below eps. A rare word's state would decay into denormal numbers, on which CPUs are slow.
_FLOOR = 1e-30


class Adadelta(torch.optim.Optimizer):
    """AdaDelta (Zeiler, 2012) that skips a non-finite step with no GPU sync, as torch's cannot.

    As in torch's fused optimisers, a `found_inf` of 1 skips the step.
    """

    found_inf: Tensor

    def __init__(self, weights: list[nn.Parameter], lr: float, rho: float, eps: float) -> None:
        super().__init__(weights, {"lr": lr, "rho": rho, "eps": eps})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        is_skipped = self.found_inf.bool()
        if is_skipped.is_cpu and is_skipped:
            return
        for group in self.param_groups:
            rows = [self._tensors(weight) for weight in group["params"] if weight.grad is not None]
            if is_skipped.is_cpu:
                for tensors in rows:
                    for parts in zip(*(x.view(-1).split(_SLICE) for x in tensors), strict=True):
                        _update_slice(parts, group)
            elif rows:
                _update_all(rows, is_skipped, group)

    def _tensors(self, weight: Any) -> tuple[Tensor, ...]:
        """A weight, its gradient, and the running means of its squared gradients and steps."""
        if not (state := self.state[weight]):
            state.update({key: torch.zeros_like(weight) for key in _STATE})
        return weight, weight.grad.contiguous(), *(state[key] for key in _STATE)


def _update_slice(tensors: Sequence[Tensor], group: dict[str, Any]) -> None:
    (weight, gradient, squares, deltas), rate = tensors, 1 - group["rho"]
    spread = squares.lerp_(gradient * gradient, rate).clamp_(min=_FLOOR) + group["eps"]
    # A reciprocal root, since MKL takes plain roots slowly on AMD's processors.
    delta = spread.div_(deltas + group["eps"]).rsqrt_().mul_(gradient)
    weight.sub_(delta, alpha=group["lr"])
    deltas.lerp_(delta.mul_(delta), rate).clamp_(min=_FLOOR)


def _update_all(rows: list[tuple[Tensor, ...]], is_skipped: Tensor, group: dict[str, Any]) -> None:
    """The same rule for a GPU, where each operator takes all weights at once."""
    weights, gradients, squares, deltas = map(list, zip(*rows, strict=True))
    # No operator on lists turns NaN into zero, so the gradients are joined for that.
    joined = torch.cat([gradient.view(-1) for gradient in gradients]).masked_fill_(is_skipped, 0)
    parts = joined.split([weight.numel() for weight in weights])
    gradients = list(map(Tensor.view_as, parts, weights))
    decay = torch.where(is_skipped, 1.0, group["rho"])

    def accumulate(means: list[Tensor], values: Sequence[Tensor]) -> None:
        torch._foreach_mul_(means, decay)
        torch._foreach_addcmul_(means, list(values), list(values), 1 - group["rho"])

    accumulate(squares, gradients)
    steps = torch._foreach_add(deltas, group["eps"])
    torch._foreach_div_(steps, torch._foreach_add(squares, group["eps"]))
    torch._foreach_sqrt_(steps)
    torch._foreach_mul_(steps, gradients)
    torch._foreach_sub_(weights, steps, alpha=group["lr"])
    accumulate(deltas, steps)


class OptimizerStep:
    """Clips, steps the optimiser, and keeps a moving average of the weights if asked to."""

    def __init__(self, weights: list[nn.Parameter], config: StageConfig) -> None:
        self._config = config
        self._weights = weights
        self._optimizer = _optimizer(self._weights, config)
        self._skips_by_itself = config.optimizer != "adam" or _adam_honours_found_inf()
        self._average = copy_weights(self._weights) if config.average else None
        self._updates = self._weights[0].new_zeros((), dtype=torch.float64)

    def update(self) -> Tensor:
        """Apply and clear the gradient. One that is not finite changes nothing, and gives False."""
        is_finite = nn.utils.clip_grad_norm_(self._weights, self._config.clip_norm).isfinite()
        # This is how GradScaler has a fused optimiser skip a step on the device.
        self._optimizer.found_inf = (~is_finite).float()  # type: ignore[attr-defined]
        if self._skips_by_itself or is_finite:
            self._optimizer.step()
        self._optimizer.zero_grad()
        self._updates += is_finite
        self._update_average(is_finite)
        return is_finite

    def averaged(self) -> AbstractContextManager[None]:
        """Put the averaged weights into the network for a while."""
        return nullcontext() if self._average is None else swapped(self._weights, self._average)

    def state_dict(self) -> dict[str, Any]:
        optimizer = self._optimizer.state_dict()
        return {"optimizer": optimizer, "average": self._average, "updates": int(self._updates)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimizer.load_state_dict(state["optimizer"])
        self._updates.fill_(state["updates"])
        if self._average is not None:
            set_weights(self._average, state["average"])

    @torch.no_grad()
    def _update_average(self, is_finite: Tensor) -> None:
        if self._average is None:
            return
        # Early on the average covers only the last tenth or so of the updates.
        decay = (self._updates / (self._updates + 9)).clamp(max=self._config.average)
        rate = ((1 - decay) * is_finite).float()
        if rate.is_cpu:
            for average, weight in zip(self._average, self._weights, strict=True):
                average.lerp_(weight, rate)
        else:  # `_foreach_lerp_` would read the rate on the host
            changes = torch._foreach_sub([*self._weights], self._average)
            torch._foreach_mul_(changes, rate)
            torch._foreach_add_(self._average, changes)


def copy_weights(weights: Sequence[Tensor]) -> list[Tensor]:
    """Detached copies of `weights`."""
    return [weight.detach().clone() for weight in weights]


@torch.no_grad()
def set_weights(weights: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    """Overwrite `weights` in place with `values`."""
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)


@contextmanager
def swapped(weights: Sequence[Tensor], values: Sequence[Tensor]) -> Iterator[None]:
    """Give `weights` these values for a while."""
    current = copy_weights(weights)
    set_weights(weights, values)
    try:
        yield
    finally:
        set_weights(weights, current)


@cache
def _adam_honours_found_inf() -> bool:
    """Probe that private attribute of torch's. Without it, the host must check each gradient."""
    weight = nn.Parameter(torch.zeros(1, device="cpu"))
    weight.grad = torch.ones_like(weight)
    adam = torch.optim.Adam([weight], fused=True)
    adam.found_inf = weight.new_ones(())  # type: ignore[attr-defined]
    adam.step()
    return not weight.item()


def _optimizer(weights: list[nn.Parameter], config: StageConfig) -> torch.optim.Optimizer:
    if config.optimizer == "adam":
        return torch.optim.Adam(weights, config.learning_rate, fused=True)
    # The paper gives no constants; these are Zeiler's, which its laboratory's toolkit uses too.
    return Adadelta(weights, config.learning_rate, rho=0.95, eps=1e-6)
