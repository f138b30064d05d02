"""Keeping other writers out of a registry, whose versions must never change."""

import json
import os
from collections.abc import Iterator
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from nhg_core.errors import InputError
from nhg_core.storage.inventory import MANIFEST

_RECORDS = ("versions", "log")


def check_outside_registry(url: str, *, only_records: bool = False) -> None:
    """Refuse a destination in a registry: with `only_records`, only in its versions or log."""
    try:
        fs, path = url_to_fs(url)
        fs.invalidate_cache()
        registries = (
            folder
            for folder, entry in _enclosing(fs, path)
            if (entry in _RECORDS or not only_records) and _is_registry(fs, folder)
        )
        registry = next(registries, None)
    except Exception as error:  # each store has errors of its own
        raise InputError(f"cannot write {url}: {error}") from error
    if registry is not None:
        name = registry if isinstance(fs, LocalFileSystem) else fs.unstrip_protocol(registry)
        raise InputError(
            f"{url} is inside the registry {name}, which only promotions may change: "
            "choose a folder outside it"
        )


def _enclosing(fs: Any, path: str) -> Iterator[tuple[str, str]]:
    """The path and each folder above it, with the entry through which that leads to the path."""
    paths = [path]
    if isinstance(fs, LocalFileSystem):  # a link may lead into a registry, or out of one
        paths = [os.path.realpath(path), os.path.abspath(path)]
    for spelling in dict.fromkeys(paths):
        parts = [*spelling.rstrip("/").split("/"), ""]
        for end in range(len(parts) - 1, 0, -1):
            yield "/".join(parts[:end]), parts[end]


def _is_registry(fs: Any, folder: str) -> bool:
    try:
        return bool(json.loads(fs.cat_file(f"{folder}/{MANIFEST}"))["kind"] == "registry")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return False
    except OSError as error:  # a writer's rights may end at its own prefix
        if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # gcsfs's 403
            return False
        raise
    except (ValueError, KeyError, TypeError):  # somebody else's file
        return False
