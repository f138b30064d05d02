"""The body of each row of a Parquet file. No other column is read."""

from collections.abc import Iterator
from typing import IO

from data_prep.archives.bodies.header import choose_body
from data_prep.archives.columns import cell_text
from data_prep.archives.parquet import leaves, open_parquet, parquet_rows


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
