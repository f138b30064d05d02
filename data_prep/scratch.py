"""The job's working files.

Rows wait in storage between steps, and Beam passes on small notes about them. The local runners
hold every element that crosses a shuffle in memory, which a corpus would not fit.
"""

import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from nhg_core.storage.folders import file_system
from nhg_core.storage.listing import published_files
from nhg_core.storage.scratch import lack_of_room

# Room that is given up when the disk fills, so that a worker can still leave word of the fault.
_RESERVE, _RESERVE_BYTES = "reserve", 1 << 16


@dataclass(frozen=True)
class Scratch:
    """A folder of working files, on a disk or in a bucket, that every worker can reach."""

    url: str

    def put(self, name: str, content: bytes) -> None:
        """Write a file. On a full disk, a small one takes the room that was held in reserve."""
        fs, path = file_system(self.url)
        reserve = Path(path, _RESERVE) if isinstance(fs, LocalFileSystem) else None
        if reserve and not reserve.exists():
            write_file(str(reserve), bytes(_RESERVE_BYTES))
        try:
            write_file(f"{self.url}/{name}", content)
        except OSError as error:
            if not (reserve and lack_of_room(error) and len(content) < _RESERVE_BYTES // 16):
                raise
            os.truncate(reserve, 0)
            write_file(f"{self.url}/{name}", content)

    def get(self, name: str) -> bytes:
        fs, path = file_system(self.url)
        return bytes(fs.cat_file(f"{path}/{name}"))

    def has(self, name: str) -> bool:
        fs, path = file_system(self.url)
        return bool(fs.exists(f"{path}/{name}"))

    def count(self, folder: str) -> int:
        """The number of files in one of the folders."""
        fs, path = file_system(self.url)
        return len(published_files(fs, f"{path}/{folder}"))

    def put_table(self, name: str, table: pa.Table) -> None:
        self.put(name, arrow_stream(table, "lz4"))

    def get_table(self, name: str, columns: Sequence[str] = ()) -> pa.Table:
        """A stored table. If `columns` are named, only those are unpacked."""
        content = self.get(name)
        fields = [pa.ipc.open_stream(content).schema.names.index(column) for column in columns]
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
        return pa.ipc.open_stream(content, options=options).read_all()


def arrow_stream(table: pa.Table, compression: str) -> bytes:
    """The table in Arrow's IPC stream format."""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def write_file(url: str, content: bytes) -> None:
    """Write a file in one step, since a runner may try the same task twice at once."""
    fs, path = file_system(url)
    if not isinstance(fs, LocalFileSystem):
        fs.pipe_file(path, content)
        return
    fs.makedirs(path.rpartition("/")[0], exist_ok=True)
    partial = Path(f"{path}.{uuid.uuid4().hex[:8]}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
