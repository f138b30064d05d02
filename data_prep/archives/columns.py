"""Finding the headline and the body among a table's columns, and making articles of its rows."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from data_prep.archives.options import MAX_RECORD_CHARACTERS, ArchiveOptions
from data_prep.archives.splits import SPLIT_NAMES
from data_prep.graph_files import checked_graph
from data_prep.records import Article, Dropped
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError

MALFORMED = "malformed"
CUT_SHORT = "cut_short"  # the file ends inside this record
EMPTY_FILE = "empty_file"  # a table without records, in a zip or tar
NAME_WORDS = 4  # the most in a column's name

# Best first. Data sets for summarising call the headline `summary`; news feeds, the opening.
_HEADLINE = ("headline", "title", "heading", "head", "hed", "标题", "summary", "target", "摘要")
_BODY = (
    *("body", "bodytext", "fulltext", "maintext", "text", "content", "article", "story"),
    *("document", "shorttext", "正文", "内容", "lead", "leadparagraph", "description"),
    *("shortdescription", "abstract", "summary"),
)
_ID = ("id", "guid", "uuid", "url", "link")
_PREFIXES = ("", "article", "news", "story", "post")
_MOST_LISTED = 20


class NoArticlesError(InputError):
    """The file is not a table of articles, or its columns have to be named."""


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    headline: int
    body: int
    id: int | None
    split: int | None
    amr: int | None
    keep_unlabelled: bool

    @classmethod
    def find(cls, names: Sequence[Any], options: ArchiveOptions) -> Self | None:
        keys = [column_key(cell_text(name)) for name in names]
        body = _position(keys, options.body_column, ())
        headline = _position(keys, options.headline_column, _HEADLINE, taken=body)
        body = _position(keys, options.body_column, _BODY, taken=headline)
        if headline is None or body is None:
            return None
        amr = _position(keys, options.amr_column or "amr", ()) if options.graphs else None
        if options.amr_column and amr is None:
            return None
        identifier, split = _position(keys, None, _ID), _position(keys, "split", ())
        return cls(headline, body, identifier, split, amr, options.keep_unlabelled)

    @property
    def _positions(self) -> tuple[int | None, ...]:
        return self.headline, self.body, self.id, self.split, self.amr

    @property
    def used(self) -> list[int]:
        return [at for at in self._positions if at is not None]

    def article(self, row: Sequence[Any], place: str) -> Article | Dropped:
        headline, body, identifier, split, amr = (
            cell_text(row[at]) if at is not None and at < len(row) else "" for at in self._positions
        )
        found = make_article(identifier, headline, body, place, self.keep_unlabelled)
        if isinstance(found, Dropped):
            return found
        graph = Annotations(amr=checked_graph(amr, place)) if amr else NO_ANNOTATIONS
        return Article(found.id, headline, body, SPLIT_NAMES.get(split.lower()), graph)


def find_body(names: Sequence[str], given: str | None) -> int | None:
    """The position of the body, where no headline is needed."""
    if given in names:
        return names.index(given)
    return _position([column_key(name) for name in names], given, _BODY)


def make_article(
    identifier: str, headline: str, body: str, place: str, keep_unlabelled: bool
) -> Article | Dropped:
    if len(headline) + len(body) > MAX_RECORD_CHARACTERS:
        raise record_too_long(place)
    if not (headline or (keep_unlabelled and body)):
        return Dropped("no_headline", place)
    if not body:
        return Dropped("no_text", place)
    if not identifier:  # not its place: it keeps this id when its file is sorted or converted
        words = " ".join(f"{headline} {body}".split())
        identifier = hashlib.sha256(words.encode()).hexdigest()[:16]
    return Article(identifier, headline, body)


def record_too_long(place: str, hint: str = "") -> InputError:
    limit = f"{MAX_RECORD_CHARACTERS:,} characters"
    return InputError(f"{place}: the record is longer than the limit of {limit}{hint}")


def missing_columns(name: str, seen: Iterable[Any], options: ArchiveOptions) -> NoArticlesError:
    names = [text for text in map(cell_text, seen) if text]
    keys = [column_key(text) for text in names]
    if options.amr_column and _position(keys, options.amr_column, ()) is None:
        return NoArticlesError(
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
    return NoArticlesError(
        f"{name} {problem}: name the two to use with --headline-column and --body-column. "
        f"{columns_seen(names)}"
    )


def columns_seen(names: Sequence[str]) -> str:
    listed = ", ".join(repr(text[:40]) for text in names[:_MOST_LISTED]) or "none"
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"Columns seen: {listed}{more}"


def likeliest_header(rows: Iterable[Sequence[str]]) -> list[str]:
    """To list for the user: the first of the widest rows whose cells are as short as names."""
    filled = [list(filter(None, row)) for row in rows]
    names = [row for row in filled if all(len(cell.split()) <= NAME_WORDS for cell in row)]
    return max(names, key=len, default=[]) or next(filter(None, filled), [])


def cell_text(value: Any) -> str:
    """A value of any format as the text that a CSV file would hold for it."""
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n").strip()
        return text if text.isascii() else text.encode("utf-8", "ignore").decode()
    if isinstance(value, bytes):
        return cell_text(value.decode("utf-8", "replace"))
    if isinstance(value, list):  # of paragraphs
        return "\n\n".join(filter(None, map(cell_text, value)))
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None or isinstance(value, dict) else str(value)


def column_key(name: str) -> str:
    """Column names match whatever their case, spaces and punctuation. A dot marks nesting."""
    return re.sub(r"[^\w.]|_", "", name.casefold())


def _position(
    keys: Sequence[str], given: str | None, usual: Sequence[str], taken: int | None = None
) -> int | None:
    wanted = [column_key(given)] if given else [p + name for name in usual for p in _PREFIXES]
    leaves = [key.removesuffix(".rendered").rpartition(".")[2] for key in keys]
    for candidates in (keys, leaves):
        free = [key if at != taken else None for at, key in enumerate(candidates)]
        for name in wanted:
            if name in free:
                return free.index(name)
    return None
