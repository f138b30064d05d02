"""The processes that train together, and what they tell each other. Often there is just one."""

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

T = TypeVar("T")

# The backend for gradients, and how long it waits for the slowest process's step. One process that
# hangs holds every GPU for that long.
_GRADIENT_GROUPS = {"cuda": ("nccl", timedelta(minutes=10)), "cpu": ("gloo", timedelta(hours=2))}


@dataclass(frozen=True)
class DistributedContext:
    """Every process must call the same methods in the same order."""

    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """The leader alone logs and writes."""
        return self.rank == 0

    @property
    def shard(self) -> slice:
        """This process's part of a list. Of a short list it may be empty."""
        return slice(self.rank, None, self.world_size)

    def run_on_main(self, work: Callable[[], T]) -> T:
        """The leader does the work, and all get its result."""
        box: list[Any] = [work() if self.is_main else None]
        if self.world_size > 1:
            with self._in_contact():
                dist.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def gather(self, value: T) -> list[T]:
        """Each process's value, by rank."""
        values = [value] * self.world_size
        if self.world_size > 1:
            with self._in_contact():
                dist.all_gather_object(values, value)
        return values

    def all_reduce_max(self, *values: int) -> list[int]:
        """Agree on what clocks and signals say. This stays on the host, so no GPU is waited for."""
        if self.world_size == 1:
            return list(values)
        agreed = torch.tensor(values, dtype=torch.int64)
        with self._in_contact():
            dist.all_reduce(agreed, dist.ReduceOp.MAX)
        return agreed.tolist()

    def gradient_reducer(self, weights: list[nn.Parameter]) -> Callable[[Tensor], Tensor]:
        """A function that sums the gradients of `weights` over the team, and the loss it is given.

        An objective calls backward several times, or for an empty share never. So those passes
        go round DistributedDataParallel, as under its `no_sync`, and one more pass that adds
        zero sets off the reduction: once per update, on every process.
        """
        if self.world_size == 1:
            return lambda loss: loss
        self.all_reduce_max(
            0
        )  # some may still be loading, which the short deadline is not meant for
        backend, timeout = _GRADIENT_GROUPS[weights[0].device.type]
        with self._in_contact():
            group = dist.new_group(backend=backend, timeout=timeout)
            parallel = DistributedDataParallel(
                _Zero(weights), process_group=group, gradient_as_bucket_view=True
            )
        parallel.register_comm_hook(group, _sum)

        def add_up(loss: Tensor) -> Tensor:
            with self._in_contact():
                parallel().backward()
                dist.all_reduce(loss, group=group)
            return loss

        # The first reduction rearranges the buckets, and with them the order of additions.
        # Spend it here, or the first step after a resume would round differently.
        add_up(weights[0].new_zeros(()))
        parallel.zero_grad()
        return add_up

    @contextmanager
    def _in_contact(self) -> Iterator[None]:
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
    """Not the default mean: each share's loss is already divided by the whole batch's size."""
    work = dist.all_reduce(bucket.buffer(), group=group, async_op=True)
    return work.get_future().then(lambda done: done.value()[0])
