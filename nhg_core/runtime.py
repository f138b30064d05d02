"""Where and in which precision a network runs, chosen when the program starts."""

import ctypes
import platform
from functools import cache
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from nhg_core.config import Config
from nhg_core.errors import InputError
from nhg_core.logs import log

if TYPE_CHECKING:  # settings are read by commands that must start without torch
    import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


class RuntimeConfig(Config):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # of training
    processes: PositiveInt = 1  # that train together: one for each GPU


def choose_device(config: RuntimeConfig) -> "torch.device":
    import torch

    if config.device == "cuda" and not torch.cuda.is_available():
        raise InputError("runtime.device is cuda, but torch finds no GPU here")
    if config.device == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda")


def choose_precision(config: RuntimeConfig, device: "torch.device") -> str:
    """bfloat16 only on hardware that has it: emulated, it is many times slower than float32."""
    if config.precision == "auto":
        return "bfloat16" if has_bfloat16(device) else "float32"
    if config.precision == "bfloat16" and not has_bfloat16(device):
        raise InputError(f"runtime.precision is bfloat16, which this {device.type} lacks: use auto")
    return config.precision


def search_precision(wanted: str, device: "torch.device") -> str:
    """A model stores its precision, and must also run on hardware that lacks it: in float32."""
    from nhg_core.kernels.low_precision import has_int8

    if wanted == "float32" or (has_int8 if wanted == "int8" else has_bfloat16)(device):
        return wanted
    _warn_once(f"this {device.type} has no fast {wanted}: searching in float32")
    return "float32"


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def has_bfloat16(device: "torch.device") -> bool:
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    # oneDNN also says yes where it would only emulate, and no where the user has capped it.
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def reuse_freed_memory() -> None:
    """Keep glibc from handing every large tensor back to the kernel after each step.

    Faulting those pages in again can take a third of a CPU step on a virtual machine.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
