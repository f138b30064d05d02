"""Matrix products, by the library that is faster on this CPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor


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
    if inputs.is_cpu and inputs.dtype == torch.float32 and prefers_onednn():
        if bias is None and not inputs.is_contiguous() and inputs.numel() > weight.numel():
            # oneDNN would copy the inputs into rows, but takes a weight either way round.
            return linear(weight.contiguous(), inputs).T.contiguous()
        if not (weight.is_contiguous() or weight.T.is_contiguous()):
            weight = weight.contiguous()  # oneDNN has only a slow loop for other strides
        return _onednn_linear(inputs, weight, bias)
    return torch.nn.functional.linear(inputs, weight, bias)


def for_products(tensor: Tensor) -> Tensor:
    """Cast a tensor to autocast's type. Autocast itself does not reach a hand-written gradient."""
    device = tensor.device.type
    if device in ("cpu", "cuda") and torch.is_autocast_enabled(device):
        return tensor.to(torch.get_autocast_dtype(device))
    return tensor


@contextmanager
def in_float32() -> Iterator[None]:
    """Suspend autocast, for products that are bound by memory or need the precision."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield
