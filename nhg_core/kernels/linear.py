"""Matrix products, by the library that is faster on this CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import has_torch_function

_ROW_COUNTS = 16  # that `padded_rows` gives between one power of two and the next


@cache
def prefers_onednn() -> bool:
    """Tell whether to use oneDNN: MKL, torch's default, leaves AVX-512 unused on AMD's CPUs.

    Features decide, never a timing, so that a machine gives the same bits on every run.
    """
    features = torch.cpu.get_capabilities()
    return (
        "AMD" in features.get("cpu_name", "")
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and multiplies_rightly(_onednn_linear)
    )


def multiplies_rightly(linear: Callable[[Tensor, Tensor, Tensor], Tensor]) -> bool:
    """Try a stand-in for `linear` that rests on operators which torch may change or drop."""
    weight = torch.arange(64, dtype=torch.float32, device="cpu").view(4, 16) / 64
    inputs, bias = 1 - weight[:2], weight[:, 0].clone()
    with in_float32():
        try:
            return torch.allclose(linear(inputs, weight, bias), inputs @ weight.T + bias, rtol=0.05)
        except (AttributeError, RuntimeError, TypeError):
            return False


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `inputs @ weight.T + bias`, for callers that need no gradient from autograd."""
    # torch gives bfloat16 to oneDNN too, but takes two more passes over the result to add a bias.
    has_slow_bias = inputs.dtype == torch.bfloat16 and bias is not None
    is_faster = inputs.dtype == torch.float32 or (has_slow_bias and torch.backends.mkldnn.enabled)
    if inputs.is_cpu and is_faster and prefers_onednn():
        if bias is None and not inputs.is_contiguous() and inputs.numel() > weight.numel():
            # oneDNN would copy the inputs into rows, but takes a weight either way round.
            return linear(weight.contiguous(), inputs).T.contiguous()
        if not (weight.is_contiguous() or weight.T.is_contiguous()):
            weight = weight.contiguous()  # oneDNN has only a slow loop for other strides
        return _onednn_linear(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


def padded_rows(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """Cast (N, _) rows for a product, and add a few of zeros if that product is oneDNN's.

    oneDNN takes about a millisecond and a megabyte to compile a kernel for each new shape, and N
    changes from batch to batch. Rounding N up by at most a sixteenth leaves few shapes.
    """
    count = len(rows)
    missing = -count % max(1, 2 ** count.bit_length() // (2 * _ROW_COUNTS))
    if not (missing and _goes_to_onednn(rows, dtype)):
        return rows.to(dtype).contiguous()
    padded = rows.new_empty(count + missing, rows.shape[1], dtype=dtype)
    padded[:count], padded[count:] = rows, 0
    return padded


def padded_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `linear` in the weight's type, for (N, in) inputs whose N keeps changing."""
    return linear(padded_rows(inputs, weight.dtype), weight, bias)[: len(inputs)]


def _goes_to_onednn(inputs: Tensor, dtype: torch.dtype) -> bool:
    is_preferred = dtype == torch.float32 and prefers_onednn()
    return inputs.is_cpu and (dtype in (torch.bfloat16, torch.uint8) or is_preferred)


def differentiable_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `padded_linear` with a gradient. It heeds autocast and `LinearPrecision`."""
    dtype = _product_type(inputs)
    if has_torch_function((inputs,)) or not _goes_to_onednn(inputs, dtype):
        return nn.functional.linear(inputs, weight, bias)
    rows = inputs.reshape(-1, inputs.shape[-1])
    if dtype == weight.dtype or torch.is_grad_enabled():
        outputs = _PaddedProduct.apply(rows, weight, bias)
    else:  # autocast keeps its copy of the weight from one step to the next
        outputs = nn.functional.linear(padded_rows(rows, dtype), weight, bias)[: len(rows)]
    return outputs.view(*inputs.shape[:-1], len(weight))


class Linear(nn.Linear):
    """torch's linear layer, which multiplies by `differentiable_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return differentiable_linear(input, self.weight, self.bias)


class Float32Linear(nn.Linear):
    """A linear layer that stays out of autocast: with one output, it is bound by memory."""

    def forward(self, input: Tensor) -> Tensor:
        with in_float32():
            return super().forward(input.float())


class _PaddedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        weight, bias = for_products(weight), None if bias is None else for_products(bias)
        padded = padded_rows(inputs, weight.dtype)
        ctx.save_for_backward(padded, weight)
        return linear(padded, weight, bias)[: len(inputs)]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        padded = padded_rows(gradient, weight.dtype)
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        return (
            linear(padded, weight.T)[: len(gradient)] if for_inputs else None,
            linear(padded.T, inputs.T) if for_weight else None,
            gradient.sum(dim=0) if for_bias else None,
        )


def for_products(tensor: Tensor) -> Tensor:
    """Cast a tensor to autocast's type. Autocast itself does not reach a hand-written gradient."""
    return tensor.to(_product_type(tensor))


def _product_type(tensor: Tensor) -> torch.dtype:
    device = tensor.device.type
    is_cast = device in ("cpu", "cuda") and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_cast else tensor.dtype


@contextmanager
def in_float32() -> Iterator[None]:
    """Suspend autocast, for products that are bound by memory or need the precision."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield
