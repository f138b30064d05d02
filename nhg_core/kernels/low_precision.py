"""Running a trained network's linear layers in a cheaper number type."""

import os
import platform
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from nhg_core.kernels.linear import linear, multiplies_rightly, padded_rows

Layer = Callable[[Tensor], Tensor]

_SMALLEST_WEIGHT = 2**14  # entries; below that, converting the inputs costs more than it saves
_ROWS_AT_ONCE = 1_024  # of a weight, so that no whole copy of it is made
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
    if has_outliers:
        rotating = RotatedInt8(weight)
        return rotating if bias is None else lambda inputs: rotating(inputs).add_(bias)
    middle, multiply = _middle_level(), _int8_product(weight.detach().clone())
    offset = weight.new_zeros(len(weight)) if bias is None else bias

    def layer(inputs: Tensor) -> Tensor:
        steps = _step_sizes(inputs, middle - 1)
        # torch converts float to uint8 entry by entry, but to int16 with vector instructions.
        result = multiply((inputs / steps).add_(middle + 0.5).short().byte())
        return torch.addcmul(offset, result, steps, out=result)

    return layer


class RotatedInt8:
    """A linear layer in int8 for a transformer, whose inputs have outliers. It has no bias.

    With a `gain`, its inputs first go through RMS normalisation.
    """

    def __init__(self, weight: Tensor, gain: Tensor | None = None, epsilon: float = 0.0) -> None:
        from nhg_core.kernels import compiled  # Numba is slow to import

        self._multiply = _int8_product(compiled.rotated(weight))
        self._quantised = partial(
            compiled.quantised, middle=_middle_level(), gain=gain, epsilon=epsilon
        )

    def __call__(self, inputs: Tensor) -> Tensor:
        levels, steps = self._quantised(inputs)
        return self._multiply(levels).mul_(steps)


def _int8_product(weight: Tensor) -> Layer:
    """Quantise a weight in place, and return its product with levels around `_middle_level`."""
    steps = torch.cat([_step_sizes(rows, 127) for rows in weight.split(_ROWS_AT_ONCE)])
    middle = _middle_level()
    packed = torch.ops.onednn.qlinear_prepack(weight.div_(steps).round_().to(torch.int8), None)
    factors = packed, steps[:, 0], torch.zeros(len(weight), dtype=torch.long)
    options: Any = None, 1.0, 0, torch.float32, "none", [], ""  # no bias, scaling or activation
    multiply = torch.ops.onednn.qlinear_pointwise.default

    def product(levels: Tensor) -> Tensor:
        padded = padded_rows(levels, torch.uint8)
        return multiply(padded, 1.0, middle, *factors, *options)[: len(levels)]

    return product


def _middle_level() -> int:
    """Without VNNI an x86 adds pairs of products in 16 bits, which 7-bit inputs cannot overflow."""
    return 128 if has_vnni() else 64


def has_vnni() -> bool:
    """Tell whether the CPU has the instructions that make int8 several times as fast as float32."""
    features = torch.cpu.get_capabilities()
    is_capped = "ONEDNN_MAX_CPU_ISA" in os.environ or "DNNL_MAX_CPU_ISA" in os.environ
    return bool(features.get("avx512_vnni") or features.get("avx_vnni")) and not is_capped


def _step_sizes(rows: Tensor, levels: int) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-20).div_(levels)
