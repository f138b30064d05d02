"""The format Parquet: a file is one table of records, read a batch of rows at a time."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from data_prep.readers.tables import RecordTable, Row, Schema, TableRequest
from nhg_core.errors import InputError

_BATCH_ROWS = 256
_PANDAS_INDEX = "__index_level_0__"


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield the file's table, whose schema lets an adapter read only the columns that it needs."""
    with _reading(name):
        # Without these two settings a whole row group is held in memory.
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = [column for column in _leaves(file.schema_arrow) if column != _PANDAS_INDEX]

    def rows(columns: list[str] | None) -> Iterator[Row]:
        with _reading(name):
            batches = file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield Row(f"{name}, row {number}", record)

    yield RecordTable(name, rows(None), schema=Schema(list(dict.fromkeys(names)), rows))


def _leaves(fields: Iterable[pa.Field]) -> Iterator[str]:
    """The name of each column, with a dot for each struct that it lies in."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from (f"{field.name}.{leaf}" for leaf in _leaves(field.type))
        else:
            yield field.name


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name} is cut short or not a Parquet file: {error}") from None
