"""torch's process-wide switches, as NHG needs them on a GPU. On a CPU each does nothing."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

_BACKENDS: Any = torch.backends  # its modules replace themselves with objects that have no types
_CUDNN_LOCK = threading.RLock()


def use_prebuilt_kernels(device: torch.device) -> None:
    """Keep torch from sending outer products to Triton, which fails without a C compiler.

    `nhg_core` sets torch's variable for that, but too late for a program that imports torch first.
    """
    if device.type == "cuda" and os.environ.get("TORCH_DISABLE_NATIVE_JIT") != "0":
        with suppress(AttributeError):  # a torch that has no such kernels
            _BACKENDS.python_native.triton.disable()


@contextmanager
def without_tf32(device: torch.device) -> Iterator[None]:
    """Run cuDNN's layers in true float32. By default they round their inputs to TensorFloat-32."""
    if device.type != "cuda":
        yield
        return
    # Not `cudnn.flags`, which raises once the program has used `fp32_precision`.
    switches = _BACKENDS.cudnn.rnn, _BACKENDS.cudnn.conv
    with _CUDNN_LOCK:  # or two threads would restore each other's values
        earlier = [switch.fp32_precision for switch in switches]
        try:
            for switch in switches:
                switch.fp32_precision = "ieee"
            yield
        finally:
            for switch, precision in zip(switches, earlier, strict=True):
                switch.fp32_precision = precision


@contextmanager
def deterministic_algorithms(device: torch.device) -> Iterator[None]:
    """Use kernels that add in a fixed order. torch warns of any operator that has none."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for cuDNN's recurrent layers
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)
