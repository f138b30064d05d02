"""Running a trained network's linear layers in a cheaper number type."""

import os
import platform
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nhg_core.kernels.linear import linear, multiplies_rightly

Layer = Callable[[Tensor], Tensor]

_SMALLEST_WEIGHT = 2**14  # entries; below that, converting the inputs costs more than it saves
_MIXED = 16  # inputs over which an outlier is spread
# Attention's sums change in their last bit with a batch's shape. Rounding to int8 would magnify
# that until a transformer wrote another headline, so they are made in float64.
_SUMS_OVER_PADDING: frozenset[Any] = frozenset(
    {torch.matmul, Tensor.matmul, Tensor.__matmul__, Tensor.softmax, nn.functional.softmax}
)


class LinearPrecision(TorchFunctionMode):
    """A context for inference, in which linear layers multiply in `precision`.

    Inputs and results stay float32. Each weight is converted once, on first use, so the
    network must not change while an instance lives. For one that `is_training`, the weights that
    need a gradient are left as they are, and a result may depend on the rest of its batch.
    """

    def __init__(
        self, precision: str, has_outliers: bool = False, is_training: bool = False
    ) -> None:
        super().__init__()
        int8 = partial(int8_layer, has_outliers=has_outliers)
        self._convert: Callable[[Tensor, Tensor | None], Layer]
        self._convert = {"float32": _float32, "bfloat16": _bfloat16}.get(precision, int8)
        self._is_training = is_training
        self._is_rounded = precision == "int8" and has_outliers and not is_training
        self._layers: dict[tuple[Any, ...], Layer] = {}

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if self._is_rounded and func in _SUMS_OVER_PADDING and args[0].dtype == torch.float32:
            wide = (part.double() if isinstance(part, Tensor) else part for part in args)
            options = {key: value for key, value in (kwargs or {}).items() if key != "dtype"}
            return func(*wide, **options).float()
        if func is not nn.functional.linear or kwargs:
            return func(*args, **(kwargs or {}))
        inputs, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        owners = weight, getattr(weight, "_base", None)  # it may be a slice of a parameter
        parameter = next((owner for owner in owners if isinstance(owner, nn.Parameter)), None)
        if parameter is None or weight.numel() < _SMALLEST_WEIGHT:
            return func(*args)
        if self._is_training and parameter.requires_grad:
            return func(*args)
        key = (weight.data_ptr(), weight.shape, None if bias is None else bias.data_ptr())
        if key not in self._layers:
            self._layers[key] = self._convert(weight, bias)
        return self._layers[key](inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])


def _float32(weight: Tensor, bias: Tensor | None) -> Layer:
    return partial(linear, weight=weight.contiguous(), bias=bias)


def _bfloat16(weight: Tensor, bias: Tensor | None) -> Layer:
    weight, bias = weight.bfloat16(), None if bias is None else bias.bfloat16()
    return lambda inputs: linear(inputs.bfloat16(), weight, bias).float()


def has_int8(device: torch.device) -> bool:
    """Tell whether this device can run `int8_layer`."""
    is_x86 = device.type == "cpu" and platform.machine() in ("x86_64", "AMD64")
    return is_x86 and _int8_works()


@cache
def _int8_works() -> bool:
    return multiplies_rightly(lambda inputs, weight, bias: int8_layer(weight, bias)(inputs))


def int8_layer(weight: Tensor, bias: Tensor | None, has_outliers: bool = False) -> Layer:
    """Quantise a linear layer to int8. Each row has its own scale, so no row affects another."""
    if has_outliers and weight.shape[1] % _MIXED == 0:
        # One large input would leave the others of its row a level or two. Rotating both factors
        # by a Hadamard matrix spreads it out, and leaves their product as it is.
        rotation = torch.ones(1, 1)
        while len(rotation) < _MIXED:
            rotation = torch.kron(rotation, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)

        def rotated(rows: Tensor) -> Tensor:
            return (rows.reshape(-1, _MIXED) @ rotation).view(rows.shape)

        plain = int8_layer(rotated(weight), bias)
        return lambda inputs: plain(rotated(inputs))

    # Without VNNI an x86 adds pairs of products in 16 bits, which inputs of 7 bits cannot overflow.
    middle = 128 if has_vnni() else 64
    steps = _step_sizes(weight, 127)
    packed = torch.ops.onednn.qlinear_prepack((weight / steps).round_().to(torch.int8), None)
    zeros = torch.zeros(len(weight), dtype=torch.long)
    offset = weight.new_zeros(len(weight)) if bias is None else bias

    def layer(inputs: Tensor) -> Tensor:
        sizes = _step_sizes(inputs, middle - 1)
        levels = (inputs / sizes).add_(middle + 0.5).to(torch.uint8)
        result = torch.ops.onednn.qlinear_pointwise(
            *(levels, 1.0, middle, packed, steps[:, 0], zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),  # no bias, scaling or activation
        )
        return torch.addcmul(offset, result, sizes, out=result)

    return layer


def has_vnni() -> bool:
    """Tell whether the CPU has the instructions that make int8 several times as fast as float32."""
    features = torch.cpu.get_capabilities()
    is_capped = "ONEDNN_MAX_CPU_ISA" in os.environ or "DNNL_MAX_CPU_ISA" in os.environ
    return bool(features.get("avx512_vnni") or features.get("avx_vnni")) and not is_capped


def _step_sizes(rows: Tensor, levels: int) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-20).div_(levels)
