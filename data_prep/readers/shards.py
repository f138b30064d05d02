"""Cutting an archive into input shards, the job's units of work, and reading each one's articles.

An input shard is a file, with any members that it has, or one split of a Hugging Face data set. It
is passed around as a string.
"""

import io
import json
import os.path
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, Self

from data_prep.readers import hugging_face
from data_prep.readers.articles import assign_split, read_file, read_records
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.csv import looks_like_a_table
from data_prep.readers.detect import claims_to_be_a_table
from data_prep.readers.hugging_face import HUB_PREFIX, INFO_FILE, SPLITS_FILE, STATE_FILE
from data_prep.readers.listing import full_url, list_data_files, locate
from data_prep.readers.records import EMPTY_FILE, Article, Dropped
from data_prep.readers.splits import split_in_name, splits_by_name
from data_prep.readers.tables import NoTableError
from data_prep.readers.unpacking import open_files
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.redaction import redact
from nhg_core.storage.text_files import is_binary, is_web_address, sample_text

_OTHER_DATA = re.compile(r"\s*(?:\[\s*\{|\{.*\}\s*\n\s*\{|(?:<[^>]*>\s*){0,3}<doc\s+id=)", re.I)
_PARALLEL_NAME = re.compile(
    r"(?<![a-z])(?:article|title|headline|src|tgt|trg|source|target|document|summary)s?(?![a-z])",
    re.IGNORECASE,
)
_HUB_NAME = re.compile(r"([\w-]+)/[\w-]+(?:\.\d[\w.-]*)?(?::[\w.-]+)?")


class _InputShard(NamedTuple):
    """An input shard. As a string it is its URL, and then the other fields if any is set."""

    url: str
    split: str | None = None
    members: dict[str, str | None] | None = None  # of a zip or tar: which to read, to which split
    dataset_split: str | None = None  # of a Hugging Face data set, by its own name
    revision: str | None = None  # the commit of a data set on the hub

    def __str__(self) -> str:
        return f"{self.url}\t{json.dumps(self[1:])}" if any(self[1:]) else self.url

    @classmethod
    def parse(cls, shard: str) -> Self:
        url, tab, fields = shard.rpartition("\t[")
        return cls(url, *json.loads(f"[{fields}")) if tab else cls(shard)


def find_input_shards(source: str, options: ArchiveOptions) -> list[str]:
    """The input shards of a file, folder, glob, URL or data set, with their columns checked."""
    if dataset := dataset_source(source, options.format):
        return _dataset_shards(dataset, options)
    contents = _files_with_articles(source, options)
    names = [name for members in contents.values() for name in members]
    splits = dict(zip(names, splits_by_name(names), strict=True))
    return [
        str(_InputShard(url, splits[url]))
        if members == [url]
        else str(
            _InputShard(url, members={name.removeprefix(url): splits[name] for name in members})
        )
        for url, members in contents.items()
    ]


def shard_split(shard: str) -> str | None:
    """The split of a whole shard, where the input itself gives one."""
    return _InputShard.parse(shard).split


def shard_name(shard: str) -> str:
    """A shard's URL, or its data set and split, for messages."""
    parsed = _InputShard.parse(shard)
    url = redact(parsed.url)
    return f"{url}, split {parsed.dataset_split}" if parsed.dataset_split else url


def shard_revision(shard: str) -> str | None:
    """The commit on the hub that a shard is pinned to."""
    return _InputShard.parse(shard).revision


def read_archive(shard: str, options: ArchiveOptions) -> Iterator[Article | Dropped]:
    """Stream the records of a shard, or of a file, with their text as it was saved."""
    url, split, members, dataset_split, revision = _InputShard.parse(shard)
    if dataset_split:
        table = hugging_face.split_table(url, dataset_split, revision)
        yield from assign_split(read_records(table, options), split)
        return
    for name, stream in open_files(url):
        member = name.removeprefix(url)
        if members is None or member in members:
            shown = redact(url) + member  # locations are stored, and a URL may hold a password
            records = read_file(stream, shown, options)
            if members:  # the shard's count of rows would not show that one member has none
                records = chain([next(records, Dropped(EMPTY_FILE, shown))], records)
            yield from assign_split(records, members[member] if members else split)


def dataset_source(source: str, format: str | None) -> str | None:
    """The folder or the hub name, with its prefix, if `source` is a Hugging Face data set."""
    if source.startswith(HUB_PREFIX) and "://" not in source:
        return source
    if is_web_address(source):
        return None
    fs, path = locate(source)
    if fs.isfile(f"{path}/{SPLITS_FILE}") or (
        fs.isfile(f"{path}/{STATE_FILE}") and fs.isfile(f"{path}/{INFO_FILE}")
    ):
        return full_url(fs, path)
    if format == "huggingface":
        return source if "://" in source or fs.exists(path) else HUB_PREFIX + source
    name = _HUB_NAME.fullmatch(source)  # a misspelt file in a real folder is not sought on the hub
    return HUB_PREFIX + source if name and not os.path.exists(name[1]) else None


def _dataset_shards(source: str, options: ArchiveOptions) -> list[str]:
    is_on_hub = source.startswith(HUB_PREFIX)
    revision = hugging_face.hub_revision(source) if is_on_hub else None
    names = hugging_face.split_names(source, revision)
    for name in names:
        next(read_records(hugging_face.split_table(source, name, revision), options), None)
    if not is_on_hub:
        _refuse_other_tables(source)
    splits = splits_by_name(names, names_splits=True)
    return [
        str(_InputShard(source, split, dataset_split=name, revision=revision))
        for name, split in zip(names, splits, strict=True)
    ]


def _refuse_other_tables(source: str) -> None:
    for file in list_data_files(source):
        is_its_own = file.endswith((".arrow", f"/{SPLITS_FILE}", f"/{STATE_FILE}"))
        if claims_to_be_a_table(file) and not is_its_own:
            raise InputError(
                f"{file} lies in a saved Hugging Face data set without being part of it: "
                "add its rows to the data set, or move it out"
            )


def _files_with_articles(source: str, options: ArchiveOptions) -> dict[str, list[str]]:
    """For each URL that is a table, its own name or those of its members that are."""
    contents: dict[str, list[str]] = {}
    passed_over: list[NoTableError] = []
    has_records = False
    files = list_data_files(source)
    for url in files:
        for name, stream in open_files(url):
            head = stream.peek()
            try:
                first = list(islice(read_file(stream, name, options), 1))
                has_records = has_records or bool(first)
                if first or claims_to_be_a_table(name):
                    contents.setdefault(url, []).append(name)
            except NoTableError as error:
                if claims_to_be_a_table(name):
                    raise
                if _may_hold_pairs(name, head, options):
                    others = ". Or move that file out of the input" if len(files) > 1 else ""
                    raise InputError(f"{error}{others}") from None
                passed_over.append(error)
    if not has_records:
        raise passed_over[0] if passed_over else NoTableError(f"{source} holds no articles")
    for reason in passed_over:
        log.warning("skipped a file: %s", reason)
    return contents


def _may_hold_pairs(name: str, head: bytes, options: ArchiveOptions) -> bool:
    """Whether a file that no reader takes looks like data all the same, by its first bytes."""
    text = sample_text(io.BufferedReader(io.BytesIO(head), max(len(head), 1)), options.encoding)
    if is_binary(text) or head.startswith(b"PK"):
        return head.startswith((b"PAR1", b"ARROW1")) or b"xl/" in head
    base = name.rpartition("/")[2]
    if _OTHER_DATA.match(text) or (split_in_name(base) and _PARALLEL_NAME.search(base)):
        return True
    return looks_like_a_table(text)
