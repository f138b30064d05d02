"""From what the user names to units of work, and from each unit to its articles."""

import json
import os.path
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from data_prep.readers import hugging_face
from data_prep.readers.columns import EMPTY_FILE, ArchiveOptions, NoArticlesError, assign_split
from data_prep.readers.detect import (
    claims_to_be_a_table,
    is_clutter,
    may_hold_pairs,
    open_files,
    read_file,
)
from data_prep.readers.hugging_face import HUB_PREFIX, INFO_FILE, SPLITS_FILE, STATE_FILE
from data_prep.readers.listing import list_files
from data_prep.readers.records import Article, Dropped
from data_prep.readers.splits import splits_by_name
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.redaction import redact
from nhg_core.storage.text_files import is_web_address

_HUB_NAME = re.compile(r"([\w-]+)/[\w-]+(?:\.\d[\w.-]*)?(?::[\w.-]+)?")


class _Part(NamedTuple):
    """As a string, a part is its URL, followed by the other fields only if they say anything."""

    url: str
    split: str | None = None
    members: dict[str, str | None] | None = None  # of a zip or tar: which to read, to which split
    dataset_split: str | None = None  # of a Hugging Face data set, by its own name
    revision: str | None = None  # the commit of a data set on the hub

    def __str__(self) -> str:
        return f"{self.url}\t{json.dumps(self[1:])}" if any(self[1:]) else self.url

    @classmethod
    def parse(cls, part: str) -> Self:
        url, tab, fields = part.rpartition("\t[")
        return cls(url, *json.loads(f"[{fields}")) if tab else cls(part)


def find_archive_parts(src: str, options: ArchiveOptions) -> list[str]:
    """The units of work in a file, folder, glob, URL or data set, with their columns checked."""
    if source := dataset_source(src, options.format):
        return _dataset_parts(source, options)
    contents = _files_with_articles(src, options)
    names = [name for members in contents.values() for name in members]
    splits = dict(zip(names, splits_by_name(names), strict=True))
    return [
        str(_Part(url, splits[url]))
        if members == [url]
        else str(_Part(url, members={name.removeprefix(url): splits[name] for name in members}))
        for url, members in contents.items()
    ]


def part_split(part: str) -> str | None:
    """The split of a whole part, where the input itself gives one."""
    return _Part.parse(part).split


def part_name(part: str) -> str:
    """A part's URL, or its data set and split, for messages."""
    parsed = _Part.parse(part)
    url = redact(parsed.url)
    return f"{url}, split {parsed.dataset_split}" if parsed.dataset_split else url


def part_revision(part: str) -> str | None:
    """The commit on the hub that a part is pinned to."""
    return _Part.parse(part).revision


def read_archive(part: str, options: ArchiveOptions) -> Iterator[Article | Dropped]:
    """Stream the records of a part, or of a file, with their text as it was saved."""
    url, split, members, dataset_split, revision = _Part.parse(part)
    if dataset_split:
        yield from assign_split(
            hugging_face.read_split(url, dataset_split, revision, options), split
        )
        return
    for name, stream in open_files(url):
        member = name.removeprefix(url)
        if members is None or member in members:
            shown = redact(url) + member  # places are stored, and a URL may hold a password
            records = read_file(stream, shown, options)
            if members:  # the part's count of rows would not show that one member has none
                records = chain([next(records, Dropped(EMPTY_FILE, shown))], records)
            yield from assign_split(records, members[member] if members else split)


def dataset_source(src: str, format: str | None) -> str | None:
    """The folder or the hub name, with its prefix, if `src` is a Hugging Face data set."""
    if src.startswith(HUB_PREFIX) and "://" not in src:
        return src
    if is_web_address(src):
        return None
    fs, path = _locate(src)
    if fs.isfile(f"{path}/{SPLITS_FILE}") or (
        fs.isfile(f"{path}/{STATE_FILE}") and fs.isfile(f"{path}/{INFO_FILE}")
    ):
        return _url(fs, path)
    if format == "huggingface":
        return src if "://" in src or fs.exists(path) else HUB_PREFIX + src
    name = _HUB_NAME.fullmatch(src)  # a misspelt file in a real folder is not sought on the hub
    return HUB_PREFIX + src if name and not os.path.exists(name[1]) else None


def _dataset_parts(source: str, options: ArchiveOptions) -> list[str]:
    is_on_hub = source.startswith(HUB_PREFIX)
    revision = hugging_face.hub_revision(source) if is_on_hub else None
    names = hugging_face.split_names(source, revision)
    for name in names:
        next(hugging_face.read_split(source, name, revision, options), None)
    if not is_on_hub:
        _refuse_other_tables(source)
    splits = splits_by_name(names, names_splits=True)
    return [
        str(_Part(source, split, dataset_split=name, revision=revision))
        for name, split in zip(names, splits, strict=True)
    ]


def _refuse_other_tables(source: str) -> None:
    for file in _data_files(source):
        is_its_own = file.endswith((".arrow", f"/{SPLITS_FILE}", f"/{STATE_FILE}"))
        if claims_to_be_a_table(file) and not is_its_own:
            raise InputError(
                f"{file} lies in a saved Hugging Face data set without being part of it: "
                "add its rows to the data set, or move it out"
            )


def _files_with_articles(src: str, options: ArchiveOptions) -> dict[str, list[str]]:
    """For each URL that is a table, its own name or those of its members that are."""
    contents: dict[str, list[str]] = {}
    passed_over: list[NoArticlesError] = []
    has_records = False
    files = _data_files(src)
    for url in files:
        for name, stream in open_files(url):
            head = stream.peek()
            try:
                first = list(islice(read_file(stream, name, options), 1))
                has_records = has_records or bool(first)
                if first or claims_to_be_a_table(name):
                    contents.setdefault(url, []).append(name)
            except NoArticlesError as error:
                if claims_to_be_a_table(name):
                    raise
                if may_hold_pairs(name, head, options):
                    others = ". Or move that file out of the input" if len(files) > 1 else ""
                    raise InputError(f"{error}{others}") from None
                passed_over.append(error)
    if not has_records:
        raise passed_over[0] if passed_over else NoArticlesError(f"{src} holds no articles")
    for reason in passed_over:
        log.warning("skipped a file: %s", reason)
    return contents


def _data_files(src: str) -> list[str]:
    files = list_files(src)
    if is_web_address(src):
        return files
    fs, path = _locate(src)
    if not (files or fs.exists(path)):
        is_glob = re.search(r"[*?\[]", src)
        raise InputError(f"no file matches {src}" if is_glob else f"{src} does not exist")
    named = _url(fs, path)
    return [file for file in files if file == named or not is_clutter(file.rpartition("/")[2])]


def _locate(src: str) -> tuple[AbstractFileSystem, str]:
    try:
        fs, path = url_to_fs(src)
        fs.exists(path)
    except Exception as error:  # an unknown protocol, a missing driver, or the store's own errors
        raise InputError(f"cannot read {src}: {error}") from None
    return fs, path


def _url(fs: AbstractFileSystem, path: str) -> str:
    return path if isinstance(fs, LocalFileSystem) else str(fs.unstrip_protocol(path))
