"""A lack of memory, on any device, as one line that names the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nhg_core.errors import InputError

# Only torch's own GPU allocator has a class for it. The CPU's, CUDA, cuBLAS and cuDNN have words.
_MESSAGES = (
    *("DefaultCPUAllocator", "CUDA error: out of memory"),
    *("_STATUS_ALLOC_FAILED", "_ALLOCATION_FAILED"),
)


class OutOfMemoryError(InputError):
    """For whoever runs the program to mend, so a server does not blame its client."""


def is_oom(error: BaseException) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and any(words in str(error) for words in _MESSAGES)


@contextmanager
def report_oom(work: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_oom(error):
            raise
        raise OutOfMemoryError(f"{work} ran out of memory: {remedy}") from None


def how_to_free(device: torch.device) -> str:
    """The remedy where no setting would need less."""
    if device.type == "cuda":
        return "free the GPU, or use the CPU (--device cpu, or runtime.device=cpu)"
    return "close other programs, or use a machine with more"
