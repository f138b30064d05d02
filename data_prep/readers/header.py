"""The search for a grid's header and delimiter, which every adapter shares."""

from collections.abc import Callable, Iterable, Sequence

from data_prep.readers.cells import NAME_WORDS, column_key, look_like_articles
from data_prep.readers.tables import GridTable, HasColumns, Header


def find_header(
    grid: GridTable,
    has_columns: HasColumns,
    may_follow_titles: Callable[[Sequence[str], int], bool] = lambda cells, widest: True,
) -> Header | None:
    """The first row that has the wanted columns, with the delimiter under which it has them.

    Where a row of data could pass `has_columns` too, `may_follow_titles` tells the two apart. It
    is asked about a row that has others above it, and is given the most filled cells in those.
    """
    widest = 0
    for candidates in grid.header_candidates():
        for header in candidates:
            if has_columns(header.cells) and (
                not widest or may_follow_titles(header.cells, widest)
            ):
                return header
        widest = max(widest, sum(map(bool, candidates[0].cells)))
    return None


def likeliest_header(rows: Iterable[Sequence[str]]) -> list[str]:
    """The first of the widest rows whose cells are as short as names, to list in an error."""
    filled = [list(filter(None, row)) for row in rows]
    names = [row for row in filled if all(len(cell.split()) <= NAME_WORDS for cell in row)]
    return max(names, key=len, default=[]) or next(filter(None, filled), [])


def resembles_others(grid: GridTable, others: Iterable[Header]) -> bool:
    """Whether a sheet that lacks the others' columns holds articles too, and not just notes."""
    names = set(map(column_key, likeliest_header(grid.head)))
    for header in others:
        theirs = set(map(column_key, filter(None, header.cells)))
        if len(names) == len(theirs) and 2 * len(names & theirs) >= len(names):
            return True
    return look_like_articles(grid.head)
