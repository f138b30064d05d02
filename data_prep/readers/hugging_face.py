"""Hugging Face data sets: on the hub, or in a folder written by `save_to_disk`."""

import io
import json
import os.path
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any

from data_prep.readers.tables import RECORDS_SAMPLED, RecordTable, Row
from data_prep.readers.unpacking import Prefixed
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system

HUB_PREFIX = "hf:"  # hf:OWNER/NAME or hf:OWNER/NAME:CONFIGURATION
SPLITS_FILE, STATE_FILE, INFO_FILE = "dataset_dict.json", "state.json", "dataset_info.json"

_OPENING_BYTES = 1 << 24  # enough for the first batch of rows, from which a job is planned


def hub_revision(source: str) -> str | None:
    """The commit at which a data set on the hub stands."""
    from huggingface_hub import dataset_info

    with _reading(source):
        return dataset_info(source.removeprefix(HUB_PREFIX).partition(":")[0], timeout=60).sha


def split_names(source: str, revision: str | None) -> list[str]:
    """The names that a data set gives its splits."""
    with _reading(source):
        if source.startswith(HUB_PREFIX):
            return list(_hub_splits(source, revision))
        return list(_split_folders(source))


def split_table(source: str, split: str, revision: str | None) -> RecordTable:
    """One split, by its own name, as a streamed table. The hub is read at the commit `revision`."""
    name = f"{source}, split {split}"

    def rows() -> Iterator[Row]:
        with _reading(source):
            if source.startswith(HUB_PREFIX):
                records = _hub_splits(source, revision)[split]
            else:
                records = _saved_rows(_split_folders(source)[split])
            for number, record in enumerate(records, 1):
                yield Row(f"{name}, row {number}", record)

    return RecordTable(name, rows())


def _hub_splits(source: str, revision: str | None) -> dict[str, Any]:
    import datasets

    name, _, configuration = source.removeprefix(HUB_PREFIX).partition(":")
    url = f"hf://datasets/{name}"  # a bare name would be sought as a local folder first
    return dict(
        datasets.load_dataset(url, configuration or None, revision=revision, streaming=True)
    )


def _split_folders(source: str) -> dict[str, str]:
    fs, path = file_system(source)
    if not fs.isfile(f"{path}/{SPLITS_FILE}"):
        return {"train": source}
    with _open(f"{source}/{SPLITS_FILE}") as file:
        return {name: f"{source}/{name}" for name in json.load(file)["splits"]}


def _saved_rows(folder: str) -> Iterator[dict[str, Any]]:
    """Stream a saved split, since `load_from_disk` would download every split for each reader."""
    import pyarrow as pa

    with _open(f"{folder}/{STATE_FILE}") as file:
        shards = [shard["filename"] for shard in json.load(file)["_data_files"]]
    rows = 0
    for shard in shards:
        with _open(f"{folder}/{shard}", is_read_again=rows < RECORDS_SAMPLED) as file:
            for batch in pa.ipc.open_stream(file):
                rows += len(batch)
                yield from batch.to_pylist()


@contextmanager
def _open(url: str, is_read_again: bool = True) -> Iterator[IO[bytes]]:
    """Open a file, without downloading again what planning the job has fetched from a bucket."""
    fs, path = file_system(url)
    opening = _opening(url, fs.ukey(path)) if is_read_again and "://" in url else b""
    if len(opening) == fs.size(path):
        yield io.BytesIO(opening)
        return
    with fs.open(path, "rb") as rest:
        rest.seek(len(opening))
        yield io.BufferedReader(Prefixed(opening, rest.read))


@lru_cache(maxsize=16)
def _opening(url: str, version: str) -> bytes:
    fs, path = file_system(url)
    return bytes(fs.cat_file(path, start=0, end=min(fs.size(path), _OPENING_BYTES)))


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # from the network, the hub, Arrow or the file system
        cause = str(error).partition("\n")[0] or type(error).__name__
        if source.startswith(HUB_PREFIX):
            name = source.removeprefix(HUB_PREFIX)
            if not os.path.exists(name):  # it may be a misspelt path
                name += " does not exist as a file or folder, and"
            raise InputError(f"{name} cannot be read from the Hugging Face hub: {cause}") from None
        raise InputError(
            f"cannot read {source} as a saved Hugging Face data set: {cause}"
        ) from None
