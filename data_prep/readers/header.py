"""The search for a grid's header and delimiter, which every adapter shares."""

from collections.abc import Callable, Iterable, Sequence

from data_prep.readers.cells import NAME_WORDS, column_key, is_label, is_name, look_like_articles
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


def numbered_header(
    grid: GridTable, numbers: Sequence[int], has_usual_names: HasColumns
) -> Header | None:
    """The header of a grid whose columns are given by number. The last is that of the body.

    A grid without a header gets one of empty names above its first row. One too narrow gets None.
    """
    rows = [row for row in grid.first_rows(max(numbers)) if len(row.cells) >= max(numbers)]
    if not rows:
        return None
    widths = [len(row.cells) for row in rows]
    width = max(widths) if grid.sheet else max(widths, key=lambda n: (widths.count(n), n))
    filled = [row for row in rows if any(row.cells)]
    for index, row in enumerate(filled):
        bodies = [below.cells[numbers[-1] - 1] for below in filled[index + 1 :]]
        names = [row.cells[number - 1] for number in numbers]
        if _counts_columns(row.cells):
            return row
        if not all(map(is_name, names)):
            break
        if all(map(is_label, row.cells)) and (
            has_usual_names(row.cells) or (all(names) and _heads_prose(row.cells, bodies))
        ):
            return row
        if all(names) and len(row.cells) >= width:  # or else it may be a title above the header
            break
    has_hint = "".join(grid.head[0]) == "sep="  # Excel's line that names the delimiter
    return Header([""] * width, int(has_hint), rows[0].delimiter)


def _counts_columns(cells: list[str]) -> bool:
    """Whether a row is 0, 1, 2, as pandas names columns that have no names, or 1, 2, 3."""
    filled = list(filter(None, cells))
    return len(filled) > 1 and any(
        filled == [str(number) for number in range(start, start + len(filled))] for start in (0, 1)
    )


def _heads_prose(cells: list[str], bodies: list[str]) -> bool:
    """Whether short cells are names above articles, as against a short row with an id or date."""
    if any(cell[:1].isdigit() for cell in cells):
        return False
    return 2 * sum(not is_name(body) for body in bodies) > len(list(filter(None, bodies)))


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
