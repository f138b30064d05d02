"""Which of a table's columns hold the headline, the body, and so on, by their names or numbers."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from data_prep.config import ArchiveFormat, Encoding
from data_prep.readers.cells import cell_text, column_key, columns_seen
from data_prep.readers.splits import SplitColumn, is_split_column
from data_prep.readers.tables import NoTableError
from nhg_core.config import Config

# Best first. Data sets for summarising call the headline `summary`; news feeds, the opening.
_SUMMARY = ("summary", "target", "摘要")
_TITLE = ("headline", "title", "heading", "head", "hed", "标题")
_HEADLINE = (*_TITLE, *_SUMMARY)
_BODY = (
    *("body", "bodytext", "fulltext", "maintext", "text", "content", "article", "story"),
    *("document", "shorttext", "正文", "内容", "lead", "leadparagraph", "description"),
    *("shortdescription", "abstract", "summary"),
)
_LAST_HEADLINE = ("webtitle",)  # the Guardian's, which has a better one under `fields`
_DATE = (
    *("published", "publishedat", "publisheddate", "datepublished", "datepublish", "publishdate"),
    *("publicationdate", "webpublicationdate", "pubdate", "publishtime", "pubtime", "dategmt"),
    *(
        "date",
        "datetime",
        "发布时间",
        "日期",
        "时间",
        "datum",
        "дата",
        "fecha",
        "timestamp",
        "time",
    ),
    *("createdat", "created"),
)
_SECTION = (
    *("section", "sectionname", "category", "categoryname", "categories", "topic", "rubric"),
    *("desk", "ressort", "栏目", "频道", "分类", "类别", "рубрика"),
)
_ID = ("id", "guid", "uuid", "url", "link")
# For joining results back to an archive, where any column that tells its rows apart will do.
_ROW_ID = (
    *("id", "guid", "uuid", "uid", "docid", "documentid", "contentid", "itemid", "id.oid"),
    *("identifier", "编号", "url", "weburl", "link", "permalink", "uri", "slug"),
)
_REJECTED, _CHOSEN = (
    tuple(name + suffix for suffix in ("headline", "title", ".headline", ".title", ""))
    for name in ("rejected", "chosen")
)
_PREFIXES = ("", "article", "news", "story", "post")


class ArchiveOptions(Config):
    """What a user has said about an archive. What is None is recognised from the content."""

    format: ArchiveFormat | None = None
    headline_column: str | None = None
    body_column: str | None = None
    date_column: str | None = None
    section_column: str | None = None
    weight_column: str | None = None
    rejected_column: str | None = None
    encoding: Encoding | None = None
    graphs: bool = False  # whether to read the column of AMR graphs
    amr_column: str | None = None
    keep_unlabelled: bool = False

    def has_columns(self, names: Sequence[str]) -> bool:
        """Whether a table with these columns can be read as articles."""
        return Columns.find(names, self) is not None

    @property
    def given(self) -> dict[str, str]:
        """The columns that the user has named or numbered for every table, by their roles."""
        return self._named("headline", "body", "date", "section", "amr")

    @property
    def feedback(self) -> dict[str, str]:
        """Likewise, those of editors' feedback, which only one table needs to have."""
        return self._named("weight", "rejected")

    def _named(self, *roles: str) -> dict[str, str]:
        return {role: name for role in roles if (name := getattr(self, f"{role}_column"))}


@dataclass(frozen=True)
class Columns:
    """The positions in a row of the cells that make an article."""

    headline: int
    body: int
    id: int | None
    splits: dict[int, SplitColumn]
    amr: int | None
    date: int | None
    section: int | None
    weight: int | None
    rejected: int | None
    chosen: int | None  # stands in for the headline, in the rows that have one

    @classmethod
    def find(
        cls, names: Sequence[Any], options: ArchiveOptions, *, seeks_rejected: bool = True
    ) -> Self | None:
        """Choose among a table's columns. The result is None if a needed one is missing."""
        keys = [column_key(cell_text(name)) for name in names]
        given = _given_positions(keys, options.given)
        if None in given.values():
            return None
        given |= _given_positions(keys, options.feedback)

        def position(role: str, usual: tuple[str, ...]) -> int | None:
            if role not in given:
                given[role] = _position(keys, usual, taken=given.values())
            return given[role]

        rejected = position("rejected", _REJECTED if seeks_rejected else ())
        seeks_chosen = rejected is not None and "headline" not in given
        chosen = position("chosen", _CHOSEN if seeks_chosen else ())
        headline = position("headline", _HEADLINE if chosen is None else _TITLE)
        if headline is None:
            headline, chosen = _position(keys, _LAST_HEADLINE) if chosen is None else chosen, None
        body = position("body", _BODY if rejected is None else (*_BODY, "prompt"))
        if headline is None or body is None:
            return None
        splits = {
            position: SplitColumn(key) for position, key in enumerate(keys) if is_split_column(key)
        }
        amr = position("amr", ("amr",)) if options.graphs else None
        date, section = position("date", _DATE), position("section", _SECTION)
        feedback = given.get("weight"), rejected, chosen
        return cls(headline, body, _position(keys, _ID), splits, amr, date, section, *feedback)

    @property
    def positions(self) -> tuple[int | None, ...]:
        """Those of the headline, body, id, graph, date and section, and then of each split."""
        return self.headline, self.body, self.id, self.amr, self.date, self.section, *self.splits

    @property
    def used(self) -> list[int]:
        """The positions of all columns that are read."""
        positions = (*self.positions, self.weight, self.rejected, self.chosen)
        return [position for position in positions if position is not None]

    def describe(self, names: Sequence[str]) -> str:
        """The choice in words. A column without a name has its number."""
        roles = ("headline", "body", "id", "AMR", "date", "section", "split")
        feedback = {"chosen": self.chosen, "rejected": self.rejected, "weight": self.weight}
        return ", ".join(
            f"{role} column {repr(names[position]) if names[position] else position + 1}"
            for role, position in (*zip(roles, self.positions, strict=False), *feedback.items())
            if position is not None
        )


