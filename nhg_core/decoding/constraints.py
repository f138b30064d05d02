"""The interface of a constraint on headlines, and the arrays that the search shows to one.

B sources that are still being searched, K slots for hypotheses per source, N hypotheses or
candidates of all sources together, T ids so far, S source ids, V output ids, W required ids.

Whatever has an N is a NumPy array on the host. It is small, so an operation on it costs a fraction
of torch's, and reading it never waits for a GPU. Whatever has a V is a tensor on the device.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nhg_core.decoding.spelling import Spelling
from nhg_core.kernels.selection import highest
from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import Source, Vocabulary

# One entry for each of N hypotheses, as an (N, ...) array or a list. None if there is no state.
ConstraintState = Any


class Hypothesis(NamedTuple):
    """A finished headline, as the search found it."""

    ids: tuple[int, ...] = ()  # with EOS_ID last
    positions: tuple[int, ...] = ()  # of each id in the source, or NO_POSITION
    log_prob: float = 0.0
    text: str = ""  # as it would be printed, before casing
    source: Source | None = None


@dataclass(frozen=True)
class SearchRequest:
    """One source to search, with the limits that are its own."""

    source: Source
    vocabulary: Vocabulary
    min_words: int
    max_words: int
    article: str = ""  # the text that constraints compare a headline with
    ends_at_max_bytes: bool = False  # whether a word that would pass `max_bytes` becomes the end
    must_fill: bool = False  # whether that is the only way to end
    keeps_every_end: bool = False  # whether any allowed end finishes, and not only one in the beam


class Beam(NamedTuple):
    """The N open hypotheses of a batch, in the order of their sources and then of their ranks."""

    requests: list[SearchRequest]  # (B,)
    width: int  # K
    rows: np.ndarray  # (N,) the source of each, among the B
    columns: np.ndarray  # (N,) its slot among that source's K
    ids: np.ndarray  # (N, T)
    positions: np.ndarray  # (N, T) of each id in the source, or NO_POSITION
    log_probs: np.ndarray  # (N,)
    words: np.ndarray  # (N,) tokens of its text
    sizes: np.ndarray  # (N,) bytes of its text; 0 for a word model, if no constraint reads text
    spellings: list[Spelling]

    def grid(self, values: np.ndarray, fill: float, device: torch.device) -> Tensor:
        """Lay out (N, ...) values as a (B, K, ...) tensor, with `fill` in the unused slots."""
        grid = np.full((len(self.requests), self.width, *values.shape[1:]), fill, values.dtype)
        grid[self.rows, self.columns] = values
        return to_device(torch.from_numpy(grid), device)


@dataclass
class StepScores:
    """What the network made of a beam at one step. All of it is on the device."""

    log_probs: Tensor  # (B, K, V) of the next id
    attention: Tensor | None  # (B, K, S)
    sources: Tensor  # (B, S)

    @cached_property
    def best(self) -> tuple[Tensor, Tensor]:
        """The (B, K, 1) log-probabilities and ids of the first choices, when first asked for."""
        return highest(self.log_probs)


class Candidates(NamedTuple):
    """N continuations of a beam, each a hypothesis with one more id. EOS_ID finishes one."""

    rows: np.ndarray  # (N,) the source of each, among the B
    parents: np.ndarray  # (N,) back-pointers into the beam
    ids: np.ndarray  # (N,) the new id
    positions: np.ndarray  # (N,) of that id in the source, or NO_POSITION
    log_probs: np.ndarray  # (N,) of the whole hypothesis
    words: np.ndarray  # (N,) tokens, with the new id
    sizes: np.ndarray  # (N,) bytes, with the new id
    spellings: list[Spelling]


class Requirement(NamedTuple):
    """How near each of N hypotheses is to holding what a constraint requires."""

    progress: np.ndarray  # (N,) a small count, such as the required ids written so far
    next_ids: np.ndarray  # (N, W) ids that would add to it, padded with PAD_ID


class Constraint:
    """A rule on headlines, as a state machine that runs for all hypotheses of a batch at once.

    The search owns the state, and reorders it with the beam, so one object serves any number of
    searches. A subclass overrides only what it needs: the defaults allow everything.

    - To refuse by the text, override `mask`. It sees the likeliest candidates, and the search
      looks further down the ranking while too many are refused.
    - To refuse by a table over the ids, override `mask_vocabulary`.
    - To require a word, override `require`, and refuse in `mask` to finish without it.
    """

    def start(self, requests: Sequence[SearchRequest]) -> ConstraintState:
        """The state of each source's empty hypothesis."""
        return None

    def mask(self, state: ConstraintState, candidates: Candidates) -> np.ndarray:
        """(N,) whether each candidate is allowed. `state` holds that of each one's parent."""
        return np.ones(len(candidates.ids), bool)

    def advance(self, state: ConstraintState, candidates: Candidates) -> ConstraintState:
        """The state of each candidate that joins the beam, from that of its parent."""
        return state

    def mask_vocabulary(self, state: ConstraintState, beam: Beam, scores: StepScores) -> None:
        """Set to -inf, in the (B, K, V) `scores.log_probs`, the ids that may not come next.

        It must read nothing back from the device, so that a step waits for a GPU only once.
        """

    def require(self, state: ConstraintState) -> Requirement | None:
        """What each hypothesis still has to write, or None if this constraint only refuses.

        The search tries the next ids however unlikely they are, and keeps a separate beam for each
        level of progress, as grid beam search does (Hokamp and Liu 2017).
        """
        return None
