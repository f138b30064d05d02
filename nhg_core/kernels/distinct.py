"""Computing once for rows that are known to be equal."""

import torch
from torch import Tensor


class UniqueRows:
    """A grouping of N rows by their (N,) keys into U groups."""

    def __init__(self, keys: Tensor) -> None:
        unique_keys, self._groups = keys.unique(return_inverse=True)
        rows = torch.arange(len(keys), device=keys.device)
        self.rows = torch.full_like(unique_keys, len(keys)).scatter_reduce_(
            0, self._groups, rows, "amin"
        )

    def unique(self, values: Tensor) -> Tensor:
        """Keep one row of each group: (N, ...) to (U, ...)."""
        return values.index_select(0, self.rows)

    def expand(self, values: Tensor) -> Tensor:
        """Give each row its group's value: (U, ...) to (N, ...)."""
        return values.index_select(0, self._groups)
