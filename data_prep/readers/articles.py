"""The adapter for training: each row gives an article, or is dropped with a reason to count."""

import hashlib
import io
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, takewhile
from typing import Any

from data_prep.readers.amr_graphs import checked_graph
from data_prep.readers.cells import cell_text, column_key, columns_seen, flatten, look_like_articles
from data_prep.readers.column_contents import (
    Sample,
    checked_columns,
    may_be_headline,
    may_hold_articles,
)
from data_prep.readers.columns import (
    ArchiveOptions,
    Columns,
    column_number,
    feedback_role,
    missing_columns,
    text_columns,
)
from data_prep.readers.detect import FORMATS, is_blank, open_tables, recognise
from data_prep.readers.header import (
    find_header,
    likeliest_header,
    numbered_header,
    resembles_others,
)
from data_prep.readers.records import BAD_WEIGHT, CUT_SHORT, MALFORMED, Article, Dropped
from data_prep.readers.splits import (
    SplitColumn,
    is_clear,
    is_split_column,
    split_in_name,
    splits_by_name,
    strictest,
)
from data_prep.readers.tables import (
    BLANK,
    MAX_RECORD_CHARACTERS,
    GridTable,
    Header,
    RecordTable,
    Row,
    Schema,
    TableRequest,
    record_too_long,
    survey,
)
from data_prep.readers.weights import WeightColumn
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.logs import log

Tell = Callable[[str], object]  # is given each table's chosen columns, in words

_SECTION_CHARACTERS, _REJECTED_CHARACTERS = 100, 10_000
_USUAL = ArchiveOptions()

_cached_key = lru_cache(maxsize=1024)(column_key)


def _keep_quiet(columns: str) -> None:
    pass


def read_file(
    stream: io.BufferedReader, name: str, options: ArchiveOptions, tell: Tell = _keep_quiet
) -> Iterator[Article | Dropped]:
    """Stream the articles of one unpacked file, in any format. Their dates are as written."""
    if is_blank(stream, options.encoding):
        return
    format = options.format or recognise(stream, name, options.encoding)
    if format not in FORMATS:  # a Hugging Face data set is no single file
        return
    wants_field = partial(feedback_role, options=options)
    request = TableRequest(options.has_columns, options.encoding, wants_field=wants_field)
    grids, has_training = [], False
    with open_tables(stream, name, format, request) as tables:
        for table in tables:
            if isinstance(table, GridTable):
                grids.append(table)
                continue
            keys = (key for key in reversed(table.keys) if has_training or is_clear(key))
            splits = list(map(split_in_name, keys))
            has_training = has_training or "train" in splits
            yield from assign_split(read_records(table, options, tell), strictest(splits))
        if grids:
            yield from _read_grids(grids, name, options, tell)


def read_records(
    table: RecordTable, options: ArchiveOptions, tell: Tell = _keep_quiet
) -> Iterator[Article | Dropped]:
    """Stream the articles of a table of records, whose first rows tell its columns."""
    if table.has_fixed_fields:
        yield from (_fixed_article(row, options) for row in table.rows)
        return
    if table.schema and Columns.find(table.schema.names, options):
        yield from _read_declared(table.schema, table.name, options, tell)
        return
    rows = (row for row in table.rows if row.cells is not BLANK)
    if not (first := survey(rows)):
        return
    records = [_by_key(row.cells) for row in first if isinstance(row.cells, dict)]
    fields = chain.from_iterable(flatten(row.cells) for row in first if isinstance(row.cells, dict))
    names = {_cached_key(field): field for field in fields}
    keys, shown = list(names), list(names.values())
    if not (columns := Columns.find(shown, options)):
        raise missing_columns(table.name, shown, options)
    sample = [list(map(record.get, keys)) for record in records]
    weights = WeightColumn()
    columns = _settled(columns, shown, sample, weights, table.name, options, tell)
    for row in chain(first, rows):
        if row.left_out or not isinstance(row.cells, dict):
            yield _dropped(row)
            continue
        values = _by_key(row.cells)
        for key in sorted(values.keys() - names):  # a field may first appear late
            if is_split_column(key):
                columns.splits[len(keys)] = SplitColumn(key)
            elif (role := feedback_role(key, options)) and getattr(columns, role) is None:
                late: dict[str, Any] = {role: len(keys)}
                columns = replace(columns, **late)
            else:
                continue
            keys.append(key)
            names[key] = key
        yield from _articles(list(map(values.get, keys)), row.location, columns, weights, options)


