"""Maximum likelihood estimation (section 2.2.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from nhg_core.models.interface import HeadlineModel, pad
from nhg_core.training.batches import Pair
from nhg_core.training.objective import WHOLE, autocast


@dataclass(frozen=True)
class MaximumLikelihood:
    network: HeadlineModel
    precision: str = "float32"
    smoothing: float = 0.0

    def backward(self, pairs: Sequence[Pair], share: slice = WHOLE) -> Tensor:
        """The loss is the negative log-likelihood per headline word."""
        network, device = self.network.train(), self.network.device
        words = sum(len(pair.ids) for pair in pairs)
        if not (pairs := pairs[share]):
            return torch.zeros((), device=device)
        sources = pad([pair.source.ids for pair in pairs], device)  # (B, S)
        headlines = pad([pair.ids for pair in pairs])[:, None]  # (B, 1, T)
        with autocast(device, self.precision):
            log_probs = network.score(network.encode(sources), headlines, self.smoothing)
        loss = -log_probs.sum() / words
        loss.backward()
        return loss.detach()
