"""The adapter for training: each row gives an article, or is dropped with a reason to count."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from data_prep.readers.amr_graphs import checked_graph
from data_prep.readers.cells import cell_text, column_key, columns_seen, flatten
from data_prep.readers.columns import ArchiveOptions, Columns, missing_columns, text_columns
from data_prep.readers.detect import FORMATS, is_blank, open_tables, recognise
from data_prep.readers.header import find_header, likeliest_header, resembles_others
from data_prep.readers.records import CUT_SHORT, MALFORMED, Article, Dropped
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
    RECORDS_SURVEYED,
    GridTable,
    Header,
    RecordTable,
    Row,
    TableRequest,
    record_too_long,
)
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.logs import log

_cached_key = lru_cache(maxsize=1024)(column_key)


def read_file(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    """Stream the articles of one unpacked file, in any format."""
    if is_blank(stream, options.encoding):
        return
    format = options.format or recognise(stream, name, options.encoding)
    if format not in FORMATS:  # a Hugging Face data set is no single file
        return
    request = TableRequest(options.has_columns, options.encoding)
    grids, has_training = [], False
    with open_tables(stream, name, format, request) as tables:
        for table in tables:
            if isinstance(table, GridTable):
                grids.append(table)
                continue
            keys = (key for key in reversed(table.keys) if has_training or is_clear(key))
            splits = list(map(split_in_name, keys))
            has_training = has_training or "train" in splits
            yield from assign_split(read_records(table, options), strictest(splits))
        if grids:
            yield from _read_grids(grids, name, options)


def read_records(table: RecordTable, options: ArchiveOptions) -> Iterator[Article | Dropped]:
    """Stream the articles of a table of records, whose first rows tell its columns."""
    rows = table.rows
    if table.has_fixed_fields:
        yield from (_fixed_article(row, options) for row in rows)
        return
    if table.schema and (declared := Columns.find(table.schema.names, options)):
        rows = table.schema.select(
            [table.schema.names[position] for position in dict.fromkeys(declared.used)]
        )
    first = list(islice((row for row in rows if row.cells is not BLANK), RECORDS_SURVEYED))
    if not first:
        return
    fields = chain.from_iterable(flatten(row.cells) for row in first if isinstance(row.cells, dict))
    names = {_cached_key(field): field for field in fields}
    columns = Columns.find(list(names.values()), options)
    if columns is None:
        raise missing_columns(table.name, names.values(), options)
    keys = list(names)
    for row in chain(first, rows):
        if isinstance(row.cells, dict):
            values = {_cached_key(field): value for field, value in flatten(row.cells).items()}
            for key in filter(is_split_column, values.keys() - names):  # it may first appear late
                columns.splits[len(keys)] = SplitColumn(key)
                keys.append(key)
                names[key] = key
            yield _article([values.get(key) for key in keys], row.location, columns, options)
        elif row.cells is not BLANK:
            yield _damaged(row)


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
    grids: list[GridTable], name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    """Read each grid of a file that has the columns. The others may only hold notes or totals."""
    headers = {grid: header for grid in grids if (header := find_header(grid, options.has_columns))}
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
    splits = splits_by_name([grid.sheet or "" for grid in headers])
    for (grid, header), split in zip(headers.items(), splits, strict=True):
        yield from assign_split(_read_grid(grid, header, options), split)


def _read_grid(
    grid: GridTable, header: Header, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    columns = Columns.find(header.cells, options)
    assert columns, "the header was chosen for having them"
    for row in grid.rows_below(header, text_columns(header.cells, options)):
        if row.error or row.is_cut:
            yield _damaged(row)
        elif row.is_header:
            columns = Columns.find(row.cells, options) or columns
        elif any(map(str.strip, row.cells)) and row.cells != header.cells:
            yield _article(row.cells, row.location, columns, options)


def _damaged(row: Row) -> Dropped:
    return Dropped(CUT_SHORT if row.is_cut else MALFORMED, row.location)


def _fixed_article(row: Row, options: ArchiveOptions) -> Article | Dropped:
    if row.error:
        return _damaged(row)
    return _checked(row.cells["id"], row.cells["title"], row.cells["body"], row.location, options)


def _article(
    cells: Sequence[Any], location: str, columns: Columns, options: ArchiveOptions
) -> Article | Dropped:
    headline, body, identifier, amr, *marks = [
        cell_text(cells[position]) if position is not None and position < len(cells) else ""
        for position in columns.positions
    ]
    article = _checked(identifier, headline, body, location, options)
    if isinstance(article, Dropped) or not (amr or marks):
        return article
    graph = Annotations(amr=checked_graph(amr, location)) if amr else NO_ANNOTATIONS
    marked = zip(columns.splits.values(), marks, strict=True)
    split = strictest(column.split(mark, location) for column, mark in marked)
    return Article(article.id, headline, body, split, annotations=graph)


def _checked(
    identifier: str, headline: str, body: str, location: str, options: ArchiveOptions
) -> Article | Dropped:
    """The article with these texts, or the reason why there is none."""
    if len(headline) + len(body) > MAX_RECORD_CHARACTERS:
        raise record_too_long(location)
    if not (headline or (options.keep_unlabelled and body)):
        return Dropped("no_headline", location)
    if not body:
        return Dropped("no_text", location)
    if not identifier:  # unlike its location, this id stays when the file is sorted or converted
        words = " ".join(f"{headline} {body}".split())
        identifier = hashlib.sha256(words.encode()).hexdigest()[:16]
    return Article(identifier, headline, body)