def _settled(
    columns: Columns,
    names: Sequence[str],
    sample: Sample,
    weights: WeightColumn,
    table: str,
    options: ArchiveOptions,
    tell: Tell,
) -> Columns:
    """Check the columns against a table's first rows, and tell which they are."""
    columns = checked_columns(columns, names, sample, table, options)
    if not weights.survey(_cell(row, columns.weight) for row in sample):
        raise InputError(
            f"{table}: the column {options.weight_column!r} holds no numbers in its first rows: "
            f"name the weights with --weight-column. {columns_seen(names)}"
        )
    lacking = [
        repr(name) for role, name in options.feedback.items() if getattr(columns, role) is None
    ]
    note = f". No column {' or '.join(lacking)}. {columns_seen(names)}" if lacking else ""
    tell(columns.describe(names) + note)
    return columns


def _by_key(record: dict[str, Any]) -> dict[str, Any]:
    return {_cached_key(field): value for field, value in flatten(record).items()}


def _read_declared(
    schema: Schema, name: str, options: ArchiveOptions, tell: Tell
) -> Iterator[Article | Dropped]:
    """Read just the columns that are needed, where a file declares which it has."""
    columns, names = Columns.find(schema.names, options), schema.names
    assert columns, "the caller has found them"
    wanted = [names[position] for position in columns.used]
    wanted += [] if options.body_column else filter(may_hold_articles, schema.texts)
    sample = [schema.cells(row) for row in survey(schema.select(list(dict.fromkeys(wanted))))]
    weights = WeightColumn()
    columns = _settled(columns, names, sample, weights, name, options, tell)
    for row in schema.select([names[position] for position in dict.fromkeys(columns.used)]):
        yield from _articles(schema.cells(row), row.location, columns, weights, options)


def assign_split(
    records: Iterator[Article | Dropped], split: str | None
) -> Iterator[Article | Dropped]:
    """Give records the split of their file or sheet, unless they hold themselves out."""
    if not split:
        return records
    return (
        record._replace(split=strictest([record.split, split]))
        if isinstance(record, Article)
        else record
        for record in records
    )


def _read_grids(
    grids: list[GridTable], name: str, options: ArchiveOptions, tell: Tell
) -> Iterator[Article | Dropped]:
    headers = article_headers(grids, name, options)
    splits = splits_by_name([grid.sheet or "" for grid in headers])
    for (grid, header), split in zip(headers.items(), splits, strict=True):
        yield from assign_split(_read_grid(grid, header, name, options, tell), split)


def article_headers(
    grids: list[GridTable], name: str, options: ArchiveOptions
) -> dict[GridTable, Header]:
    """The header of each grid that has the columns. The others may only hold notes or totals."""
    headers = {grid: header for grid in grids if (header := _header_of(grid, options))}
    if len(headers) > 1:  # a sheet of notes may be as wide as the columns that are numbered
        articles = {g: h for g, h in headers.items() if _has_articles(g, h, options)}
        headers = articles or headers
    if not headers:
        candidates = chain.from_iterable(row for grid in grids for row in grid.header_candidates())
        raise missing_columns(name, likeliest_header(row.cells for row in candidates), options)
    for grid in grids:
        if grid in headers or not any(map(any, grid.head)):
            continue
        seen = likeliest_header(grid.head)
        is_half_known = len(seen) > 1 and text_columns(seen, options)
        if is_half_known or resembles_others(grid, headers.values()):
            raise InputError(
                f"{name}, sheet {grid.sheet} lacks the headline or body column of the other "
                f"sheets: name its columns as theirs, or delete it. {columns_seen(seen)}"
            )
        log.warning("%s: skipped the sheet %s, which has no articles", name, grid.sheet)
    return headers


def _header_of(grid: GridTable, options: ArchiveOptions) -> Header | None:
    numbers = [column_number(options.headline_column), column_number(options.body_column)]
    if not (numbers[0] and numbers[1]):
        return find_header(grid, options.has_columns)
    header = numbered_header(grid, [numbers[0], numbers[1]], _USUAL.has_columns)
    if header and options.has_columns(header.cells):
        return header
    return None


def _has_articles(grid: GridTable, header: Header, options: ArchiveOptions) -> bool:
    is_named = not (column_number(options.headline_column) and column_number(options.body_column))
    return is_named or _USUAL.has_columns(header.cells) or look_like_articles(grid.head, 3)


