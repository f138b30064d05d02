"""Listing and removing the files of a folder in any store."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from nhg_core.storage import scratch

STAGING_PREFIX = ".partial-"  # of the hidden root in which a job builds a folder


def published_files(fs: Any, path: str) -> list[str]:
    """The files of a folder, relative to it, without what is being staged inside it."""
    return [name for name in file_sizes(fs, path) if not is_staged(name)]


def file_sizes(fs: Any, path: str) -> dict[str, int]:
    """The sizes of the files under `path` in bytes, by their relative names."""
    fs.invalidate_cache()
    entries = fs.find(path, detail=True)
    # Some S3 servers keep listing a prefix whose objects are gone.
    files = (name for name, info in entries.items() if info["type"] == "file" and name[-1] != "/")
    return {name.removeprefix(f"{path}/"): entries[name]["size"] for name in files}


def remove_files(fs: Any, files: Iterable[str]) -> None:
    """Remove those of the files that exist. Unlike fsspec's `rm`, this reads no path as a glob."""

    def remove(file: str) -> None:
        with suppress(FileNotFoundError):
            fs.rm_file(file)

    with ThreadPoolExecutor(16) as pool:  # a bucket answers slowly
        list(pool.map(remove, files))


def is_staged(name: str) -> bool:
    """Whether the relative path `name` lies in the hidden root of a job that is publishing."""
    return scratch.has_prefix(name.partition("/")[0], STAGING_PREFIX)
