"""An evaluation set that stays on disk, and is read a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from nhg_core.corpus.evaluation_set import EvaluationSet, spread

_CHUNK_ROWS = 8_192


@dataclass(frozen=True)
class StoredSet:
    """All of a corpus's set or an even sample, read on demand while the corpus is open."""

    name: str
    protocol: str
    total: int  # the items that the corpus has
    rows: Sequence[int]  # those that count, in rising order
    read: Callable[[Sequence[int], int], Iterator[EvaluationSet]]  # rows, in chunks of a size

    @classmethod
    def of(cls, items: EvaluationSet) -> "StoredSet":
        """Wrap a set that is already in memory."""

        def read(rows: Sequence[int], size: int) -> Iterator[EvaluationSet]:
            return (items.take(rows[start : start + size]) for start in range(0, len(rows), size))

        return cls(items.name, items.protocol, items.size, range(items.size), read)

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def sources(self) -> list[str]:
        """All sources, which are read anew at each use."""
        return [text for chunk in self.chunks() for text in chunk.sources]

    @property
    def references(self) -> list[tuple[str, ...]]:
        """All references, which are read anew at each use."""
        return [texts for chunk in self.chunks() for texts in chunk.references]

    def sample(self, size: int | None) -> "StoredSet":
        """At most `size` items, spread evenly. None and 0 stand for all."""
        if not size or size >= self.size:
            return self
        return replace(self, rows=[self.rows[row] for row in spread(self.size, size)])

    def chunks(self, size: int = _CHUNK_ROWS) -> Iterator[EvaluationSet]:
        """Yield the items in order, `size` at a time."""
        return self.read(self.rows, size)

    def take(self, rows: Sequence[int]) -> EvaluationSet:
        """One or more items, by their positions in rising order."""
        return next(self.read([self.rows[row] for row in rows], len(rows)))

    def load(self) -> EvaluationSet:
        """Read the whole set into memory."""
        return next(self.chunks(self.size))
