"""What the training loop asks of MLE and MRT."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

import torch
from torch import Tensor

from nhg_core.training.batches import TrainingPair

WHOLE = slice(None)


class Objective(Protocol):
    def backward(self, pairs: Sequence[TrainingPair], share: slice = WHOLE) -> Tensor:
        """Add the gradient of the batch's loss to the network's, and return that loss.

        Only the terms of `pairs[share]` count, so that the shares of a batch add up to the whole.
        """


def autocast(device: torch.device, precision: str) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16) if precision == "bfloat16" else nullcontext()
