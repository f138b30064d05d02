"""Linear layers that do not learn, with any LoRA update, in a cheaper number type.

N rows, E inputs, O outputs of all layers together, R the ranks of their updates together.
"""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from nhg_core.kernels.linear import for_products, in_float32, linear, multiplies_rightly
from nhg_core.kernels.low_precision import Layer, int8_layer


class LowRank(NamedTuple):
    """LoRA's update to an (O, E) weight: `up @ down`."""

    down: Tensor  # (R, E)
    up: Tensor  # (O, R)


class FrozenLinear:
    """Frozen linear layers of one shape that read the same inputs, as one layer.

    Forwards and backwards it multiplies in `precision`, by copies of the weights that it makes on
    first use. float32 needs no copy. Results have autocast's type.
    """

    def __init__(
        self, layers: Sequence[nn.Linear], precision: str, feeds_softmax: bool = False
    ) -> None:
        self._layers, self._precision, self._feeds_softmax = layers, precision, feeds_softmax

    def __call__(self, inputs: Tensor, update: LowRank | None = None) -> Tensor:
        """Turn (..., E) inputs into the layers' (..., O) outputs, side by side."""
        rows = inputs.flatten(0, -2)
        outputs = _Product.apply(rows, self, *update or (None, None))
        return outputs.unflatten(0, inputs.shape[:-1])

    def merged(self, update: LowRank) -> Layer:
        """Return the layer for inference with `update` added to its weight before any rounding."""
        with in_float32():
            weight = torch.addmm(self._weight(), update.up.float(), update.down.float())
        bias = self._bias()
        return partial(nn.functional.linear, weight=for_products(weight), bias=bias)

    @cached_property
    def forward(self) -> Layer:
        """From (N, E) inputs to (N, O) outputs."""
        if self._precision == "int8":
            return _in_int8(self._weight(), self._bias())
        if self._precision == "bfloat16":
            weight, bias = self._rounded, self._bias()
            bias = None if bias is None else bias.bfloat16()
            return lambda inputs: linear(inputs.bfloat16(), weight, bias)
        layers = self._layers
        return lambda inputs: _side_by_side([linear(inputs, x.weight, x.bias) for x in layers], 1)

    @cached_property
    def forward_alone(self) -> Layer:
        """`forward` for inputs that need no gradient, so its weight need not serve `backward`."""
        if self._precision == "bfloat16" and self._layers[0].weight.is_cpu and _can_pack():
            return _packed(self._weight(), self._bias())
        return self.forward

    @cached_property
    def backward(self) -> Layer:
        """From the outputs' (N, O) gradient to that of the (N, E) inputs."""
        if self._precision == "bfloat16":
            weight = self._rounded
            return lambda gradient: gradient.bfloat16() @ weight
        # The gradient of a softmax is one large entry and thousands of tiny ones. int8 would drop
        # those at every step alike, and training would drift. Nor may layers share its scales, as
        # their gradients differ in size.
        is_int8 = self._precision == "int8" and not self._feeds_softmax
        parts = [
            _in_int8(weight.contiguous(), None) if is_int8 else partial(linear, weight=weight)
            for weight in (layer.weight.T for layer in self._layers)
        ]

        def summed(gradient: Tensor) -> Tensor:
            pieces = gradient.chunk(len(parts), dim=1)
            first, *others = (
                part(piece.float().contiguous()) for part, piece in zip(parts, pieces, strict=True)
            )
            return sum(others, first)

        return summed

    @cached_property
    def _rounded(self) -> Tensor:
        return self._weight().bfloat16()

    def _weight(self) -> Tensor:
        return _side_by_side([layer.weight for layer in self._layers], 0)

    def _bias(self) -> Tensor | None:
        biases = [layer.bias for layer in self._layers if layer.bias is not None]
        return _side_by_side(biases, 0) if biases else None


def _side_by_side(parts: Sequence[Tensor], dim: int) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts), dim)


def _in_int8(weight: Tensor, bias: Tensor | None) -> Layer:
    with in_float32():
        quantised = int8_layer(weight, bias, has_outliers=True)

    def layer(inputs: Tensor) -> Tensor:
        with in_float32():
            return quantised(inputs.float())

    return layer


def _packed(weight: Tensor, bias: Tensor | None) -> Layer:
    """A bfloat16 layer with its weight in oneDNN's layout, to which each call would convert it."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16())
    bias, multiply = None if bias is None else bias.bfloat16(), torch.ops.mkldnn._linear_pointwise
    return lambda inputs: multiply.default(inputs.bfloat16(), packed, bias, "none", [], "")


@cache
def _can_pack() -> bool:
    return multiplies_rightly(lambda inputs, weight, bias: _packed(weight, bias)(inputs).float())


class _Product(torch.autograd.Function):
    """A frozen layer's product plus its update's. It keeps its inputs only for the update."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, layer: FrozenLinear, down: Tensor | None, up: Tensor | None
    ) -> Tensor:
        ctx.layer, inputs = layer, for_products(inputs)
        learns = down is not None or ctx.needs_input_grad[0]
        multiply = layer.forward if learns else layer.forward_alone
        outputs = multiply(inputs).to(inputs.dtype)
        if down is None or up is None:
            return outputs
        narrow = linear(inputs, down)  # (N, R)
        ctx.save_for_backward(inputs, narrow, down, up)
        return outputs.addmm_(narrow, up.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        of_inputs = ctx.layer.backward(gradient) if ctx.needs_input_grad[0] else None
        if not (saved := ctx.saved_tensors):
            return of_inputs, None, None, None
        inputs, narrow, down, up = saved
        of_narrow = linear(gradient, up.T)
        if of_inputs is not None:
            of_inputs = of_inputs.to(down.dtype).addmm_(of_narrow, down)
        return of_inputs, None, of_narrow.T @ inputs, gradient.T @ narrow
