"""The format Parquet: a file is one table of records, read a batch of rows at a time."""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from data_prep.readers.tables import MAX_NESTING, TOO_DEEP, RecordTable, Row, Schema, TableRequest
from nhg_core.errors import InputError
from nhg_core.storage.text_files import check_expansion

_BATCH_ROWS, _BATCH_BYTES = 256, 16_000_000
_PANDAS_INDEX = "__index_level_0__"


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield the file's table, whose schema lets an adapter read only the columns that it needs."""
    with _reading(name):
        size, file = stream.seek(0, io.SEEK_END), _open(stream)
        types = dict(_leaves(file.schema_arrow, name))
    types.pop(_PANDAS_INDEX, None)

    def rows(columns: list[str] | None) -> Iterator[Row]:
        with _reading(name):
            batches = _batches(file, stream, columns, partial(check_expansion, name, size))
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield Row(f"{name}, row {number}", record)

    texts = [column for column, kind in types.items() if "string" in str(kind)]
    yield RecordTable(name, rows(None), schema=Schema(list(types), rows, texts))


def _open(stream: io.BufferedReader, **options: Any) -> pq.ParquetFile:
    # Without these two settings a whole row group is held in memory.
    return pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **options)


def _batches(
    file: pq.ParquetFile,
    stream: io.BufferedReader,
    columns: list[str] | None,
    check_size: Callable[[int], None],
) -> Iterator[pa.RecordBatch]:
    """Stream batches of a bounded size. A file stores a repeated cell once, however long it is."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    check_size(sum(group.total_byte_size for group in groups))
    paths = [leaf.path for leaf in file.schema if leaf.physical_type == "BYTE_ARRAY"]
    undecoded, size = _open(stream, metadata=file.metadata, read_dictionary=paths), 0
    for number in range(len(groups)):
        # The first row comes with the dictionary of all the group's repeated cells.
        first = next(undecoded.iter_batches(1, [number], columns, use_threads=False), None)
        longest = sum(map(_longest_cell, first.columns)) if first else 0
        rows = max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(longest, 1)))
        for batch in file.iter_batches(rows, [number], columns, use_threads=False):
            check_size(size := size + batch.nbytes)
            yield batch


def _longest_cell(array: pa.Array) -> int:
    """The most bytes that a row of a column may take, to judge by its first and its dictionary."""
    if pa.types.is_struct(array.type):
        return sum(map(_longest_cell, array.flatten()))
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        return len(array.values) * _longest_cell(array.values)
    if not pa.types.is_dictionary(array.type):
        return 0
    cells = array.dictionary.to_pylist()
    return max((len(cell) for cell in cells if isinstance(cell, str | bytes)), default=0)


def _leaves(
    fields: Iterable[pa.Field], name: str, depth: int = MAX_NESTING
) -> Iterator[tuple[str, pa.DataType]]:
    """The name and type of each column, with a dot for each struct that it lies in."""
    if not depth:
        raise InputError(f"{name}: its columns are {TOO_DEEP}")
    for field in fields:
        if pa.types.is_struct(field.type):
            inner = _leaves(field.type, name, depth - 1)
            yield from ((f"{field.name}.{leaf}", kind) for leaf, kind in inner)
        else:
            yield field.name, field.type


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError(f"{name} is cut short or not a Parquet file: {error}") from None
