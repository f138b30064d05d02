"""`HeadlineModel`, the one interface through which search, sampling, MLE and MRT use a network.

B sources, S source ids, K hypotheses per source, T headline ids, V output ids.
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

# All that a source's hypotheses share, such as encoder states and the key/value cache of the
# cross-attention or of a prompt. Each tensor is (B, ...). Anything else serves the whole batch.
Encoding = tuple[Any, ...]
# All that differs between hypotheses. Each tensor is (B, K, ...), and search reorders it.
State = tuple[Tensor, ...]


class StepOutput(NamedTuple):
    """The result of one decoding step."""

    log_probs: Tensor  # (B, K, V), float32
    attention: Tensor | None  # (B, K, S), zero at padding; None from a network that gives none
    state: State


class HeadlineModel(nn.Module, ABC):
    """A network that encodes each source once, and steps or scores K headlines that share it.

    EOS_ID is the only end token that callers see. A network that has several gives EOS_ID the sum
    of their probabilities, in `step` and `score` alike.
    """

    copies: bool  # whether V runs on past the vocabulary, with an id for each source position
    has_outliers = False  # whether a few of a layer's inputs dwarf the rest, which int8 must mind
    # Whether threads may search at once, and a source gets the same bits in any batch.
    has_independent_batches = False
    required_annotations: tuple[str, ...] = ()  # the fields of a source's annotations that it needs
    learns_unlabelled = False  # whether it has an `unlabelled_likelihood`

    @abstractmethod
    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Encode (B, S) source ids, padded with PAD_ID.

        `examples` are the same sources whole, for a network that reads more than their ids.
        """

    @abstractmethod
    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the state before the first word, whose previous id is EOS_ID."""

    @abstractmethod
    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        """Compute the distribution of the id after the (B, K) ids in `previous`.

        PAD_ID there marks an unused hypothesis, for which any result but NaN will do.
        With a `shortlist`, a network may rule out all but so many frequent words and the source's.
        """

    @abstractmethod
    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        """Compute teacher-forced (B, K, T) log-probabilities of (B, K, T) ids; zero at PAD_ID.

        The ids may be on the host, where their lengths can be read without waiting for a GPU.
        With label `smoothing`, that share of each comes from the mean over the vocabulary.
        """

    def encode_sources(self, sources: Sequence[Source]) -> Encoding:
        """Pad the sources' ids, and `encode` them."""
        return self.encode(pad([source.ids for source in sources], self.device), sources)

    def likelihood(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        """Compute what MLE maximises: `score`, unless a system trains on something else."""
        return self.score(encoding, headlines, smoothing)

    def unlabelled_likelihood(self, sources: Tensor, examples: Sequence[Source]) -> Tensor:
        """Compute the (B,) objective that MLE maximises for sources that have no headline."""
        raise NotImplementedError

    def in_int8(self) -> "HeadlineModel | None":
        """Return a copy for searching in int8, if the network has one that is built for that."""
        return None

    def set_dropout(self, rate: float) -> None:
        """Give every dropout layer this rate."""
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = rate

    def in_training(self, config: ModelConfig) -> AbstractContextManager[None]:
        """Return a context in which just the weights that a stage trains need a gradient."""
        return nullcontext()

    def frozen_in(self, precision: str) -> AbstractContextManager[None]:
        """Return a context for a stage's passes, in which frozen layers multiply in `precision`.

        It may keep converted copies of their weights until the stage ends, or `release_copies`.
        """
        return nullcontext()

    def release_copies(self) -> None:
        """Free what `frozen_in` has kept. It is made again when it is needed."""

    def trained_weights(self) -> dict[str, nn.Parameter]:
        """Return the parameters that need a gradient, by name. A checkpoint saves these."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers())).device


def pad(rows: Sequence[Sequence[int]], device: torch.device = HOST) -> Tensor:
    """Stack lists of ids into a (rows, longest) tensor, padded with PAD_ID."""
    width = max(map(len, rows))
    padded = np.array([[*row, *[PAD_ID] * (width - len(row))] for row in rows], dtype=np.int64)
    return to_device(torch.from_numpy(padded), device)


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Move a tensor. A copy to a GPU goes through pinned memory, so the host need not wait."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def select_batch(parts: Encoding | State, rows: Tensor) -> tuple[Any, ...]:
    """Keep the sources with these indices, in an encoding or a state."""
    return tuple(part.index_select(0, rows) if isinstance(part, Tensor) else part for part in parts)


def reorder_beam(state: State, columns: Tensor) -> State:
    """Keep, for each source, the hypotheses of a state that the (B, K') `columns` name."""
    if not state:
        return state
    rows = torch.arange(len(columns), device=columns.device)[:, None]
    indices = (rows * state[0].shape[1] + columns).flatten()
    return tuple(
        part.flatten(0, 1).index_select(0, indices).unflatten(0, columns.shape) for part in state
    )
