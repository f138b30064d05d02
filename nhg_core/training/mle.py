"""Maximum likelihood estimation (section 2.2.1), and the interface that it shares with MRT."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from nhg_core.models.interface import HeadlineModel, pad, to_device
from nhg_core.training.batches import TrainingPair

WHOLE = slice(None)


class Objective(ABC):
    """A loss that the training loop can minimise."""

    @abstractmethod
    def backward(self, pairs: Sequence[TrainingPair], shard: slice = WHOLE) -> Tensor:
        """Add the gradient of the batch's loss to the network's, and return that loss.

        Only the terms of `pairs[shard]` count, so that the shards of a batch add up to the whole.
        """

    def statistics(self) -> dict[str, float | Tensor]:
        """Numbers about the last batch that show, beside the loss, whether the network learns."""
        return {}

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        return None


def autocast(device: torch.device, precision: str) -> AbstractContextManager[object]:
    """Mixed precision for "bfloat16", and no change for "float32"."""
    return torch.autocast(device.type, torch.bfloat16) if precision == "bfloat16" else nullcontext()


@contextmanager
def training_pass(
    network: HeadlineModel, precision: str, frozen_precision: str | None = None
) -> Iterator[None]:
    """Run a network in a stage's precision, and its frozen layers in their own if one is given."""
    with autocast(network.device, precision), network.frozen_in(frozen_precision or precision):
        yield


@dataclass(frozen=True)
class MaximumLikelihood(Objective):
    """The MLE objective: cross-entropy with teacher forcing, and optional label smoothing."""

    network: HeadlineModel
    precision: str = "float32"
    smoothing: float = 0.0

    def backward(self, pairs: Sequence[TrainingPair], shard: slice = WHOLE) -> Tensor:
        """The loss is the negative log-likelihood per headline word."""
        network, device = self.network.train(), self.network.device
        words = sum(len(pair.ids) for pair in pairs)
        labelled = [pair for pair in pairs[shard] if pair.ids]
        unlabelled = [pair.source for pair in pairs[shard] if not pair.ids]
        if not (labelled or unlabelled):
            return torch.zeros((), device=device)
        terms = []
        with training_pass(network, self.precision):
            if labelled:
                encoding = network.encode_sources([pair.source for pair in labelled])
                headlines = pad([pair.ids for pair in labelled])[:, None]  # (B, 1, T)
                log_probs = network.likelihood(encoding, headlines, self.smoothing)
                weights = to_device(torch.tensor([pair.weight for pair in labelled]), device)
                terms.append((log_probs * weights[:, None, None]).sum())
            if unlabelled:
                sources = pad([source.ids for source in unlabelled], device)
                terms.append(network.unlabelled_likelihood(sources, unlabelled).sum())
        loss = -torch.stack(terms).sum() / words
        loss.backward()
        return loss.detach()
