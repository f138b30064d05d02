"""Listing the files that a path, folder, glob or URL stands for, and the rule for hidden ones."""

import os
import re
import stat
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from glob import has_magic
from itertools import filterfalse
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from data_prep.readers.splits import split_in_name, strictest
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import is_web_address

# Hidden files, Office's lock files, and what file systems add of their own. `.` and `..` are not.
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?!\.?(?:/|$))|~\$|(?:lost\+found|__MACOSX)(?:/|$))")
# Files that only describe the others.
_DESCRIPTION = re.compile(
    r"(?:^|/)(?:_(?:SUCCESS|(?:common_)?metadata)"
    r"|(?:readme|licen[cs]e)(?:\.(?:md|txt|rst|html?|pdf|docx?|rtf))?"
    r"|(?:dataset.(?:infos?|metadata)|manifest)\.json)$",
    re.IGNORECASE,
)


def is_clutter(relative_path: str) -> bool:
    """Whether a file in a folder, zip or tar is hidden, or only describes the others."""
    return bool(_HIDDEN.search(relative_path) or _DESCRIPTION.search(relative_path))


def list_files(source: str) -> list[str]:
    """List the files in sorted order, without hidden ones, named so that any worker can open them.

    Links are followed, and a file with several names is listed once. A folder that cannot be read
    is an error, and so is a link that leads nowhere.
    """
    return list(file_details(source))


def list_data_files(source: str) -> list[str]:
    """List the files without those that only describe the others. `source` must exist."""
    files = list_files(source)
    if is_web_address(source):
        return files
    fs, path = locate(source)
    if not (files or fs.exists(path)):
        is_glob = re.search(r"[*?\[]", source)
        raise InputError(f"no file matches {source}" if is_glob else f"{source} does not exist")
    named = full_url(fs, path)
    return [file for file in files if file == named or not is_clutter(file.rpartition("/")[2])]


def file_details(source: str) -> dict[str, dict[str, Any]]:
    """The files of `list_files`, each with what its store's listing says of it, if anything."""
    fs, path = file_system(source)
    if is_web_address(source):  # a web server has no folders, and `?` is no glob
        return {source: {}}
    try:
        if isinstance(fs, LocalFileSystem):
            return {file: {} for file in sorted(_files_on_disk(path))}
        details = _files_in_bucket(fs, path)
    except InputError:
        raise
    except Exception as error:  # each file system has errors of its own
        raise InputError(f"cannot read {source}: {error}") from None
    fs.invalidate_cache()  # or else opening each file would search the whole listing
    return {fs.unstrip_protocol(file): details[file] for file in sorted(details)}


def locate(source: str) -> tuple[AbstractFileSystem, str]:
    """The file system and path of `source`, once its store has answered."""
    try:
        fs, path = url_to_fs(source)
        fs.exists(path)
    except Exception as error:  # an unknown protocol, a missing driver, or the store's own errors
        raise InputError(f"cannot read {source}: {error}") from None
    return fs, path


def full_url(fs: AbstractFileSystem, path: str) -> str:
    """A path as `list_files` names it: with its protocol, unless it is on the local disk."""
    return path if isinstance(fs, LocalFileSystem) else str(fs.unstrip_protocol(path))


def _files_in_bucket(fs: Any, path: str) -> dict[str, dict[str, Any]]:
    if fs.exists(path):
        roots = {path: fs.info(path)}
    else:
        start = len(_fixed_folder(path))
        names_hidden = _HIDDEN.search(path[start:])
        roots = {
            root: info
            for root, info in fs.glob(path, detail=True).items()
            if names_hidden or not _HIDDEN.search(root[start:])
        }
    details = {}
    for root, info in roots.items():
        if info["type"] != "directory":
            details[root] = info
        elif root.rpartition("/")[0] not in roots:
            inside = fs.find(root, detail=True)
            details.update({f: inside[f] for f in inside if not _HIDDEN.search(f[len(root) :])})
    return {file: info for file, info in details.items() if not file.endswith("/")}


def _files_on_disk(path: str) -> Iterator[str]:
    if os.path.lexists(path):
        if not stat.S_ISDIR(_mode(path)):
            yield path  # perhaps a pipe
            return
        top, roots = path, [path]
    elif has_magic(path):
        top = _fixed_folder(path)
        if not os.path.lexists(top or "/"):
            return
        roots = list(_matches(top or "/", path[len(top) + 1 :].split("/"), top))
    else:
        return
    names: dict[str, dict[str | None, str]] = defaultdict(dict)  # by real path, then by split
    for file, mode in _walk(roots, top):
        if stat.S_ISREG(mode):
            names[os.path.realpath(file)].setdefault(_split(file, top), file)
        elif not stat.S_ISDIR(mode):
            raise InputError(f"{file} is neither a file nor a folder: move it out of the input")
    for by_split in names.values():  # `test.csv`, a link to `may.csv`, says what that file is for
        yield from (file for split, file in by_split.items() if split or len(by_split) == 1)


def _walk(roots: Iterable[str], top: str) -> Iterator[tuple[str, int]]:
    """Each path at or under the roots, with its mode. Links come last, so real names win."""
    waiting = deque(sorted(roots, key=lambda root: (os.path.realpath(root) != root, root)))
    entered = set()
    while waiting:
        path = waiting.popleft()
        mode = _mode(path)
        if stat.S_ISDIR(mode):
            key = os.path.realpath(path), _split(path, top)
            if key in entered:
                continue
            entered.add(key)
            children = [c for c in _children(path) if not _HIDDEN.match(os.path.basename(c))]
            waiting.extendleft(filterfalse(os.path.islink, reversed(children)))
            waiting.extend(filter(os.path.islink, children))
        yield path, mode


def _matches(path: str, pattern: list[str], top: str) -> Iterator[str]:
    """Expand a glob. The `glob` module would pass over what it cannot read, and follow loops."""
    if not pattern:
        yield path
        return
    if not stat.S_ISDIR(_mode(path)):
        return
    first, *rest = pattern
    if first == "**":
        matched = [folder for folder, mode in _walk([path], top) if stat.S_ISDIR(mode)]
    elif first in (".", ".."):
        matched = [f"{path}/{first}"]
    else:
        matched = [
            child
            for child in _children(path)
            if fnmatchcase(name := os.path.basename(child), first)
            and (_HIDDEN.match(first) or not _HIDDEN.match(name))
        ]
    for each in matched:
        yield from _matches(each, rest, top)


def _children(folder: str) -> list[str]:
    """A folder's entries, without links that lead back to it or to a folder above it."""
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from None
    inside = f"{os.path.realpath(folder)}/"
    return [
        path
        for path in paths
        if not (
            os.path.islink(path) and inside.startswith(os.path.join(os.path.realpath(path), ""))
        )
    ]


def _mode(path: str) -> int:
    try:
        return os.stat(path).st_mode
    except OSError as error:
        if os.path.islink(path):
            raise InputError(
                f"cannot follow the link {path} to {os.readlink(path)}: {error.strerror}"
            ) from None
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _split(path: str, top: str) -> str | None:
    return strictest(map(split_in_name, reversed(path[len(top) :].split("/"))))


def _fixed_folder(pattern: str) -> str:
    return re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
