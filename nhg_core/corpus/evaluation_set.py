"""Articles with their references, ready to be decoded and scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.overlap import Hashes, article_hashes, is_among

REPORTED_SETS = ("validation", "test", "duc2004")


@dataclass(frozen=True)
class EvaluationSet:
    """A named set of sources and their references, in memory, with the protocol that scores it."""

    name: str
    sources: list[str]  # benchmark text
    references: list[tuple[str, ...]]  # one or more for each source
    protocol: str
    written: list[str] | None = None  # the sources with their case and digits
    annotations: list[Annotations] | None = None  # None where the corpus has none

    @property
    def size(self) -> int:
        return len(self.sources)

    @property
    def total(self) -> int:
        return self.size

    def sample(self, size: int) -> "EvaluationSet":
        """At most `size` items, spread evenly, because corpora come sorted by source and date."""
        return self.take(spread(len(self.sources), size))

    def hashes(self) -> Hashes:
        """The hashes by which `overlap` knows each item: (items, 2)."""
        return article_hashes(self.sources, [references[0] for references in self.references])

    def without(self, known: Hashes) -> "EvaluationSet":
        """The items that are not among these sorted hashes of articles."""
        if not known.size:
            return self
        return self.take((~is_among(self.hashes(), known)).nonzero()[0].tolist())

    def select(self, rows: slice) -> "EvaluationSet":
        return self.take(range(len(self.sources))[rows])

    def take(self, rows: Sequence[int]) -> "EvaluationSet":
        """The items at these rows."""
        return replace(
            self,
            sources=[self.sources[row] for row in rows],
            references=[self.references[row] for row in rows],
            written=self.written and [self.written[row] for row in rows],
            annotations=self.annotations and [self.annotations[row] for row in rows],
        )


class ReportedSet(Protocol):
    """What a report needs of a set, be it an `EvaluationSet` or a `StoredSet`."""

    @property
    def name(self) -> str: ...
    @property
    def protocol(self) -> str: ...
    @property
    def references(self) -> list[tuple[str, ...]]: ...
    @property
    def size(self) -> int: ...
    @property
    def total(self) -> int:
        """More than `size` where the set is an even sample of the corpus's."""

    def take(self, rows: Sequence[int]) -> EvaluationSet: ...


def spread(total: int, size: int) -> list[int]:
    """At most `size` rows, evenly spaced among `total`."""
    size = min(size, total)
    return [index * total // size for index in range(size)]
