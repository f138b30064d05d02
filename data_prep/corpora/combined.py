"""Several inputs as one: files of different kinds in a folder, and a split given on its own."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from data_prep.corpora.base import RawCorpus
from data_prep.readers.records import OTHER_SPLIT, Article, Dropped, Pair
from nhg_core.errors import InputError


class Member(NamedTuple):
    """One input of several, and what becomes of its records."""

    source: RawCorpus
    # From the split that the input gives a record to the one that it takes. None drops it.
    moves: Mapping[str | None, str | None]


@dataclass(frozen=True)
class Combined(RawCorpus):
    """Its text settings and policy are the first member's. A part is `number:own part`."""

    members: tuple[Member, ...]

    def read(self, part: str) -> Iterator[Article | Dropped]:
        (source, moves), own = self._split(part)
        for record in source.read(own):
            if isinstance(record, Dropped) or record.split not in moves:
                yield record
            elif split := moves[record.split]:
                yield record._replace(split=split)
            else:
                yield Dropped(OTHER_SPLIT, record.id)

    def extract(self, article: Article) -> Pair | str:
        return self.members[0].source.extract(article)

    def owner(self, index: int) -> RawCorpus:
        starts = [0, *accumulate(len(member.source.parts) for member in self.members)]
        number = bisect_right(starts, index) - 1
        return self.members[number].source.owner(index - starts[number])

    def name(self, part: str) -> str:
        member, own = self._split(part)
        return member.source.name(own)

    def revision(self, part: str) -> str | None:
        member, own = self._split(part)
        return member.source.revision(own)

    def provided_annotations(self) -> set[str]:
        return set.intersection(*(member.source.provided_annotations() for member in self.members))

    def _split(self, part: str) -> tuple[Member, str]:
        number, _, own = part.partition(":")
        return self.members[int(number)], own


def combine(members: Sequence[Member]) -> RawCorpus:
    """All members are then tokenised as the first is."""
    first = members[0].source
    if len(members) == 1 and not members[0].moves:
        return first
    for source, _ in members:
        if source.text.language != first.text.language:
            names = [it.name(it.parts[0]) for it in (first, source)]
            raise InputError(
                f"{names[0]} is in the language {first.text.language} and {names[1]} in "
                f"{source.text.language}: a corpus has one language"
            )
    alike = tuple(it._replace(source=_with_text_of(first, it.source)) for it in members)
    parts = tuple(f"{n}:{part}" for n, member in enumerate(alike) for part in member.source.parts)
    return Combined(parts, first.text, first.policy, alike)


def _with_text_of(first: RawCorpus, source: RawCorpus) -> RawCorpus:
    source = replace(source, text=first.text)
    if isinstance(source, Combined):
        members = tuple(
            it._replace(source=_with_text_of(first, it.source)) for it in source.members
        )
        return replace(source, members=members)
    return source
