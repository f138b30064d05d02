"""A pretend `cuda:0` with real values on a CPU build of torch, as a pytest plugin.

Its tensors are wrapper subclasses that the C++ dispatcher takes for CUDA tensors, so `device.type`,
CUDA's autocast table and autograd's device checks are the real ones. Each holds a CPU tensor, on
which the kernels run. The device raises where CUDA would, and counts. It knows nothing of CUDA's
rounding, streams, memory or NCCL.

It changes torch for good, so it needs a process of its own:

    python -m pytest -p tests.cuda.pretend_device tests/cuda/test_gpu.py
"""

import ctypes
import hashlib
import importlib.metadata
import importlib.util
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest


def _compiled_shim():
    source = Path(__file__).with_suffix(".cpp")
    home = Path(importlib.util.find_spec("torch").origin).parent
    inputs = source.read_text() + str(home) + importlib.metadata.version("torch")
    folder = platformdirs.user_cache_path("nhg-ci", ensure_exists=True)
    shim = folder / f"pretend-cuda-{hashlib.sha256(inputs.encode()).hexdigest()[:16]}.so"
    if not shim.exists():
        partial = shim.with_suffix(f".{os.getpid()}")
        command = ["g++", "-std=c++20", "-shared", "-fPIC", f"-I{home}/include", source]
        libraries = [f"-L{home}/lib", f"-Wl,-rpath,{home}/lib", "-ltorch_cpu", "-lc10"]
        subprocess.run([*command, "-o", partial, *libraries], check=True)
        partial.replace(shim)
    return str(shim)


assert "torch" not in sys.modules, "the shim must be loaded before torch"
ctypes.CDLL(_compiled_shim())

import torch  # noqa: E402
import torch._dynamo  # noqa: E402  (before CUDA seems to be there)
from torch._native.common_utils import check_native_jit_disabled  # noqa: E402
from torch._native.ops.bmm_outer_product.triton_impl import _is_outer_product  # noqa: E402
from torch.backends import python_native  # noqa: E402
from torch.optim import optimizer  # noqa: E402
from torch.utils import _foreach_utils  # noqa: E402
from torch.utils._mode_utils import no_dispatch  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes  # noqa: E402

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)

_REGISTERS_TRITON = not check_native_jit_disabled()  # a CUDA build decides this on import
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_TAKE_HOST_SCALARS = {"masked_fill", "masked_fill_", "fill_", "index_fill", "index_fill_", "where"}
_WAITING = {
    *("_local_scalar_dense", "nonzero", "_unique2", "unique_dim", "unique_consecutive"),
    *("masked_select", "equal", "bincount"),
}
_FREE = {
    *("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"),
    *("_unsafe_view", "lift_fresh", "_local_scalar_dense"),
}
_UNORDERED = {"index_add", "index_add_", "scatter_add", "scatter_add_", "cumsum"}


@pytest.fixture(autouse=True)
def gpu():
    with PretendGpu() as device:
        yield device


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, backing):
        layout = {"strides": backing.stride(), "storage_offset": backing.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, backing.shape, dtype=backing.dtype, device=CUDA, **layout
        )
        self.backing = backing
        return self

    def __repr__(self):
        return f"OnGpu({self.backing})"

    def tolist(self):
        return self.detach().cpu().tolist()

    def data_ptr(self):
        return self.backing.data_ptr()

    def untyped_storage(self):
        return self.backing.untyped_storage()

    def numpy(self, **_):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return PretendGpu.current.run(func, args, kwargs or {})


