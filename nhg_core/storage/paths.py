"""Where things are kept, and whether a path lies within an input, another folder or a registry."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate
from platformdirs import user_cache_path

from nhg_core.errors import InputError
from nhg_core.storage.inventory import MANIFEST

_SAME_STORE = {"s3a": "s3", "gcs": "gs"}
_RECORDS = ("versions", "log")  # the folders of a registry whose files must never change


def cache_folder() -> Path:
    """NHG's cache: `$NHG_CACHE_DIR`, or else the user's, such as ~/.cache/nhg."""
    return Path(os.environ.get("NHG_CACHE_DIR") or user_cache_path("nhg")).expanduser().absolute()


def lies_within(url: str, folder: str) -> bool:
    """Whether `url` is `folder` or lies inside it. No bucket is opened."""
    return f"{_plain(url)}/".startswith(f"{_plain(folder)}/")


def is_read_with(folder: str, source: str) -> bool:
    """Whether the input `source`, a folder or a glob, would take in the files of `folder`."""
    root, parts = _plain(source), [*_plain(folder).split("/"), MANIFEST]
    try:
        pattern = glob_translate(root)
    except ValueError:  # no glob, though it may be a name
        pattern = re.escape(root)
    for end in range(len(parts), 0, -1):
        outer = "/".join(parts[:end])
        if outer == root:
            return True
        if re.fullmatch(pattern, outer):
            # What is hidden is read only where it is named.
            return root.count("/.") >= outer.count("/.")
        if parts[end - 1].startswith("."):
            return False
    return False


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


def _plain(url: str) -> str:
    """One spelling for each path or URL, without a slash at its end."""
    scheme, is_url, path = url.removeprefix("file://").partition("://")
    if is_url:
        return f"{_SAME_STORE.get(scheme, scheme)}://{path}".rstrip("/")
    return os.path.realpath(os.path.expanduser(scheme)).rstrip("/")
