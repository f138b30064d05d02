"""Computing once for rows that are known to be equal."""

import torch
from torch import Tensor


class UniqueRows:
    """A grouping of N rows by their (N,) keys into U groups.

    On a GPU each row is a group of its own: the host would wait to learn U, for longer than the
    arithmetic takes.
    """

    def __init__(self, keys: Tensor) -> None:
        self.rows = rows = torch.arange(len(keys), device=keys.device)  # (U,) each group's first
        self._groups = None
        if keys.is_cpu:
            unique_keys, self._groups = keys.unique(return_inverse=True)
            self.rows = torch.full_like(unique_keys, len(keys)).scatter_reduce_(
                0, self._groups, rows, "amin"
            )

    def unique(self, values: Tensor) -> Tensor:
        """Keep one row of each group: (N, ...) to (U, ...)."""
        return values if self._groups is None else values.index_select(0, self.rows)

    def expand(self, values: Tensor) -> Tensor:
        """Give each row its group's value: (U, ...) to (N, ...)."""
        return values if self._groups is None else values.index_select(0, self._groups)
