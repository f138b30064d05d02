"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from data_prep.readers.columns import ArchiveOptions, Columns, cell_text, read_mappings
from data_prep.readers.header import choose_body
from data_prep.readers.records import Article, Dropped
from nhg_core.errors import InputError

_BATCH_ROWS = 256


def read_parquet(
    file: IO[bytes], name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    with open_parquet(file, name) as table:
        paths = list(leaves(table.schema_arrow))
        columns = Columns.find([".".join(path) for path in paths], options)
        wanted = list(dict.fromkeys(paths[at][0] for at in columns.used)) if columns else None
        rows = enumerate(parquet_rows(table, wanted), 1)
        records = ((f"{name}, row {number}", row) for number, row in rows)
        yield from read_mappings(records, name, options)


@contextmanager
def open_parquet(file: IO[bytes], name: str) -> Iterator[pq.ParquetFile]:
    """Whatever goes wrong in reading it names the file."""
    try:
        # Without these two settings a whole row group is held in memory.
        yield pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is cut short or not a Parquet file: {error}") from None


def parquet_rows(table: pq.ParquetFile, columns: list[str] | None) -> Iterator[dict[str, Any]]:
    for batch in table.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
        yield from batch.to_pylist()


def leaves(fields: Iterable[pa.Field]) -> Iterator[tuple[str, ...]]:
    """The path of each column, through any structs."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from ((field.name, *path) for path in leaves(field.type))
        else:
            yield (field.name,)


# MERGED archives/bodies/parquet:
# The body of each row of a Parquet file. No other column is read.


def parquet_bodies(file: IO[bytes], name: str, column: str | None) -> Iterator[str]:
    with open_parquet(file, name) as table:
        paths = {".".join(path): path for path in leaves(table.schema_arrow)}
        paths.pop("__index_level_0__", None)  # pandas adds it
        body = choose_body(list(paths), name, column)
        for row in parquet_rows(table, [body]):
            yield cell_text(_cell(row, paths[body]))


def _cell(value: object, path: tuple[str, ...]) -> object:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value
