"""Which of a table's columns hold the headline, the body, the id, the graph and the split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from data_prep.config import ArchiveFormat, Encoding
from data_prep.readers.cells import cell_text, column_key, columns_seen
from data_prep.readers.splits import SplitColumn, is_split_column
from data_prep.readers.tables import NoTableError
from nhg_core.config import Config

# Best first. Data sets for summarising call the headline `summary`; news feeds, the opening.
_HEADLINE = ("headline", "title", "heading", "head", "hed", "标题", "summary", "target", "摘要")
_BODY = (
    *("body", "bodytext", "fulltext", "maintext", "text", "content", "article", "story"),
    *("document", "shorttext", "正文", "内容", "lead", "leadparagraph", "description"),
    *("shortdescription", "abstract", "summary"),
)
_ID = ("id", "guid", "uuid", "url", "link")
_PREFIXES = ("", "article", "news", "story", "post")


class ArchiveOptions(Config):
    """What a user has said about an archive. What is None is recognised from the content."""

    format: ArchiveFormat | None = None
    headline_column: str | None = None
    body_column: str | None = None
    encoding: Encoding | None = None
    graphs: bool = False  # whether to read the column of AMR graphs
    amr_column: str | None = None
    keep_unlabelled: bool = False

    def has_columns(self, names: Sequence[str]) -> bool:
        """Whether a table with these columns can be read as articles."""
        return Columns.find(names, self) is not None


@dataclass(frozen=True)
class Columns:
    """The positions in a row of the cells that make an article."""

    headline: int
    body: int
    id: int | None
    splits: dict[int, SplitColumn]
    amr: int | None

    @classmethod
    def find(cls, names: Sequence[Any], options: ArchiveOptions) -> Self | None:
        """Choose among a table's columns. The result is None if a needed one is missing."""
        keys = [column_key(cell_text(name)) for name in names]
        body = _position(keys, options.body_column, ())
        headline = _position(keys, options.headline_column, _HEADLINE, taken=body)
        body = _position(keys, options.body_column, _BODY, taken=headline)
        if headline is None or body is None:
            return None
        amr = _position(keys, options.amr_column or "amr", ()) if options.graphs else None
        if options.amr_column and amr is None:
            return None
        splits = {
            position: SplitColumn(key) for position, key in enumerate(keys) if is_split_column(key)
        }
        return cls(headline, body, _position(keys, None, _ID), splits, amr)

    @property
    def positions(self) -> tuple[int | None, ...]:
        """The positions of the headline, body, id and graph, and then of each split column."""
        return self.headline, self.body, self.id, self.amr, *self.splits

    @property
    def used(self) -> list[int]:
        """The positions of all columns that are read."""
        return [position for position in self.positions if position is not None]


def text_columns(names: Sequence[str], options: ArchiveOptions) -> list[int]:
    """The position of each name that could be the headline's or the body's."""
    return [
        position
        for position, key in enumerate(map(column_key, names))
        if _position([key], options.headline_column, _HEADLINE) is not None
        or _position([key], options.body_column, _BODY) is not None
    ]


def find_body(names: Sequence[str], given: str | None) -> int | None:
    """The position of the body, where no headline is needed."""
    if given in names:
        return names.index(given)
    return _position([column_key(name) for name in names], given, _BODY)


def missing_columns(name: str, seen: Iterable[Any], options: ArchiveOptions) -> NoTableError:
    """The error for a table that lacks a needed column. It lists the columns that were `seen`."""
    names = [text for text in map(cell_text, seen) if text]
    keys = [column_key(text) for text in names]
    if options.amr_column and _position(keys, options.amr_column, ()) is None:
        return NoTableError(
            f"{name} has no column {options.amr_column!r}: name the one that holds the graphs "
            f"with --amr-column. {columns_seen(names)}"
        )
    unknown = [
        repr(given)
        for given in (options.headline_column, options.body_column)
        if given and _position(keys, given, ()) is None
    ]
    problem = (
        "has no column " + " or ".join(unknown)
        if unknown
        else "lacks a known headline or body column"
    )
    return NoTableError(
        f"{name} {problem}: name the two to use with --headline-column and --body-column. "
        f"{columns_seen(names)}"
    )


def _position(
    keys: Sequence[str], given: str | None, usual: Sequence[str], taken: int | None = None
) -> int | None:
    """The column that the user has named, or else the one with the best of the usual names."""
    wanted = [column_key(given)] if given else [p + name for name in usual for p in _PREFIXES]
    leaves = [key.removesuffix(".rendered").rpartition(".")[2] for key in keys]
    for candidates in (keys, leaves):
        free = [key if position != taken else None for position, key in enumerate(candidates)]
        for name in wanted:
            if name in free:
                return free.index(name)
    return None
