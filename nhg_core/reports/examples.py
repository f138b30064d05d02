"""Example headlines, chosen by position alone so that they flatter no system."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nhg_core.corpus.evaluation_set import ReportedSet


class ShownExample(NamedTuple):
    line: int  # from 1, as in the headline files
    source: str
    references: tuple[str, ...]
    headlines: dict[str, str]  # by system


def spread_examples(
    data: ReportedSet, headlines: Mapping[str, Mapping[str, Sequence[str]]], count: int
) -> list[ShownExample]:
    rows = middle_rows(data.size, count)
    items, lines = data.take(rows), headlines_at(headlines, data.name, rows)
    return [
        ShownExample(
            line=row + 1,
            source=items.sources[index],
            references=items.references[index],
            headlines={system: found[index] for system, found in lines.items()},
        )
        for index, row in enumerate(rows)
    ]


def headlines_at(
    headlines: Mapping[str, Mapping[str, Sequence[str]]], name: str, rows: Sequence[int]
) -> dict[str, list[str]]:
    """Each system's headlines for these rows of one set."""
    whole = ((system, by_set[name]) for system, by_set in headlines.items())
    return {system: [lines[row] for row in rows] for system, lines in whole}


def middle_rows(size: int, count: int) -> list[int]:
    """The middle of each of `count` equal stretches."""
    count = min(count, size)
    return [(2 * stretch + 1) * size // (2 * count) for stretch in range(count)]


def shown_set(sets: Sequence[ReportedSet]) -> ReportedSet:
    """Where there is room for only one."""
    return next((data for data in sets if data.name == "test"), sets[0])
