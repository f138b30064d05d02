"""Reporting an out-of-memory error, on any device, as one line that names the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nhg_core.errors import InputError

# Only torch's GPU allocator has an error class. The CPU's, CUDA, cuBLAS and cuDNN have messages.
_MESSAGES = (
    *("DefaultCPUAllocator", "CUDA error: out of memory"),
    *("_STATUS_ALLOC_FAILED", "_ALLOCATION_FAILED"),
)


class OutOfMemoryError(InputError):
    """Memory ran out. This is for the operator to mend, so a server does not blame its client."""


def is_oom(error: BaseException) -> bool:
    """Tell whether an error means that the CPU's or a GPU's memory ran out."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error) for words in _MESSAGES)


@contextmanager
def report_oom(work: str, remedy: str) -> Iterator[None]:
    """Turn any out-of-memory error inside into an `OutOfMemoryError` with this remedy."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_oom(error):
            raise
        raise OutOfMemoryError(f"{work} ran out of memory: {remedy}") from None


def how_to_free(device: torch.device) -> str:
    """Return the remedy for a lack of memory that no setting would mend."""
    if device.type == "cuda":
        return "free the GPU, or use the CPU (--device cpu, or runtime.device=cpu)"
    return "close other programs, or use a machine with more"
