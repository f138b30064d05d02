"""The hashes and dates by which `selection` knows the pairs, kept in a worker's temporary files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO

import numpy as np
import pyarrow as pa

from nhg_core.corpus.overlap import NO_HASHES, Hashes

BYTES_IN_MEMORY = 4 << 20
_SKETCH_BUFFER_BYTES = 512  # sketches are read one at a time, in no order


class KeyStore:
    """Columns of keys, by batch. Rows are numbered from 0 through all batches, as added."""

    def __init__(self, spool: IO[bytes], sketches: IO[bytes]) -> None:
        self.sketches = sketches  # for `near_duplicates`, row by row
        self.columns: set[str] = set()  # those that any batch has
        self._spool = spool
        self._sizes: dict[str, int] = {}
        self._offsets: dict[tuple[str, str], tuple[int, np.dtype]] = {}  # by batch and column

    def __len__(self) -> int:
        return sum(self._sizes.values())

    def add(self, batch: str, keys: pa.Table) -> None:
        """Store the next batch's table of keys."""
        self._sizes[batch] = len(keys)
        for column, values in zip(keys.column_names, keys.columns, strict=True):
            if column == "sketch":
                self.sketches.write(values.combine_chunks().flatten().to_numpy().tobytes())
            else:
                self._put(batch, column, values.to_numpy())

    def get(self, batch: str, column: str) -> np.ndarray:
        """A batch's keys. A column that it lacks, such as its dates, is all zeros."""
        if (batch, column) not in self._offsets:
            return np.zeros(self._sizes[batch], np.uint64)
        offset, dtype = self._offsets[batch, column]
        self._spool.seek(offset)
        return np.frombuffer(self._spool.read(dtype.itemsize * self._sizes[batch]), dtype)

    def blocks(self, column: str) -> Iterator[np.ndarray]:
        """A column, a batch at a time."""
        return (self.get(batch, column) for batch in self._sizes)

    def take(self, column: str, rows: np.ndarray) -> Hashes:
        """A column's keys at these rising rows."""
        blocks = [self.get(batch, column)[own] for batch, own, _ in self._spread(rows)]
        return np.concatenate([NO_HASHES, *blocks])

    def replace(self, column: str, rows: np.ndarray, keys: Hashes) -> None:
        """Change a column's keys at these rising rows."""
        for batch, own, stretch in self._spread(rows):
            block = self.get(batch, column).copy()
            block[own] = keys[stretch]
            self._put(batch, column, block)

    def _put(self, batch: str, column: str, keys: np.ndarray) -> None:
        self.columns.add(column)
        self._offsets[batch, column] = self._spool.seek(0, os.SEEK_END), keys.dtype
        self._spool.write(keys.tobytes())

    def _spread(self, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray, slice]]:
        """Each batch, with its part of `rows`: as counted in the batch, and as a slice of them."""
        start = 0
        for batch, size in self._sizes.items():
            stretch = slice(*np.searchsorted(rows, [start, start + size]))
            yield batch, rows[stretch] - start, stretch
            start += size


@contextmanager
def key_store() -> Iterator[KeyStore]:
    """An empty store, whose files last as long as the context."""
    with (
        SpooledTemporaryFile(BYTES_IN_MEMORY) as spool,
        TemporaryFile(buffering=_SKETCH_BUFFER_BYTES) as sketches,
    ):
        yield KeyStore(spool, sketches)
