"""Reuters-21578, whose SGML no XML parser accepts."""

import html
import io
import re
from collections.abc import Iterator

from data_prep.readers.columns import (
    CUT_SHORT,
    MALFORMED,
    MAX_RECORD_CHARACTERS,
    ArchiveOptions,
    NoArticlesError,
    cell_text,
    make_article,
    record_too_long,
)
from data_prep.readers.records import Article, Dropped
from nhg_core.storage.text_files import bounded_lines, decoded

_NEW_ID = re.compile(r"""NEWID=["']?(\d+)""")
_INDENT = re.compile(r"\n {2,}")


def read_reuters(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    story: list[str] = []
    place, size = "", 0
    for number, line in enumerate(bounded_lines(decoded(stream, options.encoding), name), 1):
        if "<REUTERS" in line:
            if story:
                yield Dropped(MALFORMED, place)
            story, place, size = [], f"{name}, line {number}", 0
        elif not story:
            continue
        story.append(line)
        size += len(line)
        if size > MAX_RECORD_CHARACTERS:
            raise record_too_long(place)
        if "</REUTERS>" in line:
            yield _article(cell_text("".join(story)), place, options.keep_unlabelled)
            story = []
    if story:
        yield Dropped(CUT_SHORT, place)
    if not place:
        raise NoArticlesError(f"{name} is not Reuters-21578: it has no <REUTERS> element")


def _article(story: str, place: str, keep_unlabelled: bool) -> Article | Dropped:
    identifier = _NEW_ID.search(story)
    body = _INDENT.sub("\n\n", _element(story, "BODY"))  # an indent starts a paragraph
    return make_article(
        f"reuters-{identifier[1]}" if identifier else "",
        _element(story, "TITLE"),
        body,
        place,
        keep_unlabelled,
    )


def _element(story: str, tag: str) -> str:
    return html.unescape(story.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]).strip()
