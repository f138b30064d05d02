"""What the machine is, and how fast it multiplies large matrices."""

import platform
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch

from benchmarks.speed.job import Job, Result
from nhg_core.runtime import (
    RuntimeConfig,
    choose_device,
    choose_precision,
    reuse_freed_memory,
    search_precision,
)

_SECONDS_FOR_EACH_KERNEL = 0.7


def describe(job: Job) -> Result:
    """The device, the precision that training chooses, and the peak rate of each precision."""
    reuse_freed_memory()
    config = RuntimeConfig.model_validate({"device": job.options["device"]})
    device = choose_device(config)
    precision = choose_precision(config, device)
    kinds = ("float32", "bfloat16", "int8")
    usable = [name for name in kinds if search_precision(name, device) == name]
    return {
        "name": torch.cuda.get_device_name(device) if device.type == "cuda" else _cpu_name(),
        "device": device.type,
        "precision": precision,
        "threads": torch.get_num_threads(),
        "torch": torch.__version__,
        "peak_multiplies": {name: _peak(name, device) for name in usable},
    }


def _peak(precision: str, device: torch.device) -> float:
    """Multiplies a second: the best call of the best kernel, since torch's default may not be."""
    size = 8192 if device.type == "cuda" else 1536
    best = 0.0
    for kernel in _kernels(precision, torch.rand(size, size, device=device)):
        with suppress(RuntimeError, AttributeError):  # this build or processor lacks the kernel
            kernel()
            deadline = time.perf_counter() + _SECONDS_FOR_EACH_KERNEL
            while (start := time.perf_counter()) < deadline:
                kernel()
                if device.type == "cuda":
                    torch.cuda.synchronize()
                best = max(best, size**3 / (time.perf_counter() - start))
    return best


def _kernels(precision: str, values: torch.Tensor) -> list[Callable[[], object]]:
    matrix = values.to(getattr(torch, precision))
    if precision != "int8":
        onednn = torch.ops.mkldnn
        return [
            lambda: matrix @ matrix.T,
            lambda: onednn._linear_pointwise(matrix, matrix, None, "none", [], ""),
        ]
    quantized = torch.ops.quantized
    packed = quantized.linear_prepack(torch.quantize_per_tensor(values, 0.01, 0, torch.qint8), None)
    return [lambda: quantized.linear_dynamic(values, packed, True)]


def _cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{name[1] if name else platform.machine()} ({torch.backends.cpu.get_cpu_capability()})"
