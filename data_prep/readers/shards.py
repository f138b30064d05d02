"""Cutting an archive into input shards, the job's units of work, and reading each one's articles.

An input shard is a file, with any members that it has, or a group of text files that hold a story
each, or one split of a Hugging Face data set. It is passed around as a string.
"""

import io
import json
import os.path
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import Any, NamedTuple, Self

from data_prep.readers import hugging_face
from data_prep.readers.articles import assign_split, read_file, read_records
from data_prep.readers.columns import ArchiveOptions, column_number
from data_prep.readers.csv import looks_like_a_table
from data_prep.readers.dates import (
    DateOrder,
    is_date,
    may_name_month,
    needs_order,
    numeric_days,
    orders_shown,
    parse_date,
    unreadable_share,
)
from data_prep.readers.detect import claims_to_be_a_table
from data_prep.readers.hugging_face import HUB_PREFIX, INFO_FILE, SPLITS_FILE, STATE_FILE
from data_prep.readers.listing import full_url, list_data_files, locate
from data_prep.readers.records import EMPTY_FILE, Article, Dropped
from data_prep.readers.splits import split_in_name, splits_by_name
from data_prep.readers.stories import (
    Story,
    are_stories,
    is_named_as_text,
    read_story,
    stories_by_path,
    story_parts,
)
from data_prep.readers.tables import RECORDS_SURVEYED, NoTableError
from data_prep.readers.unpacking import open_files
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.redaction import redact
from nhg_core.storage.text_files import EncodingError, is_binary, is_web_address, sample_text

_OTHER_DATA = re.compile(
    r"\s*(?:\[\s*\{|\{.*\}[^\S\n]*\n\s*\{|(?:<[^>]*>\s*){0,3}<doc\s+id=)", re.I
)
_PARALLEL_NAME = re.compile(
    r"(?<![a-z])(?:article|title|headline|src|tgt|trg|source|target|document|summary)s?(?![a-z])",
    re.IGNORECASE,
)
_STORIES_A_SHARD = 2_000
_TITLE_CHARACTERS = 500  # of a first line, that are kept to judge it
_CHANCE = 20  # one story in so many may look like a table
_MOST_UNREADABLE_DATES = 0.05
_NO_DATES = ". Its dates are left out, since they {}: write them as 2019-05-03"
_STORY_COLUMNS = "a story a file, with its headline in the first line"
_HUB_NAME = re.compile(r"([\w-]+)/[\w-]+(?:\.\d[\w.-]*)?(?::[\w.-]+)?")


class _InputShard(NamedTuple):
    """An input shard. As a string it is its URL, and then the other fields if any is set."""

    url: str
    split: str | None = None
    members: dict[str, str | None] | None = None  # of a zip or tar: which to read, to which split
    dataset_split: str | None = None  # of a Hugging Face data set, by its own name
    revision: str | None = None  # the commit of a data set on the hub
    stories: dict[str, dict[str, Any]] | None = None  # a `Story` for each file, then each member
    columns: str = ""  # those that were chosen, in words
    date_order: DateOrder | None = None
    ignores_dates: bool = False

    def __str__(self) -> str:
        return f"{self.url}\t{json.dumps(self[1:])}" if any(self[1:]) else self.url

    @classmethod
    def parse(cls, shard: str) -> Self:
        url, tab, fields = shard.rpartition("\t[")
        return cls(url, *json.loads(f"[{fields}")) if tab else cls(shard)


@dataclass
class _Opening:
    """What the first records of a shard show."""

    columns: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)

    def read(self, records: Iterator[Article | Dropped]) -> bool:
        """Read the first of a file's records, and tell whether it has any."""
        if first := list(islice(records, 1)):
            self.dates += islice(_dates(chain(first, islice(records, RECORDS_SURVEYED - 1))), 5)
        return bool(first)