class PretendGpu(TorchDispatchMode):
    """Its counters are keyed by the line of `nhg_core` that asked, and by the operator."""

    current = None

    def __init__(self):
        super().__init__()
        PretendGpu.current = self
        self.kernels = Counter()
        self.waits = Counter()  # of the host for the device
        self.unordered_sums = Counter()  # whose rounding differs from run to run
        self.cudnn_precisions = set()  # of the recurrent layers' float32 products

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return self.run(func, args, kwargs or {})

    def run(self, func, args, kwargs):
        name, tensors = func._schema.name.partition("::")[2], []
        _map(tensors.append, (args, kwargs))
        on_gpu = [tensor for tensor in tensors if isinstance(tensor, OnGpu)]
        wanted = kwargs.get("device")
        stays = wanted.type == "cuda" if wanted is not None else bool(on_gpu)
        if not (on_gpu or stays):
            return func(*args, **kwargs)
        _refuse_what_cuda_lacks(func, name, args, kwargs)
        site = _site()
        if name in ("_to_copy", "copy_"):
            stays = isinstance(args[0], OnGpu) if name == "copy_" else stays
            is_async = kwargs.get("non_blocking") or (len(args) > 2 and args[2])
            self._count_copy(site, args[name == "copy_"], stays, is_async)
        elif name in _INDEXING and isinstance(args[0], OnGpu):
            self._check_indexing(site, name, args)
        else:
            _refuse_mixed_devices(func, name, args, tensors)
        self._count(site, func, name, args)

        result = _on_host(func, name, args, kwargs)
        known = {id(tensor.backing): tensor for tensor in on_gpu} if func._schema.is_mutable else {}

        def wrapped(tensor):
            return known[id(tensor)] if id(tensor) in known else OnGpu(tensor)

        return _map(wrapped, result) if stays else result

    def _count(self, site, func, name, args):
        if name in _WAITING:
            self.waits[site, name] += 1
        if not (func.is_view or name in _FREE):
            self.kernels[site, name] += 1
        is_ordered = name not in _UNORDERED or torch.are_deterministic_algorithms_enabled()
        if not is_ordered and args[0].is_floating_point():
            self.unordered_sums[site, name] += 1

    def _count_copy(self, site, source, to_gpu, is_async):
        if isinstance(source, OnGpu) and not to_gpu:
            self.waits[site, "to host"] += 1
        elif not isinstance(source, OnGpu) and source.numel() and not is_async:
            self.waits[site, "blocking upload"] += 1

    def _check_indexing(self, site, name, args):
        """CUDA moves indices from the host by itself, but not values."""
        for index in (index for index in args[1] if index is not None):
            if not isinstance(index, OnGpu) and index.numel():
                self.waits[site, "host index"] += 1
            elif index.dtype == torch.bool:
                self.waits[site, "mask index"] += 1
        if name != "index" and not isinstance(args[2], OnGpu) and args[2].dim():
            raise RuntimeError(f"{name}: the values are on the cpu, at {site}")


def _refuse_what_cuda_lacks(func, name, args, kwargs):
    if func.namespace in ("mkldnn", "onednn", "quantized"):
        raise NotImplementedError(f"Could not run {func} with arguments from the CUDA backend")
    if (generator := kwargs.get("generator")) is not None and generator.device.type == "cpu":
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    # Like the image, this machine has Triton and no compiler for it.
    uses_triton = name == "bmm" and _REGISTERS_TRITON and python_native.triton.enabled
    if uses_triton and _is_outer_product(*args[:2]):
        raise RuntimeError("Failed to find C compiler")


def _refuse_mixed_devices(func, name, args, tensors):
    on_host = [tensor for tensor in tensors if not isinstance(tensor, OnGpu)]
    if not on_host:
        return
    takes_scalars = (
        torch.Tag.pointwise in func.tags or name in _TAKE_HOST_SCALARS or "_foreach" in name
    )
    writes_host = func._schema.is_mutable and any(args[0] is tensor for tensor in on_host)
    if writes_host or not takes_scalars or any(tensor.dim() for tensor in on_host):
        raise RuntimeError(f"Expected all tensors to be on the same device: {func} at {_site()}")


def _on_host(func, name, args, kwargs):
    inner, options = _map(lambda tensor: getattr(tensor, "backing", tensor), (args, kwargs))
    if options.get("device") is not None and options["device"].type == "cuda":
        options["device"] = CPU
    if name in ("_softmax", "_log_softmax") and args[2]:  # half_to_float exists on CUDA alone
        inner = (inner[0].float(), args[1], False)
    if name == "native_dropout":
        inner = (*inner[:2], True)
    with torch._C._DisableAutocast():
        result = func(*inner, **options)
    if torch.Tag.inplace_view in func.tags:  # the wrapper's shape must follow
        with no_dispatch(), torch._C._PreserveDispatchKeyGuard():
            torch._C._set_meta_in_tls_dispatch_include(True)
            func(*args, **kwargs)
    return result