def column_number(given: str | None) -> int | None:
    """The number, counted from 1, that a column's option holds in place of a name."""
    return int(given) if given and given.isdecimal() and len(given) < 10 else None


@lru_cache(maxsize=1024)
def feedback_role(name: str, options: ArchiveOptions) -> str | None:
    """The field of `Columns` that a record's field is for, if it holds editors' feedback."""
    usual = {"rejected": _REJECTED, "chosen": () if options.headline_column else _CHOSEN}
    usual |= {role: (column_key(given),) for role, given in options.feedback.items()}
    return next((role for role in usual if _first_of([column_key(name)], usual[role]) == 0), None)


def text_columns(names: Sequence[str], options: ArchiveOptions) -> list[int]:
    """The position of each name that could be the headline's or the body's."""
    keys = list(map(column_key, names))
    given = _given_positions(keys, options.given)
    usual = (() if "headline" in given else _HEADLINE) + (() if "body" in given else _BODY)
    return [
        position
        for position, key in enumerate(keys)
        if position in (given.get("headline"), given.get("body")) or _position([key], usual) == 0
    ]


def has_body_name(name: str) -> bool:
    """Whether a column has one of the usual names for an article's text."""
    return _position([column_key(name)], _BODY) == 0


def has_summary_name(name: str) -> bool:
    """Whether a column of headlines has a name under which data sets keep summaries too."""
    return _position([column_key(name)], _SUMMARY) == 0


def find_body(names: Sequence[str], given: str | None) -> int | None:
    """The position of the body, where no headline is needed."""
    if given in names:
        return names.index(given)
    keys = list(map(column_key, names))
    return _given_positions(keys, {"body": given})["body"] if given else _position(keys, _BODY)


def find_id(names: Sequence[str], given: str | None) -> int | None:
    """The position of the rows' ids. A nested `author.id` is not the row's, unless it is given."""
    if given:
        return find_body(names, given)
    keys = list(map(column_key, names))
    return next((keys.index(name) for name in _with_prefixes(_ROW_ID) if name in keys), None)


def missing_columns(name: str, seen: Iterable[Any], options: ArchiveOptions) -> NoTableError:
    """The error for a table that lacks a needed column. It lists the columns that were `seen`."""
    names = [text for text in map(cell_text, seen) if text]
    given = options.given
    positions = _given_positions(list(map(column_key, names)), given)
    unknown = {role: given[role] for role, position in positions.items() if position is None}
    texts = [repr(unknown.pop(role)) for role in ("headline", "body") if role in unknown]
    for role, column in unknown.items():
        return NoTableError(
            f"{name} has no column {column!r}: name the one that holds the "
            f"{'graph' if role == 'amr' else role}s with --{role}-column. {columns_seen(names)}"
        )
    problem = (
        "has no column " + " or ".join(texts) if texts else "lacks a known headline or body column"
    )
    return NoTableError(
        f"{name} {problem}: name the two to use with --headline-column and --body-column, or give "
        f"both their numbers, counted from 1. {columns_seen(names)}"
    )


def _given_positions(keys: Sequence[str], given: dict[str, str]) -> dict[str, int | None]:
    """The position of each column that the user has named or numbered, or None if it is missing."""
    numbers = {role: n for role, name in given.items() if (n := column_number(name)) is not None}
    if all(given[role] in keys for role in numbers):  # as in the header 0,1,2 that pandas writes
        numbers = {}
    return {
        role: _first_of(keys, [column_key(name)])
        if role not in numbers
        else (numbers[role] - 1 if 0 < numbers[role] <= len(keys) else None)
        for role, name in given.items()
    }


def _position(
    keys: Sequence[str], usual: tuple[str, ...], taken: Collection[int | None] = ()
) -> int | None:
    """The column with the best of the usual names."""
    free = ["" if position in taken else key for position, key in enumerate(keys)]
    return _first_of(free, _with_prefixes(usual))


@lru_cache
def _with_prefixes(names: tuple[str, ...]) -> list[str]:
    return [prefix + name for name in names for prefix in _PREFIXES]


def _first_of(keys: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column with the first wanted name. A nested field counts if no whole name does."""
    leaves = [
        key.removesuffix(".rendered").removesuffix(".main").rpartition(".")[2] for key in keys
    ]
    for candidates in (keys, leaves):
        if (name := next(filter(set(candidates).__contains__, wanted), None)) is not None:
            return candidates.index(name)
    return None
