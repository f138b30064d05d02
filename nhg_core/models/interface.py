"""What every network offers. Search, sampling, MLE and MRT know nothing else about it.

B sources, S source words, K hypotheses per source, T headline words, V output ids.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nhg_core.models.config import ModelConfig
from nhg_core.models.vocabulary import PAD_ID, Source

HOST = torch.device("cpu")

Encoding = tuple[Tensor, ...]  # each (B, ...), shared by all hypotheses of a source
State = tuple[Any, ...]  # each tensor (B, K, ...); anything else is shared by all hypotheses


class StepOutput(NamedTuple):
    log_probs: Tensor  # (B, K, V), float32
    attention: Tensor  # (B, K, S), zero at padding
    state: State


class HeadlineModel(nn.Module, ABC):
    copies: bool  # whether V runs on past the vocabulary, with an id for each place in the source
    has_outliers = False  # whether a few of a layer's inputs dwarf the rest, which int8 must mind
    required_annotations: tuple[str, ...] = ()  # the fields of a source's annotations that it needs
    learns_unlabelled = False  # whether it has an `unlabelled_likelihood`

    @abstractmethod
    def encode(self, sources: Tensor, details: Sequence[Source] = ()) -> Encoding:
        """Read (B, S) source ids, padded with PAD_ID.

        `details` are the same sources whole, for a network that reads more than their ids.
        """

    @abstractmethod
    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """The state before the first word, whose previous word is END_ID."""

    @abstractmethod
    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        """The distribution of the word after the (B, K) ids in `previous`.

        PAD_ID there marks an unused hypothesis, for which any finite result will do.
        With a `shortlist`, a network may rule out all but so many frequent words and the source's.
        """

    @abstractmethod
    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        """Teacher-forced (B, K, T) log-probabilities of (B, K, T) ids; zero at PAD_ID.

        The ids may be on the host, where their lengths can be read without waiting for a GPU.
        A share of `smoothing` of each comes from the mean over the vocabulary instead.
        """

    def encode_sources(self, sources: Sequence[Source]) -> Encoding:
        return self.encode(pad([source.ids for source in sources], self.device), sources)

    def likelihood(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        """What MLE maximises: `score`, unless a method is defined by training on something else."""
        return self.score(encoding, headlines, smoothing)

    def unlabelled_likelihood(self, sources: Tensor, details: Sequence[Source]) -> Tensor:
        """What MLE maximises for (B,) sources that have no headline."""
        raise NotImplementedError

    def set_dropout(self, rate: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = rate

    def in_training(self, config: ModelConfig) -> AbstractContextManager[None]:
        """Inside, the weights that need a gradient are those that a stage trains and saves."""
        return nullcontext()

    def trained_weights(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers())).device


def pad(rows: Sequence[Sequence[int]], device: torch.device = HOST) -> Tensor:
    """(rows, longest) ids."""
    width = max(map(len, rows))
    padded = np.array([[*row, *[PAD_ID] * (width - len(row))] for row in rows], dtype=np.int64)
    return to_device(torch.from_numpy(padded), device)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy to a GPU goes through pinned memory, so the host need not wait for it."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def select_batch(parts: State, rows: Tensor) -> State:
    """The rows of an encoding or a state that have these numbers."""
    return tuple(it.index_select(0, rows) if isinstance(it, Tensor) else it for it in parts)


def reorder_beam(parts: State, columns: Tensor) -> State:
    """For each source, the hypotheses that the (B, K') `columns` name. A tensor comes first."""
    rows = torch.arange(len(columns), device=columns.device)[:, None]
    places = (rows * parts[0].shape[1] + columns).flatten()

    def kept(tensor: Tensor) -> Tensor:
        return tensor.flatten(0, 1).index_select(0, places).unflatten(0, columns.shape)

    return tuple(kept(it) if isinstance(it, Tensor) else it for it in parts)
