"""A linear layer that a time loop applies again and again."""

from typing import Any

import torch
from torch import Tensor

from nhg_core.kernels.linear import differentiable_linear, for_products, linear

Uses = list[tuple[Tensor, Tensor]]  # each step's inputs, and the gradient of its outputs


class RepeatedLinear:
    """A linear layer for the (N, in) steps of a time loop. An instance serves one forward pass.

    Autograd would build and add up a gradient of the weight's size at every step. Here the steps
    only note what they saw, and one large product gives the gradient after the last of them.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._weight, self._bias = weight, bias
        self._uses: Uses = []
        self._link = None
        if torch.is_grad_enabled() and weight.requires_grad:
            self._link = _AfterAllUses.apply(weight, bias, self._uses)
            self._weight = for_products(weight.detach()).contiguous()
            self._bias = None if bias is None else for_products(bias.detach())

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._link is None:
            return differentiable_linear(inputs, self._weight, self._bias)
        return _Use.apply(for_products(inputs), self._link, self._weight, self._bias, self._uses)


class _AfterAllUses(torch.autograd.Function):
    """Every use depends on this function's empty result, so its backward pass comes last."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor | None, uses: Uses) -> Tensor:
        ctx.uses = uses
        return weight.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, Tensor | None, None]:
        inputs, gradient = (torch.cat(part) for part in zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        of_bias = gradient.sum(dim=0) if ctx.needs_input_grad[1] else None
        return linear(gradient.T, inputs.T), of_bias, None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, link: Tensor, weight: Tensor, bias: Tensor | None, uses: Uses
    ) -> Tensor:
        ctx.save_for_backward(inputs, link, weight)
        ctx.uses = uses
        return linear(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, link, weight = ctx.saved_tensors
        ctx.uses.append((inputs.detach(), gradient))
        of_inputs = linear(gradient, weight.T) if ctx.needs_input_grad[0] else None
        return of_inputs, link.detach(), None, None, None