class _SortedFiles:
    """An input's files by kind. A URL maps to its own name, or to those of its members."""

    def __init__(self) -> None:
        self.tables: dict[str, list[str]] = defaultdict(list)
        self.openings: dict[str, _Opening] = defaultdict(_Opening)
        self.has_records = False
        self.texts: dict[str, list[str]] = defaultdict(list)  # stories, if there is no table
        self.titles: dict[str, str] = {}  # of those, by name
        self.passed_over: dict[str, str] = {}  # the reason, by name
        self.doubts: list[InputError] = []  # about texts that look like data, as a story may

    def add(
        self,
        url: str,
        name: str,
        stream: io.BufferedReader,
        options: ArchiveOptions,
        is_alone: bool,
    ) -> None:
        head, sample = stream.peek(), sample_text(stream, options.encoding)
        is_text = is_named_as_text(name) and not is_binary(sample)
        is_table = claims_to_be_a_table(name)
        if options.format == "text":
            is_text = is_text or not (is_table or is_binary(sample))
            self.passed_over[name] = f"{name} is not a text file"
        elif column_number(options.body_column) and not (
            is_alone or is_table or _may_hold_pairs(name, head, sample)
        ):  # any prose has a second and a third column
            self.passed_over[name] = f"{name} is not a table"
        else:
            try:
                opening = self.openings[url]
                has_records = opening.read(read_file(stream, name, options, opening.columns.append))
            except (NoTableError, EncodingError) as error:
                if is_table:
                    raise
                self.passed_over[name] = str(error)
                if _may_hold_pairs(name, head, sample):
                    others = "" if is_alone else ". Or move that file out of the input"
                    self.doubts.append(InputError(f"{error}{others}"))
                    if not is_text:
                        raise self.doubts[-1] from None
            else:
                self.has_records = self.has_records or has_records
                if has_records or is_table:
                    self.tables[url].append(name)
                    return
        if is_text:
            title, body, _ = story_parts(sample)
            self.texts[url].append(name)
            self.titles[name] = title[:_TITLE_CHARACTERS] if body else ""

    def are_stories(self, options: ArchiveOptions) -> bool:
        """Whether the text files are the input, as against notes beside it."""
        if self.has_records or options.format or options.given:
            return False
        is_chance = _CHANCE * len(self.doubts) <= len(self.titles)
        return is_chance and are_stories(list(self.titles.values()))


def find_input_shards(source: str, options: ArchiveOptions) -> list[str]:
    """The input shards of a file, folder, glob, URL or data set, with their columns checked."""
    if dataset := dataset_source(source, options.format):
        return _dataset_shards(dataset, options)
    files = _sort_files(source, options)
    if not files.tables:
        return list(map(str, _story_shards(files.texts)))
    names = [name for members in files.tables.values() for name in members]
    splits = dict(zip(names, splits_by_name(names), strict=True))
    shards = [
        _InputShard(url, splits[url])
        if members == [url]
        else _InputShard(url, members={name.removeprefix(url): splits[name] for name in members})
        for url, members in files.tables.items()
    ]
    return _with_openings(shards, [files.openings[shard.url] for shard in shards], options)


def shard_columns(shard: str) -> str:
    """The columns that were chosen for a shard, in words. A fixed format has none."""
    return _InputShard.parse(shard).columns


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
    parsed = _InputShard.parse(shard)
    for record in _read_shard(parsed, options):
        if isinstance(record, Article) and record.date:
            date = "" if parsed.ignores_dates else parse_date(record.date, parsed.date_order)
            yield record._replace(date=date)
        else:
            yield record


def _read_shard(shard: _InputShard, options: ArchiveOptions) -> Iterator[Article | Dropped]:
    """Stream a shard's records, with their dates as written."""
    url, split, members = shard.url, shard.split, shard.members
    if shard.dataset_split:
        table = hugging_face.split_table(url, shard.dataset_split, shard.revision)
        yield from assign_split(read_records(table, options), split)
        return
    if shard.stories:
        for path, stories in shard.stories.items():
            for name, stream in open_files(url + path):
                if story := stories.get(member := name.removeprefix(url + path)):
                    yield read_story(stream, Story(*story), redact(url + path) + member, options)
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
    openings = [_Opening() for _ in names]
    for name, opening in zip(names, openings, strict=True):
        table = hugging_face.split_table(source, name, revision)
        opening.read(read_records(table, options, opening.columns.append))
    if not is_on_hub:
        _refuse_other_tables(source)
    splits = splits_by_name(names, names_splits=True)
    shards = [
        _InputShard(source, split, dataset_split=name, revision=revision)
        for name, split in zip(names, splits, strict=True)
    ]
    return _with_openings(shards, openings, options)


