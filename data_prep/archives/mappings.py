"""Articles from records that name their own fields: JSON, Parquet and Hugging Face rows."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from data_prep.archives.columns import MALFORMED, Columns, column_key, missing_columns
from data_prep.archives.options import ArchiveOptions
from data_prep.archives.splits import SplitColumn, is_split_column
from data_prep.records import Article, Dropped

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
