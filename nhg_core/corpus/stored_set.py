"""An evaluation set that stays on disk, and is read a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nhg_core.corpus.evaluation_set import EvaluationSet, spread

_ROWS_READ_AT_ONCE = 8_192
_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class StoredSet:
    """All of a corpus's set, or an even sample. It can be read while the corpus is open."""

    name: str
    protocol: str
    total: int  # the items that the corpus has
    rows: Sequence[int]  # those that count, in rising order
    read: Callable[[Sequence[int], int], Iterator[EvaluationSet]]  # rows, in chunks of a size

    @classmethod
    def of(cls, items: EvaluationSet) -> "StoredSet":
        def read(rows: Sequence[int], size: int) -> Iterator[EvaluationSet]:
            return (items.take(rows[start : start + size]) for start in range(0, len(rows), size))

        return cls(items.name, items.protocol, items.size, range(items.size), read)

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def sources(self) -> list[str]:
        """Read anew at each use."""
        return [text for chunk in self.chunks() for text in chunk.sources]

    @property
    def references(self) -> list[tuple[str, ...]]:
        """Read anew at each use."""
        return [texts for chunk in self.chunks() for texts in chunk.references]

    def sample(self, size: int | None) -> "StoredSet":
        """At most `size` items, spread evenly. None and 0 stand for all."""
        if not size or size >= self.size:
            return self
        return replace(self, rows=[self.rows[row] for row in spread(self.size, size)])

    def chunks(self, size: int = _ROWS_READ_AT_ONCE) -> Iterator[EvaluationSet]:
        return self.read(self.rows, size)

    def take(self, rows: Sequence[int]) -> EvaluationSet:
        """One or more items, by their positions in rising order."""
        return next(self.read([self.rows[row] for row in rows], len(rows)))

    def load(self) -> EvaluationSet:
        return next(self.chunks(self.size))


def parquet_chunks(
    files: Sequence[Path], columns: Sequence[str], rows: Sequence[int], size: int
) -> Iterator[pa.Table]:
    """Those of `columns` that the files have, for the rising `rows`, `size` at a time."""
    wanted, start, pending = np.asarray(rows), 0, []
    for file in files:
        # Without a buffer, a whole row group is read at once, however large its writer made it.
        with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False) as parquet:
            present = [name for name in columns if name in parquet.schema_arrow.names]
            batches = parquet.iter_batches(_ROWS_READ_AT_ONCE, columns=present, use_threads=False)
            for batch in batches:
                first, last = np.searchsorted(wanted, [start, start + len(batch)])
                pending.append(pa.Table.from_batches([batch.take(wanted[first:last] - start)]))
                start += len(batch)
                while sum(map(len, pending)) >= size:
                    table = pa.concat_tables(pending)
                    yield table.slice(0, size)
                    pending = [table.slice(size)]
    if any(map(len, pending)):
        yield pa.concat_tables(pending)