def _read_grid(
    grid: GridTable, header: Header, name: str, options: ArchiveOptions, tell: Tell
) -> Iterator[Article | Dropped]:
    columns, names = Columns.find(header.cells, options), header.cells
    assert columns, "the header was chosen for having them"
    rows = grid.rows_below(header, text_columns(names, options))
    first = survey(rows)
    sample = [row.cells for row in takewhile(lambda row: not row.is_header, first) if row.cells]
    weights = WeightColumn(header.delimiter, is_sheet=grid.sheet is not None)
    columns = _settled(columns, names, sample, weights, name, options, tell)
    body, has_rejected = column_key(names[columns.body]), columns.rejected is not None
    for row in chain(first, rows):
        if row.error or row.is_cut:
            yield _dropped(row)
        elif row.is_header:
            if body and (moved := Columns.find(row.cells, options, seeks_rejected=has_rejected)):
                columns = replace(moved, body=list(map(column_key, row.cells)).index(body))
        elif any(map(str.strip, row.cells)) and row.cells != names:
            yield from _articles(row.cells, row.location, columns, weights, options)


def _dropped(row: Row) -> Dropped:
    return Dropped(row.left_out or (CUT_SHORT if row.is_cut else MALFORMED), row.location)


def _fixed_article(row: Row, options: ArchiveOptions) -> Article | Dropped:
    if row.error:
        return _dropped(row)
    cells = row.cells
    article = Article(cells["id"], cells["title"], cells["body"], date=cells["date"])
    return checked_article(article, row.location, options)


def _articles(
    cells: Sequence[Any],
    location: str,
    columns: Columns,
    weights: WeightColumn,
    options: ArchiveOptions,
) -> Sequence[Article | Dropped]:
    """A row's article with its feedback: once, or once for each of a list of rejected headlines."""
    article = _article(cells, location, columns, options)
    if isinstance(article, Dropped) or (columns.weight is None and columns.rejected is None):
        return [article]
    try:
        weight = weights.weight(_cell(cells, columns.weight), location)
    except ValueError as error:
        return [Dropped(BAD_WEIGHT, f"{location}: {error}")]
    cell = _cell(cells, columns.rejected)
    is_several = isinstance(cell, list) and all(isinstance(each, str) for each in cell)
    texts = (cell_text(each)[:_REJECTED_CHARACTERS] for each in (cell if is_several else [cell]))
    rejected = list(filter(may_be_headline, texts)) or [""]
    return [article._replace(weight=weight, rejected=text) for text in rejected]


def _cell(cells: Sequence[Any], position: int | None) -> Any:
    return cells[position] if position is not None and position < len(cells) else None


def _article(
    cells: Sequence[Any], location: str, columns: Columns, options: ArchiveOptions
) -> Article | Dropped:
    headline, body, identifier, amr, date, section, *marks = [
        cell_text(cells[position]) if position is not None and position < len(cells) else ""
        for position in columns.positions
    ]
    if columns.chosen is not None and columns.rejected is not None:
        chosen = cell_text(_cell(cells, columns.chosen))
        headline = chosen if may_be_headline(chosen) else headline
    section = _first_section(section[:_SECTION_CHARACTERS])
    article = checked_article(
        Article(identifier, headline, body, None, date, section), location, options
    )
    if isinstance(article, Dropped) or not (amr or marks):
        return article
    graph = Annotations(amr=checked_graph(amr, location)) if amr else NO_ANNOTATIONS
    marked = zip(columns.splits.values(), marks, strict=True)
    split = strictest(column.split(mark, location) for column, mark in marked)
    return article._replace(split=split, annotations=graph)


@lru_cache(maxsize=1024)
def _first_section(cell: str) -> str:
    """The first of a list of sections, in one spelling, since scores are grouped by it."""
    return " ".join(unicodedata.normalize("NFKC", cell.partition("\n")[0]).split())


def checked_article(article: Article, location: str, options: ArchiveOptions) -> Article | Dropped:
    """The article with an id, or the reason why its texts make none."""
    headline, body = article.headline, article.body
    if len(headline) + len(body) > MAX_RECORD_CHARACTERS:
        raise record_too_long(location)
    if not (headline or (options.keep_unlabelled and body)):
        return Dropped("no_headline", location)
    if not body:
        return Dropped("no_text", location)
    if article.id:
        return article
    # Unlike its location, this id stays when the file is sorted or converted.
    words = " ".join(f"{headline} {body}".split())
    return article._replace(id=hashlib.sha256(words.encode()).hexdigest()[:16])