def _with_openings(
    shards: list[_InputShard], openings: list[_Opening], options: ArchiveOptions
) -> list[str]:
    """Note in each shard its columns, and the order of day and month where its dates need one."""
    days = {
        index: numeric_days(_dates(_read_shard(shards[index], options)))
        for index, opening in enumerate(openings)
        if any(map(needs_order, opening.dates))
    }
    everywhere = orders_shown(set().union(*days.values()))  # a file of one week may show none
    # Of another language, only the months that are spelt as in English would get a date.
    named = [
        _dates(_read_shard(shard, options))
        for shard, opening in zip(shards, openings, strict=True)
        if any(map(may_name_month, opening.dates))
    ]
    is_unreadable = unreadable_share(chain.from_iterable(named)) > _MOST_UNREADABLE_DATES
    noted = []
    for index, (shard, opening) in enumerate(zip(shards, openings, strict=True)):
        columns, own = "; ".join(dict.fromkeys(opening.columns)), orders_shown(days.get(index, ()))
        shown = own if own and "year" not in own | everywhere else everywhere
        order = min(shown) if len(shown) == 1 else None
        if index in days and "year" in shown and not order:
            columns += _NO_DATES.format("do not show whether the year comes first or last")
        elif index in days and not order:
            columns += _NO_DATES.format("do not show whether the day or the month comes first")
        elif opening.dates and not any(map(is_date, opening.dates)):
            columns += _NO_DATES.format("are in no known form")
        elif opening.dates and is_unreadable:
            columns += _NO_DATES.format("are often in no known form")
        noted.append(
            str(shard._replace(columns=columns, date_order=order, ignores_dates=is_unreadable))
        )
    return noted


def _dates(records: Iterable[Article | Dropped]) -> Iterator[str]:
    return (record.date for record in records if isinstance(record, Article) and record.date)


def _story_shards(texts: dict[str, list[str]]) -> Iterator[_InputShard]:
    """A shard for each zip or tar file, and for each group of a folder's own files."""
    stories = stories_by_path([name for names in texts.values() for name in names])
    holder = {url: url.rpartition("/")[0] if texts[url] == [url] else url for url in texts}
    for root, group in groupby(sorted(texts, key=holder.__getitem__), key=holder.__getitem__):
        while urls := list(islice(group, _STORIES_A_SHARD)):
            files = {
                url.removeprefix(root): {
                    name.removeprefix(url): stories[name] for name in texts[url]
                }
                for url in urls
            }
            yield _InputShard(root, stories=files, columns=_STORY_COLUMNS)


def _refuse_other_tables(source: str) -> None:
    for file in list_data_files(source):
        is_its_own = file.endswith((".arrow", f"/{SPLITS_FILE}", f"/{STATE_FILE}"))
        if claims_to_be_a_table(file) and not is_its_own:
            raise InputError(
                f"{file} lies in a saved Hugging Face data set without being part of it: "
                "add its rows to the data set, or move it out"
            )


def _sort_files(source: str, options: ArchiveOptions) -> _SortedFiles:
    """Sort an input's files into tables and stories. Refuse it if any other may hold articles."""
    files = _SortedFiles()
    urls = list_data_files(source)
    for url in urls:
        for name, stream in open_files(url):
            files.add(url, name, stream, options, is_alone=urls == [name])
    if files.titles and (options.format == "text" or files.are_stories(options)):
        files.tables.clear()
        files.passed_over = {
            n: why for n, why in files.passed_over.items() if n not in files.titles
        }
    elif files.doubts:
        raise files.doubts[0]
    elif not files.has_records:
        if len(files.titles) > 1 and not (options.format or options.given):
            raise NoTableError(
                f"{source} holds no table, and its text files do not each start with a title "
                "above a story: if they do, give --format text"
            )
        raise NoTableError(next(iter(files.passed_over.values()), f"{source} holds no articles"))
    for reason in files.passed_over.values():
        log.warning("skipped a file: %s", reason)
    return files


def _may_hold_pairs(name: str, head: bytes, text: str) -> bool:
    """Whether a file that no reader takes looks like data all the same, by its first bytes."""
    if is_binary(text) or head.startswith(b"PK"):
        return head.startswith((b"PAR1", b"ARROW1")) or b"xl/" in head
    base = name.rpartition("/")[2]
    if _OTHER_DATA.match(text) or (split_in_name(base) and _PARALLEL_NAME.search(base)):
        return True
    return looks_like_a_table(text)
