"""Maximum likelihood estimation (section 2.2.1)."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from nhg_core.models.interface import HeadlineModel, pad
from nhg_core.training.batches import TrainingPair

# MERGED training/objective:
# What the training loop asks of MLE and MRT.

WHOLE = slice(None)


class Objective(Protocol):
    def backward(self, pairs: Sequence[TrainingPair], share: slice = WHOLE) -> Tensor:
        """Add the gradient of the batch's loss to the network's, and return that loss.

        Only the terms of `pairs[share]` count, so that the shares of a batch add up to the whole.
        """


def autocast(device: torch.device, precision: str) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16) if precision == "bfloat16" else nullcontext()


@dataclass(frozen=True)
class MaximumLikelihood:
    network: HeadlineModel
    precision: str = "float32"
    smoothing: float = 0.0

    def backward(self, pairs: Sequence[TrainingPair], share: slice = WHOLE) -> Tensor:
        """The loss is the negative log-likelihood per headline word."""
        network, device = self.network.train(), self.network.device
        words = sum(len(pair.ids) for pair in pairs)
        labelled = [pair for pair in pairs[share] if pair.ids]
        bare = [pair.source for pair in pairs[share] if not pair.ids]
        if not (labelled or bare):
            return torch.zeros((), device=device)
        terms = []
        with autocast(device, self.precision):
            if labelled:
                encoding = network.encode_sources([pair.source for pair in labelled])
                headlines = pad([pair.ids for pair in labelled])[:, None]  # (B, 1, T)
                terms.append(network.likelihood(encoding, headlines, self.smoothing).sum())
            if bare:
                sources = pad([source.ids for source in bare], device)
                terms.append(network.unlabelled_likelihood(sources, bare).sum())
        loss = -torch.stack(terms).sum() / words
        loss.backward()
        return loss.detach()
