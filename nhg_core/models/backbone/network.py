"""`Backbone`: what all pretrained transformers share behind the `HeadlineModel` interface.

B sources, K hypotheses, T headline ids, V output ids, R rows of logits, N distinct prefixes.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.kernels.low_precision import has_int8
from nhg_core.kernels.picked_softmax import picked_log_probs
from nhg_core.models.backbone.adapters import adapted
from nhg_core.models.backbone.frozen import FrozenLayers
from nhg_core.models.config import ModelConfig
from nhg_core.models.interface import HeadlineModel
from nhg_core.models.prefix_trie import PrefixTrie
from nhg_core.models.vocabulary import EOS_ID, PAD_ID

_DROPOUT_RATES = ("dropout", "attention_dropout", "activation_dropout")


class Backbone(HeadlineModel):
    """A transformers model, with the map between its native ids and NHG's."""

    copies = False
    has_outliers = True

    def __init__(self, transformer: Any, ends: Sequence[int], padding: int = 0) -> None:
        """It may stop with any of `ends`, and reads `padding` for PAD_ID. Both are native ids."""
        super().__init__()
        self.transformer = transformer
        self._padding, self._end = padding, ends[0]
        self._ends = nn.Buffer(torch.tensor(ends), persistent=False)
        self._frozen: FrozenLayers | None = None  # within `in_training`
        self._frozen_precision: str | None = None  # within `frozen_in`
        self._is_frozen_in_int8 = False

    def set_dropout(self, rate: float) -> None:
        super().set_dropout(rate)
        for module in self.modules():
            for name in _DROPOUT_RATES:
                if isinstance(getattr(module, name, None), float):
                    setattr(module, name, rate)
            if isinstance(getattr(module, "layerdrop", None), float):
                module.layerdrop = 0.0  # type: ignore[assignment]

    @contextmanager
    def in_training(self, config: ModelConfig) -> Iterator[None]:
        with adapted(self.transformer, config):
            self._frozen = FrozenLayers(self.transformer)
            self._is_frozen_in_int8 = config.frozen_precision == "int8" and has_int8(self.device)
            try:
                yield
            finally:
                self.release_copies()
                self._frozen = None

    @contextmanager
    def frozen_in(self, precision: str) -> Iterator[None]:
        """Where `model.frozen_precision` asks for int8, that takes the place of `precision`."""
        self._frozen_precision = "int8" if self._is_frozen_in_int8 else precision
        try:
            with self._replacing_frozen_layers(self._frozen_precision):
                yield
        finally:
            self._frozen_precision = None

    def release_copies(self) -> None:
        if self._frozen:
            self._frozen.release()

    def _replacing_frozen_layers(self, precision: str) -> AbstractContextManager[None]:
        return self._frozen.replaced(precision) if self._frozen else nullcontext()

    def _scores_in_trie(
        self, logits: Tensor, headlines: Tensor, prefixes: PrefixTrie, smoothing: float
    ) -> Tensor:
        """Score (B, K, T) headlines, given the (N, V) logits after their distinct prefixes."""
        rows = prefixes.word_prefixes
        targets = self._native(headlines.flatten()[prefixes.word_indices])
        words = torch.cat([targets[:, None], self._ends.expand(len(rows), -1)], dim=1)
        log_probs = picked_log_probs(logits, rows, words)  # of each target, and of every end
        picked = torch.where(targets == self._end, log_probs[:, 1:].logsumexp(1), log_probs[:, 0])
        if smoothing:
            to_mean = logits.mean(dim=1, dtype=torch.float32)[rows] - logits[rows, targets]
            picked = picked.lerp(log_probs[:, 0] + to_mean, smoothing)
        padded = picked.new_zeros(headlines.numel()).index_copy(0, prefixes.word_indices, picked)
        return padded.view(headlines.shape)

    def _native(self, ids: Tensor) -> Tensor:
        """Turn NHG's ids into the transformer's. Padding becomes an id too, to be masked."""
        native = torch.where(ids == EOS_ID, self._end, ids.masked_fill(ids == self._end, EOS_ID))
        return native.masked_fill(ids == PAD_ID, self._padding)

    def _log_probs(self, logits: Tensor) -> Tensor:
        """Turn (R, V) logits of native ids into log-probabilities of NHG's ids."""
        logits = self._fold_ends(logits)
        logits[:, EOS_ID], logits[:, self._end] = (
            logits[:, self._end].clone(),
            logits[:, EOS_ID].clone(),
        )
        return logits.log_softmax(dim=-1, dtype=torch.float32)

    def _fold_ends(self, logits: Tensor) -> Tensor:
        """Move the probability of all end tokens to the first, in (..., V) logits of native ids."""
        if len(self._ends) == 1:
            return logits
        folded = logits.float().index_fill(-1, self._ends, -inf)
        folded[..., self._end] = logits.index_select(-1, self._ends).float().logsumexp(-1)
        return folded


def slots_to_run(ids: Tensor) -> Tensor:
    """Return the indices of the flattened ids that a network runs on: all but padding.

    A GPU runs padding too, as the host would have to wait for it to count the others.
    """
    if ids.is_cpu:
        return (ids != PAD_ID).flatten().nonzero()[:, 0]
    return torch.arange(ids.numel(), device=ids.device)


def prefixes_before(prefixes: PrefixTrie, headlines: Tensor) -> Tensor:
    """Return the index of the prefix before each of (B, K, T) ids. Padding gets the first."""
    flat = torch.zeros_like(headlines.flatten())
    return flat.index_copy_(0, prefixes.word_indices, prefixes.word_prefixes).view(headlines.shape)
