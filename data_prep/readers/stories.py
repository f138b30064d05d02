"""Text files that hold a story each, as the BBC News data set does: a title, and then the text."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from os.path import commonprefix
from statistics import median
from typing import NamedTuple

import yaml

from data_prep.readers.articles import checked_article
from data_prep.readers.cells import cell_text
from data_prep.readers.column_contents import SUMMARY_WORDS, median_words
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.dates import is_date
from data_prep.readers.records import Article, Dropped
from data_prep.readers.splits import is_clear, splits_by_name
from data_prep.readers.tables import MAX_RECORD_CHARACTERS, record_too_long
from nhg_core.storage.text_files import decoded

_TEXT_NAME = re.compile(r"\.(?:txt|text|md)(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)
_TITLE_MARK = re.compile(r"^(?:#{1,6} +|(?:title|headline): *)", re.IGNORECASE)
_UNDERLINE = re.compile(r"\A(?:={3,}|-{3,})[ \t]*\n")
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(.*?)\n\1 *(?:\n|$)", re.DOTALL)
_FIELD = re.compile(r"^(title|date) ?[:=](.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE)
_ADDRESS = re.compile(r"(?:url: ?)?https?://\S+", re.IGNORECASE)
_DATE_START = re.compile(r"\d{1,4}[-/.年] ?\d\d?[-/.月]")
_LINES_ABOVE_TITLE = 2
_TITLE_CHARACTERS = 120  # where syllables or characters count as words, a title has many


class Story(NamedTuple):
    """What a story's path says about it."""

    id: str  # the path below the folder that holds them all
    split: str | None
    section: str


def is_named_as_text(name: str) -> bool:
    """Whether a file's suffix is that of plain text."""
    return bool(_TEXT_NAME.search(name))


def story_parts(text: str) -> tuple[str, str, str]:
    """A story's title, body and date as written.

    Unless front matter gives it, the title is the first line that is no address or date.
    """
    text, fields = cell_text(text), {}
    if matter := _FRONT_MATTER.match(text):
        fields = {name.lower(): _scalar(value) for name, value in _FIELD.findall(matter[2])}
        text = text[matter.end() :].lstrip()
    line, _, rest = text.partition("\n")
    for _ in range(_LINES_ABOVE_TITLE):
        if _DATE_START.match(line) and is_date(line.strip()):
            fields.setdefault("date", line.strip())
        elif not _ADDRESS.fullmatch(line.strip()):
            break
        text = rest.lstrip()
        line, _, rest = text.partition("\n")
    first = _TITLE_MARK.sub("", line).strip()
    title = fields.get("title") or first
    body = _UNDERLINE.sub("", rest) if title == first else text
    return title, body.strip(), fields.get("date", "")


def _scalar(value: str) -> str:
    """A value of front matter, without its quotes, escapes and folding."""
    if value.lstrip().startswith(("'", '"', ">", "|")):
        with suppress(yaml.YAMLError, ValueError, OverflowError):
            scalar = yaml.load(value, yaml.BaseLoader)
            value = scalar if isinstance(scalar, str) else value
    return " ".join(cell_text(value).split())


def are_stories(titles: Sequence[str]) -> bool:
    """Whether files hold a story each, by their first lines. One with no other line has ""."""
    filled = list(filter(None, titles))
    sentences = sum(title.endswith((".", "。")) for title in filled)
    if len(filled) < max(2, len(titles) / 3) or 2 * sentences >= len(filled):
        return False
    return median_words(filled) <= SUMMARY_WORDS or median(map(len, filled)) <= _TITLE_CHARACTERS


def stories_by_path(paths: Sequence[str]) -> dict[str, Story]:
    """Each story's id, and the split and section that its folders name. Its own name is chance."""
    shared = len(commonprefix(list(paths)).rpartition("/")[0]) + 1  # noqa: RUF071 (URLs too)
    folders = sorted({path[shared:].rpartition("/")[0] for path in paths})
    splits = dict(zip(folders, splits_by_name([f"/{folder}/" for folder in folders]), strict=True))
    stories = {}
    for path in paths:
        folder = path[shared:].rpartition("/")[0]
        names = (n for n in reversed(folder.split("/")) if re.search(r"[^\W\d]", n))  # not a date
        section = next((name for name in names if not is_clear(name)), "")
        stories[path] = Story(path[shared:], splits[folder], section)
    return stories


def read_story(
    stream: io.BufferedReader, story: Story, location: str, options: ArchiveOptions
) -> Article | Dropped:
    """Read one file."""
    text = decoded(stream, options.encoding).read(MAX_RECORD_CHARACTERS + 1)
    if len(text) > MAX_RECORD_CHARACTERS:
        raise record_too_long(location)
    title, body, date = story_parts(text)
    identifier, section = cell_text(story.id), cell_text(story.section)  # a name may be no UTF-8
    article = Article(identifier, title, body, story.split, section=section, date=date)
    return checked_article(article, location, options)
