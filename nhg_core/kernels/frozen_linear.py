"""Linear layers that do not learn, multiplied in int8 both forwards and backwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.kernels.linear import in_float32, linear
from nhg_core.kernels.low_precision import Layer, has_int8, int8_layer


@contextmanager
def frozen_in_int8(network: nn.Module, output: nn.Module | None = None) -> Iterator[None]:
    """Run a network's frozen linear layers in int8, on hardware that has fast int8.

    `output` is the layer before the softmax.
    """
    layers = [
        layer
        for layer in network.modules()
        if type(layer) is nn.Linear
        and has_int8(layer.weight.device)
        and not any(weight.requires_grad for weight in layer.parameters())
    ]
    for layer in layers:
        layer.forward = _Frozen(layer, layer is output)  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


class _Frozen:
    def __init__(self, layer: nn.Linear, feeds_softmax: bool) -> None:
        self._layer, self._feeds_softmax = layer, feeds_softmax

    def __call__(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs.flatten(0, -2).float(), self).unflatten(0, inputs.shape[:-1])

    @cached_property
    def forward_layer(self) -> Layer:
        return int8_layer(self._layer.weight, self._layer.bias, has_outliers=True)

    @cached_property
    def backward_layer(self) -> Layer:
        weight = self._layer.weight.T
        if self._feeds_softmax:
            # That gradient is one large entry and thousands of tiny ones. int8 would drop those
            # at every step alike, and training would drift.
            return partial(linear, weight=weight)
        return int8_layer(weight.contiguous(), None, has_outliers=True)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: _Frozen) -> Tensor:
        ctx.layer = layer
        with in_float32():
            return layer.forward_layer(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        with in_float32():
            return ctx.layer.backward_layer(gradient), None
