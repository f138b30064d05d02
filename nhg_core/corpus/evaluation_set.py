"""Articles with their references, ready to be decoded and scored: in memory, or read on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.overlap import Hashes, article_hashes, is_among
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.text.language import Language

REPORTED_SETS = ("validation", "test", "duc2004")

_CHUNK_ROWS = 8_192


@dataclass(frozen=True)
class EvaluationSet:
    """A named set of sources and their references, in memory, with the protocol that scores it."""

    name: str
    sources: list[str]  # benchmark text
    references: list[tuple[str, ...]]  # one or more for each source
    protocol: str
    written: list[str] | None = None  # the sources with their case and digits
    annotations: list[Annotations] | None = None  # None where the corpus has none
    corpus_language: Language | None = None
    # Untokenised, as the newsroom wrote them. None for a corpus that had only tokens, and for DUC.
    texts: list[str] | None = None  # the sources
    reference_texts: list[str] | None = None  # the one reference of each
    is_as_written: bool = False  # `sources` and `references` are untokenised too
    # The headline that editors turned down, or "". None where the corpus has no such headlines.
    rejected: list[str] | None = None  # tokens as written
    rejected_texts: list[str] | None = None  # untokenised; None without `texts` too

    @property
    def language(self) -> Language:
        """The language of its corpus, or else that of its protocol's benchmark."""
        return self.corpus_language or PROTOCOLS[self.protocol].language

    @property
    def size(self) -> int:
        return len(self.sources)

    @property
    def total(self) -> int:
        return self.size

    def as_written(self) -> "EvaluationSet":
        """The set against which printed headlines are scored. Without `texts`, it is this one."""
        if self.texts is None or self.reference_texts is None:
            return self
        references: list[tuple[str, ...]] = [(text,) for text in self.reference_texts]
        return replace(
            self, sources=self.texts, references=references, written=None, is_as_written=True
        )

    def sample(self, size: int) -> "EvaluationSet":
        """At most `size` items, spread evenly, because corpora come sorted by source and date."""
        return self.take(evenly_spaced_rows(len(self.sources), size))

    def hashes(self) -> Hashes:
        """The hashes by which `overlap` knows each item: (items, 2)."""
        return article_hashes(self.sources, [references[0] for references in self.references])

    def without(self, known: Hashes) -> "EvaluationSet":
        """The items that are not among these sorted hashes of articles."""
        if not known.size:
            return self
        return self.take((~is_among(self.hashes(), known)).nonzero()[0].tolist())

    @property
    def choice_rows(self) -> list[int]:
        """The rows that have a rejected headline."""
        return [row for row, text in enumerate(self.rejected or ()) if text]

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
            texts=self.texts and [self.texts[row] for row in rows],
            reference_texts=self.reference_texts and [self.reference_texts[row] for row in rows],
            rejected=self.rejected and [self.rejected[row] for row in rows],
            rejected_texts=self.rejected_texts and [self.rejected_texts[row] for row in rows],
        )


@dataclass(frozen=True)
class LazyEvaluationSet:
    """All of a corpus's set or an even sample, read on demand while the corpus is open."""

    name: str
    protocol: str
    language: Language
    total: int  # the items that the corpus has
    rows: Sequence[int]  # those that count, in rising order
    read: Callable[[Sequence[int], int], Iterator[EvaluationSet]]  # rows, in chunks of a size
    sections: Sequence[str] | None = None  # of all `total` items, where the corpus has such

    @classmethod
    def of(cls, items: EvaluationSet) -> "LazyEvaluationSet":
        """Wrap a set that is already in memory."""

        def read(rows: Sequence[int], size: int) -> Iterator[EvaluationSet]:
            return (items.take(rows[start : start + size]) for start in range(0, len(rows), size))

        return cls(items.name, items.protocol, items.language, items.size, range(items.size), read)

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

    def sample(self, size: int | None) -> "LazyEvaluationSet":
        """At most `size` items, spread evenly. None and 0 stand for all."""
        if not size or size >= self.size:
            return self
        return replace(self, rows=[self.rows[row] for row in evenly_spaced_rows(self.size, size)])

    def as_written(self) -> "LazyEvaluationSet":
        """The same items, each chunk as `EvaluationSet.as_written` gives it."""
        return replace(
            self, read=lambda rows, size: map(EvaluationSet.as_written, self.read(rows, size))
        )

    def chunks(self, size: int = _CHUNK_ROWS) -> Iterator[EvaluationSet]:
        """Yield the items in order, `size` at a time."""
        return self.read(self.rows, size)

    def take(self, rows: Sequence[int]) -> EvaluationSet:
        """One or more items, by their positions in rising order."""
        return next(self.read([self.rows[row] for row in rows], len(rows)))

    def load(self) -> EvaluationSet:
        """Read the whole set into memory."""
        return next(self.chunks(self.size))


class ReportedSet(Protocol):
    """What a report needs of a set, be it an `EvaluationSet` or a `LazyEvaluationSet`."""

    @property
    def name(self) -> str: ...
    @property
    def protocol(self) -> str: ...
    @property
    def language(self) -> Language: ...
    @property
    def references(self) -> list[tuple[str, ...]]: ...
    @property
    def size(self) -> int: ...
    @property
    def total(self) -> int:
        """More than `size` where the set is an even sample of the corpus's."""

    def take(self, rows: Sequence[int]) -> EvaluationSet: ...


def evenly_spaced_rows(total: int, size: int) -> list[int]:
    """At most `size` rows, evenly spaced among `total`."""
    size = min(size, total)
    return [index * total // size for index in range(size)]
