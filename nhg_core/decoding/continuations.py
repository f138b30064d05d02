"""The likeliest continuations of a beam: ranked on the device, and read on the host.

B sources, S source ids, K hypotheses per source, V output ids, R some of the B sources,
C ranked continuations per source, N hypotheses or candidates in all.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nhg_core.decoding.constraints import Beam, StepScores
from nhg_core.kernels.selection import topk
from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, PAD_ID, UNK_ID


class Ranking(NamedTuple):
    """The likeliest continuations of R sources, best first."""

    rows: np.ndarray  # (R,) among the B
    parents: np.ndarray  # (R, C) among the beam's N
    ids: np.ndarray  # (R, C)
    log_probs: np.ndarray  # (R, C)


class Continuations:
    """All that the host needs of one step, which it takes from the device in one transfer.

    `scores.log_probs` are those of whole hypotheses. The `fetched` highest of each bank come over.
    A bank is a (B, K, V) copy of them in which only some are left, or else they themselves.
    """

    def __init__(
        self, beam: Beam, scores: StepScores, banks: Iterable[Tensor], fetched: int
    ) -> None:
        self._beam, self._totals, self._fetched = beam, scores.log_probs, fetched
        ranked = [part for bank in banks for part in topk(bank.flatten(1), fetched)]
        attention = [] if scores.attention is None else [scores.attention.float()]
        ends, self._sources, *rest = _to_host(
            [self._totals[..., EOS_ID], scores.sources, *ranked, *attention]
        )
        self._attention = rest.pop() if attention else None  # (B, K, S)
        self._ranked = list(zip(rest[::2], rest[1::2], strict=True))  # (B, C) scores and indices
        self.banks = range(len(self._ranked))
        self.end_scores = ends[beam.rows, beam.columns]  # (N,) of ending each hypothesis here

    def ranking(self, bank: int, rows: np.ndarray, count: int) -> Ranking:
        """The `count` likeliest of a bank, for (R,) sources.

        To go beyond those fetched it waits for the device again, and there must be only one bank.
        """
        if count <= self._fetched:
            log_probs, indices = (part[rows, :count] for part in self._ranked[bank])
        else:
            totals = self._totals[to_device(torch.from_numpy(rows), self._totals.device)]
            log_probs, indices = _to_host(topk(totals.flatten(1), count))
        columns, ids = np.divmod(indices, self._totals.shape[2])
        return Ranking(rows, self._beam.rows.searchsorted(rows)[:, None] + columns, ids, log_probs)

    def positions(self, parents: np.ndarray, ids: np.ndarray, replace_unknown: bool) -> np.ndarray:
        """Where the (N,) ids that follow `parents` stand in their sources, as `align` has it."""
        rows = self._beam.rows[parents]
        sources = self._sources[rows]  # (N, S)
        weights = matches = sources == ids[:, None]
        if self._attention is not None:
            if replace_unknown:
                matches |= (ids == UNK_ID)[:, None] & (sources != PAD_ID)
            weights = np.where(matches, self._attention[rows, self._beam.columns[parents]], -1)
        return np.where(matches.any(axis=1), weights.argmax(axis=1), NO_POSITION)


def _to_host(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """Tensors as arrays. From a GPU they come as one run of bytes, so the host waits once."""
    if tensors[0].is_cpu:
        return [tensor.numpy() for tensor in tensors]
    # To be viewed as bytes, a tensor needs a last axis whose stride is 1.
    parts = [tensor[..., None].view(torch.uint8).flatten() for tensor in tensors]
    arrived = torch.cat(parts).cpu().split([len(part) for part in parts])
    return [
        part.clone().view(tensor.dtype).view(tensor.shape).numpy()  # a copy is aligned
        for part, tensor in zip(arrived, tensors, strict=True)
    ]
