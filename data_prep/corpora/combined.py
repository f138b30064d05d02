"""Several inputs as one: files of different kinds in a folder, and a split given on its own."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from data_prep.corpora.base import RawCorpus, may_be_in
from data_prep.readers.records import OTHER_SPLIT, Article, Dropped, Pair
from nhg_core.errors import InputError


class Member(NamedTuple):
    """One input of several, and what becomes of its records."""

    raw: RawCorpus
    # From the split that the input gives a record to the one that it takes. None drops it.
    moves: Mapping[str | None, str | None]


@dataclass(frozen=True)
class Combined(RawCorpus):
    """Several raw corpora as one, with the text settings and policy of the first.

    An input shard is its member's number, a colon, and that member's own shard.
    """

    members: tuple[Member, ...]

    @property
    def has_stories(self) -> bool:
        return all(member.raw.has_stories for member in self.members)

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        (raw, moves), own = self._member_of(shard)
        for record in raw.read(own):
            if isinstance(record, Dropped) or record.split not in moves:
                yield record
            elif split := moves[record.split]:
                yield record._replace(split=split)
            else:
                yield Dropped(OTHER_SPLIT, record.id)

    def extract(self, article: Article) -> Pair | str:
        return self.members[0].raw.extract(article)

    def owner(self, index: int) -> RawCorpus:
        starts = [0, *accumulate(len(member.raw.input_shards) for member in self.members)]
        number = bisect_right(starts, index) - 1
        return self.members[number].raw.owner(index - starts[number])

    def name(self, shard: str) -> str:
        member, own = self._member_of(shard)
        return member.raw.name(own)

    def revision(self, shard: str) -> str | None:
        member, own = self._member_of(shard)
        return member.raw.revision(own)

    def provided_annotations(self) -> set[str]:
        return set.intersection(*(member.raw.provided_annotations() for member in self.members))

    def _member_of(self, shard: str) -> tuple[Member, str]:
        number, _, own = shard.partition(":")
        return self.members[int(number)], own


def combine(members: Sequence[Member]) -> RawCorpus:
    """Join raw corpora of one language. All are then tokenised as the first is."""
    first = members[0].raw
    if len(members) == 1 and not members[0].moves:
        return first
    for raw, _ in members:
        if not may_be_in(raw, first.text.language):
            names = [each.name(each.input_shards[0]) for each in (first, raw)]
            raise InputError(
                f"{names[0]} is in the language {first.text.language} and {names[1]} in "
                f"{raw.text.language}: a corpus has one language, which --language can name"
            )
    alike = tuple(member._replace(raw=_with_text_of(first, member.raw)) for member in members)
    shards = tuple(
        f"{n}:{shard}" for n, member in enumerate(alike) for shard in member.raw.input_shards
    )
    return Combined(shards, first.text, first.policy, alike)


def _with_text_of(first: RawCorpus, raw: RawCorpus) -> RawCorpus:
    raw = replace(raw, text=first.text)
    if isinstance(raw, Combined):
        members = tuple(
            member._replace(raw=_with_text_of(first, member.raw)) for member in raw.members
        )
        return replace(raw, members=members)
    return raw