def _map(function, value):
    if isinstance(value, torch.Tensor):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(_map(function, item) for item in value)
    if type(value) is dict:
        return {key: _map(function, item) for key, item in value.items()}
    return value


def _site():
    frame = sys._getframe(1)
    while frame:
        _, actual, file = frame.f_code.co_filename.rpartition("/nhg_core/")
        is_plumbing = "low_precision" in file or frame.f_code.co_name in ("to_device", "pad")
        if actual and not is_plumbing:
            return f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return "?"


class _Cudnn(torch.autograd.Function):
    """One call of a recurrent layer, under cuDNN's rules."""

    @staticmethod
    def forward(ctx, function, options, states, *tensors):
        if not all(isinstance(tensor, OnGpu) for tensor in tensors):
            raise RuntimeError("RNN input and parameters are not on the same device")
        if torch.is_autocast_enabled("cuda"):
            raise RuntimeError("autocast would run this cuDNN layer in float16")
        if len({tensor.dtype for tensor in tensors}) > 1:
            raise RuntimeError("cuDNN RNN: input and parameter types differ")
        PretendGpu.current.kernels[_site(), "cudnn_rnn"] += 1
        PretendGpu.current.cudnn_precisions.add(torch.backends.cudnn.rnn.fp32_precision)
        with _disable_current_modes(), torch.enable_grad():
            ctx.inputs = inputs, *rest = [
                item.backing.detach().requires_grad_() for item in tensors
            ]
            state = rest[0] if states == 1 else rest[:2]
            ctx.outputs = function(inputs, state, rest[states:], *options)
        ctx.is_training = options[3]
        return tuple(OnGpu(output.detach()) for output in ctx.outputs)

    @staticmethod
    def backward(ctx, *gradients):
        if not ctx.is_training:
            raise RuntimeError("cudnn RNN backward can only be called in training mode")
        PretendGpu.current.kernels[_site(), "cudnn_rnn_backward"] += 1
        with _disable_current_modes():
            actual = torch.autograd.grad(
                ctx.outputs, ctx.inputs, [gradient.backing for gradient in gradients]
            )
        return None, None, None, *map(OnGpu, actual)


def _through_cudnn(function):
    def run(inputs, state, weights, *options):
        if not isinstance(inputs, OnGpu):
            return function(inputs, state, weights, *options)
        states = list(state) if isinstance(state, tuple | list) else [state]
        return _Cudnn.apply(function, options, len(states), inputs, *states, *weights)

    return run


def _swapping(move):
    """`Module.to` must swap these tensors, or tied weights would come apart."""

    def run(*args, **kwargs):
        torch.__future__.set_swap_module_params_on_conversion(True)
        try:
            return move(*args, **kwargs)
        finally:
            torch.__future__.set_swap_module_params_on_conversion(False)

    return run


class _CurrentDevice:
    def __init__(self, *_):
        pass

    def __enter__(self):
        pass

    def __exit__(self, *_):
        pass


def _install():
    for name in ("gru", "lstm", "rnn_tanh"):
        setattr(torch._VF, name, _through_cudnn(getattr(torch, name)))
    for module in (optimizer, _foreach_utils):
        module._foreach_supported_types.append(OnGpu)
    torch._C._set_only_lift_cpu_tensors(True)  # torch.tensor(device=...) then meets the mode
    torch.nn.Module.to = _swapping(torch.nn.Module.to)
    torch.autograd.set_multithreading_enabled(False)
    torch.Tensor.pin_memory = lambda self: self.clone()
    card = SimpleNamespace(name="Pretend GPU", total_memory=80 << 30, major=9, minor=0)
    vars(torch.cuda).update(
        _lazy_init=lambda: None,
        _initialized=False,
        device=_CurrentDevice,
        is_available=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        set_device=lambda _: None,
        synchronize=lambda *_: None,
        is_bf16_supported=lambda **_: True,
        is_current_stream_capturing=lambda: False,
        get_arch_list=lambda: ["sm_90"],
        get_device_properties=lambda _=None: card,
        get_rng_state=lambda *_: torch.get_rng_state(),
        set_rng_state=lambda state, *_: torch.set_rng_state(state),
    )


_install()
