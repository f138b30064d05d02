"""Finding the headline and the body among a table's columns, and making articles of its rows."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Self

from data_prep.config import ArchiveFormat, Encoding
from data_prep.readers.records import Article, Dropped, checked_graph
from data_prep.readers.splits import SplitColumn, is_split_column, strictest
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.config import Config
from nhg_core.errors import InputError
from nhg_core.storage.text_files import MAX_LINE_CHARACTERS

# MERGED archives/options:
# What a user can tell the archive readers, where they cannot find it out.

MAX_RECORD_CHARACTERS = MAX_LINE_CHARACTERS


class ArchiveOptions(Config):
    """Whatever is left as None is recognised from the content."""

    format: ArchiveFormat | None = None
    headline_column: str | None = None
    body_column: str | None = None
    encoding: Encoding | None = None
    graphs: bool = False  # whether to read the column of AMR graphs
    amr_column: str | None = None
    keep_unlabelled: bool = False


MALFORMED = "malformed"
CUT_SHORT = "cut_short"  # the file ends inside this record
EMPTY_FILE = "empty_file"  # a table without records, in a zip or tar
NAME_WORDS = 4  # the most in a column's name
PROSE_WORDS = 6  # the fewest in a cell that is taken for an article's text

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
_WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\s\u4e00-\u9fff]+")


class NoArticlesError(InputError):
    """The file is not a table of articles, or its columns have to be named."""


@dataclass(frozen=True)
class Columns:
    """Positions in a row."""

    headline: int
    body: int
    id: int | None
    splits: dict[int, SplitColumn]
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
        splits = {at: SplitColumn(key) for at, key in enumerate(keys) if is_split_column(key)}
        return cls(headline, body, _position(keys, None, _ID), splits, amr, options.keep_unlabelled)

    @property
    def _positions(self) -> tuple[int | None, ...]:
        return self.headline, self.body, self.id, self.amr, *self.splits

    @property
    def used(self) -> list[int]:
        return [at for at in self._positions if at is not None]

    def article(self, row: Sequence[Any], place: str) -> Article | Dropped:
        headline, body, identifier, amr, *marks = (
            cell_text(row[at]) if at is not None and at < len(row) else "" for at in self._positions
        )
        found = make_article(identifier, headline, body, place, self.keep_unlabelled)
        if isinstance(found, Dropped):
            return found
        graph = Annotations(amr=checked_graph(amr, place)) if amr else NO_ANNOTATIONS
        marked = zip(self.splits.values(), marks, strict=True)
        split = strictest(column.split(mark, place) for column, mark in marked) if marks else None
        return Article(found.id, headline, body, split, graph)


def assign_split(
    records: Iterator[Article | Dropped], split: str | None
) -> Iterator[Article | Dropped]:
    """Give records the split of their file or sheet, unless they hold themselves out."""
    for record in records:
        if split and isinstance(record, Article):
            record = record._replace(split=strictest([record.split, split]))
        yield record


def names_a_column(names: Sequence[str], options: ArchiveOptions) -> bool:
    """Whether the names have the headline or the body, though perhaps not both."""
    keys = [column_key(name) for name in names]
    headline = _position(keys, options.headline_column, _HEADLINE)
    return headline is not None or _position(keys, options.body_column, _BODY) is not None


def look_like_articles(rows: Iterable[Iterable[str]], prose_words: int = PROSE_WORDS) -> bool:
    """Whether half the rows or more have a cell of prose, and another of several words."""
    sizes = [sorted(map(word_count, row)) for row in rows if any(row)]
    like = sum(len(row) > 1 and row[-2] > 1 and row[-1] >= prose_words for row in sizes)
    return like > 0 and 2 * like >= len(sizes) - 1  # one may be the header


def is_prose(text: str) -> bool:
    return word_count(text) >= PROSE_WORDS


def word_count(text: str) -> int:
    """Roughly, for Chinese, and no further than matters for telling prose from a label."""
    return len(_WORD.findall(text[:200]))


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


# MERGED archives/mappings:
# Articles from records that name their own fields: JSON, Parquet and Hugging Face rows.

RECORDS_SURVEYED = 50  # any one record may lack a field

_DEEPEST = 3

_key = lru_cache(maxsize=1024)(column_key)


def read_mappings(
    records: Iterator[tuple[str, Any]], name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    """`records` are (place, value). Nested fields are columns such as `fields.headline`."""
    first = list(islice(records, RECORDS_SURVEYED))
    if not first:
        return
    fields = (flatten(record) for _, record in first if isinstance(record, dict))
    names = list({_key(field): field for field in chain.from_iterable(fields)}.values())
    columns = Columns.find(names, options)
    if columns is None:
        raise missing_columns(name, names, options)
    keys = [_key(field) for field in names]
    known = set(keys)
    for place, record in chain(first, records):
        if isinstance(record, dict):
            values = {_key(field): value for field, value in flatten(record).items()}
            for key in filter(is_split_column, values.keys() - known):  # it may first appear late
                columns.splits[len(keys)] = SplitColumn(key)
                keys.append(key)
                known.add(key)
            yield columns.article([values.get(key) for key in keys], place)
        else:
            yield record if isinstance(record, Dropped) else Dropped(MALFORMED, place)


def flatten(record: dict[str, Any], depth: int = _DEEPEST) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for field, value in record.items():
        if isinstance(value, dict) and depth:
            flat.update({f"{field}.{k}": v for k, v in flatten(value, depth - 1).items()})
        else:
            flat[field] = value
    return flat
