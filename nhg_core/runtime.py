"""Where and in which precision a network runs, chosen when the program starts."""

import ctypes
import mmap
import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from nhg_core.config import Config
from nhg_core.errors import InputError
from nhg_core.logs import log

if TYPE_CHECKING:  # settings are read by commands that must start without torch
    import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_MADV_PAGEOUT = 21  # from Linux's mman.h

_DEVICES, _DRIVER = Path("/dev"), Path("/proc/driver/nvidia/version")
_OLDEST_DRIVERS = {"12": 525, "13": 580}  # by CUDA's major version
_OTHER_BUILDS = "see https://pytorch.org/get-started/locally/"


class RuntimeConfig(Config):
    """The hardware that networks run on."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """The device that networks run on. `auto` takes a GPU if there is one, and else the CPU."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """The number type of training. `auto` takes bfloat16 on hardware that has it, and else
    float32."""
    processes: PositiveInt = 1
    """The number of [GPUs or CPU processes](training.md#several-gpus) that train together."""
    # Never dumped, so that no checkpoint, cached step or registry depends on it. A pipeline's steps
    # get it in their environment.
    threads: int | None = Field(None, ge=1, le=1_024, exclude=True)
    """The number of CPU [threads](pipeline.md#threads) of each process. `null` takes as many as the
    container's CPUs allow."""


def choose_device(config: RuntimeConfig) -> "torch.device":
    """Choose the device to compute on, and give torch `config.threads`, if that is set."""
    import torch

    if config.threads:
        torch.set_num_threads(config.threads)
    if config.device == "cpu":
        return torch.device("cpu")
    if not (reason := why_no_gpu(config.processes)):
        return torch.device("cuda")
    if config.device == "cuda":
        raise InputError(f"the device cuda is asked for, but {reason}")
    if torch.cuda.is_available() or (_has_nvidia_device() and not _is_hidden()):
        _warn_once(f"using the CPU although there is an NVIDIA device: {reason}")
    return torch.device("cpu")


def why_no_gpu(cards: int = 1) -> str | None:
    """Say what keeps torch from using the first `cards` GPUs, with the remedy, or return None."""
    import torch

    cuda = torch.version.cuda
    if torch.cuda.is_available():
        indices = range(min(cards, torch.cuda.device_count()) if cuda else 0)  # ROCm has no `cuda`
        return next(filter(None, map(_why_unsupported, indices)), None)
    missing = f"torch {torch.__version__} finds no GPU"
    if not cuda:
        return f"{missing}, as it is built without CUDA: for a build with it, {_OTHER_BUILDS}"
    if _is_hidden():
        return f"{missing}, as CUDA_VISIBLE_DEVICES hides them all: unset it"
    oldest, driver = _OLDEST_DRIVERS.get(cuda.partition(".")[0]), nvidia_driver()
    missing += f". It is built for CUDA {cuda}"
    missing += f", which needs NVIDIA driver {oldest} or newer" if oldest else ""
    if not driver:
        return f"{missing}, and no driver is loaded: install one"
    if oldest and int(driver.partition(".")[0]) < oldest:
        remedy = "upgrade the driver, or install a torch for an older CUDA"
        return f"{missing}, and the driver is {driver}: {remedy} ({_OTHER_BUILDS})"
    remedy = "check that nvidia-smi lists a card, and that a container is given one"
    return f"{missing}, and the driver is {driver}: {remedy}"


def nvidia_driver() -> str | None:
    """Return the version of the loaded NVIDIA driver, if there is one."""
    with suppress(OSError):
        if match := re.search(r"NVRM.{0,200}?\s(\d{3,}\.[\d.]+)", _DRIVER.read_text()):
            return match[1]
    return None


def _why_unsupported(index: int) -> str | None:
    """Say why torch has no kernels for a card. It calls any card available, and fails later."""
    import torch

    card = torch.cuda.get_device_properties(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for kind, major, minor in built:
        # Machine code runs within its major version; PTX is compiled for any later card.
        is_no_older = (card.major, card.minor) >= (int(major), int(minor))
        if is_no_older and (kind == "compute" or card.major == int(major)):
            return None
    if not built:
        return None
    supported = ", ".join(dict.fromkeys(f"{major}.{minor}" for _, major, minor in built))
    return (
        f"the {card.name} has compute capability {card.major}.{card.minor}, and torch "
        f"{torch.__version__} for CUDA {torch.version.cuda} supports {supported}: install a torch "
        f"for another CUDA ({_OTHER_BUILDS}), or choose another card with CUDA_VISIBLE_DEVICES"
    )


def _has_nvidia_device() -> bool:
    return any(_DEVICES.glob("nvidia[0-9]*"))


def _is_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def choose_precision(config: RuntimeConfig, device: "torch.device") -> str:
    """Choose training's precision. bfloat16 needs hardware: emulated, it is many times slower."""
    if config.precision == "auto":
        return "bfloat16" if has_bfloat16(device) else "float32"
    if config.precision == "bfloat16" and not has_bfloat16(device):
        raise InputError(f"runtime.precision is bfloat16, which this {device.type} lacks: use auto")
    return config.precision


def search_precision(wanted: str, device: "torch.device") -> str:
    """Return the precision that a model asks for, or float32 on hardware that lacks it."""
    from nhg_core.kernels.low_precision import has_int8, has_vnni

    if wanted == "auto":
        return "int8" if has_int8(device) and has_vnni() else "float32"
    if wanted == "float32" or (has_int8 if wanted == "int8" else has_bfloat16)(device):
        return wanted
    _warn_once(f"this {device.type} has no fast {wanted}: searching in float32")
    return "float32"


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def has_bfloat16(device: "torch.device") -> bool:
    """Tell whether a device multiplies bfloat16 in hardware."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    # oneDNN also says yes where it would only emulate, and no where the user has capped it.
    with suppress(AttributeError):  # the operator is private, and float32 is always safe
        return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return False


def reuse_freed_memory() -> None:
    """Keep glibc from handing every large tensor back to the kernel after each step.

    Faulting those pages in again can take a third of a CPU step on a virtual machine.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_ARENA_MAX, 1)  # or what one thread has freed is lost to the others


def release_freed_memory() -> None:
    """Hand back what glibc has kept, before work whose tensors would not fit its gaps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def page_out(tensor: "torch.Tensor") -> None:
    """Let Linux take back the memory of a weight that is mapped from its file. It stays usable."""
    if platform.system() == "Linux":
        start = tensor.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
        size = tensor.data_ptr() + tensor.nbytes - start
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), _MADV_PAGEOUT)
