"""Where things are kept, and whether one place lies within another. No bucket is opened."""

import os
import re
from pathlib import Path

from fsspec.utils import glob_translate
from platformdirs import user_cache_path

from nhg_core.storage.inventory import MANIFEST

_SAME_STORE = {"s3a": "s3", "gcs": "gs"}


def cache_folder() -> Path:
    return Path(os.environ.get("NHG_CACHE_DIR") or user_cache_path("nhg")).expanduser().absolute()


def lies_within(url: str, folder: str) -> bool:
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


def _plain(place: str) -> str:
    """One spelling for each place, without a slash at its end."""
    scheme, is_url, path = place.removeprefix("file://").partition("://")
    if is_url:
        return f"{_SAME_STORE.get(scheme, scheme)}://{path}".rstrip("/")
    return os.path.realpath(os.path.expanduser(scheme)).rstrip("/")
