"""The process group of data-parallel training: joining it, and its collective operations."""

import atexit
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nhg_core.errors import InputError
from nhg_core.runtime import RuntimeConfig

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
LOOPBACK_ONLY = dict.fromkeys(
    ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo0" if sys.platform == "darwin" else "lo"
)

_HOST_TIMEOUT = timedelta(hours=2)  # the others wait while the main process reads or uploads

# The backend for gradients, and how long it waits for the slowest process's step. One process that
# hangs holds every GPU for that long.
_GRADIENT_GROUPS = {"cuda": ("nccl", timedelta(minutes=10)), "cpu": ("gloo", timedelta(hours=2))}


@dataclass(frozen=True)
class DistributedContext:
    """This process's rank among those that train together. By default it is alone.

    Every process must call the same methods in the same order.
    """

    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this is rank 0, which alone logs and writes."""
        return self.rank == 0

    @property
    def shard(self) -> slice:
        """This process's part of a list. Of a short list it may be empty."""
        return slice(self.rank, None, self.world_size)

    def run_on_main(self, work: Callable[[], T]) -> T:
        """Do the work in the main process, and broadcast its result."""
        box: list[Any] = [work() if self.is_main else None]
        if self.world_size > 1:
            with self._reporting_lost_peers():
                dist.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def gather(self, value: T) -> list[T]:
        """Each process's value, by rank."""
        values = [value] * self.world_size
        if self.world_size > 1:
            with self._reporting_lost_peers():
                dist.all_gather_object(values, value)
        return values

    def all_reduce_max(self, *values: int) -> list[int]:
        """The maximum of each value over all processes. This stays on the host: no GPU sync."""
        if self.world_size == 1:
            return list(values)
        agreed = torch.tensor(values, dtype=torch.int64)
        with self._reporting_lost_peers():
            dist.all_reduce(agreed, dist.ReduceOp.MAX)
        return agreed.tolist()

    def gradient_reducer(self, weights: list[nn.Parameter]) -> Callable[[Tensor], Tensor]:
        """A function that sums the gradients of `weights`, and a given loss, over all processes.

        An objective calls backward several times, or for an empty shard never. So those passes
        go round DistributedDataParallel, as under its `no_sync`, and one more pass that adds
        zero sets off the reduction: once per update, on every process.
        """
        if self.world_size == 1:
            return lambda loss: loss
        # A barrier: some may still be loading, which the short deadline is not meant for.
        self.all_reduce_max(0)
        backend, timeout = _GRADIENT_GROUPS[weights[0].device.type]
        with self._reporting_lost_peers():
            group = dist.new_group(backend=backend, timeout=timeout)
            parallel = DistributedDataParallel(
                _Zero(weights), process_group=group, gradient_as_bucket_view=True
            )
        parallel.register_comm_hook(group, _sum)

        def all_reduce(loss: Tensor) -> Tensor:
            with self._reporting_lost_peers():
                parallel().backward()
                dist.all_reduce(loss, group=group)
            return loss

        # The first reduction rearranges the buckets, and with them the order of additions.
        # Spend it here, or the first step after a resume would round differently.
        all_reduce(weights[0].new_zeros(()))
        parallel.zero_grad()
        return all_reduce

    @contextmanager
    def _reporting_lost_peers(self) -> Iterator[None]:
        try:
            yield
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"training process {self.rank} lost the others, perhaps as one was killed for "
                f"lack of memory: run the command again to resume ({cause[:200]})"
            ) from error


class _Zero(nn.Module):
    """Zero, as a function of every weight."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weights)

    def forward(self) -> Tensor:
        return torch.stack([weight.sum() for weight in self.weights]).sum() * 0


def _sum(group: "dist.ProcessGroup", bucket: dist.GradBucket) -> torch.futures.Future[Tensor]:
    """Not the default mean: each shard's loss is already divided by the whole batch's size."""
    work = dist.all_reduce(bucket.buffer(), group=group, async_op=True)
    return work.get_future().then(lambda done: done.value()[0])


def is_under_torchrun() -> bool:
    """Whether torchrun, or its agent, started this process."""
    return dist.is_available() and dist.is_torchelastic_launched()


def is_first_process() -> bool:
    """Whether this process is alone or has rank 0."""
    return not is_under_torchrun() or os.environ["RANK"] == "0"


def check_gpus(processes: int, device: torch.device) -> None:
    """Refuse more training processes than this machine has GPUs."""
    if device.type == "cuda" and (gpus := torch.cuda.device_count()) < processes:
        raise InputError(
            f"{processes} training processes need a GPU each, but torch finds {gpus} here: "
            "lower runtime.processes, or ask for more GPUs"
        )


def init_distributed(config: RuntimeConfig, device: torch.device) -> DistributedContext:
    """Join torchrun's process group, if any. From then on, `cuda` means this process's own GPU."""
    if not is_under_torchrun():
        return DistributedContext()
    context = DistributedContext(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    local_size = int(os.environ["LOCAL_WORLD_SIZE"])
    if config.processes not in (1, context.world_size):
        raise InputError(
            f"torchrun started {context.world_size} processes, but runtime.processes is "
            f"{config.processes}: make them equal, or leave the setting out"
        )
    check_gpus(local_size, device)
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    if context.world_size > 1 and not dist.is_initialized():
        store = None
        if local_size == context.world_size:
            os.environ.update(LOOPBACK_ONLY | os.environ)
            if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
                store = _loopback_store(context)
        dist.init_process_group(  # between hosts; `DistributedContext` has one for gradients
            "gloo",
            store=store,
            rank=context.rank,
            world_size=context.world_size,
            timeout=_HOST_TIMEOUT,
        )
        # Not sooner: a process that fails must say why before the others notice that it is gone.
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return context


def _loopback_store(context: DistributedContext) -> dist.Store:
    """A store on loopback. By itself, a store listens on every interface, whatever its address."""
    port = int(os.environ["MASTER_PORT"])
    listener = socket.create_server((LOOPBACK, port)).detach() if context.is_main else None
    return dist.TCPStore(
        LOOPBACK, port, context.world_size, context.is_main, master_listen_fd=listener
    )
