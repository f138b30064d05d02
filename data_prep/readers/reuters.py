"""The format of Reuters-21578, whose SGML no XML parser accepts."""

import html
import io
import re
from collections.abc import Iterator

from data_prep.readers.cells import cell_text
from data_prep.readers.tables import (
    MAX_RECORD_CHARACTERS,
    NoTableError,
    RecordTable,
    Row,
    TableRequest,
    record_too_long,
)
from nhg_core.storage.text_files import bounded_lines

_NEW_ID = re.compile(r"""NEWID=["']?(\d+)""")
_INDENT = re.compile(r"\n {2,}")
_UNCLOSED = "the story has no </REUTERS>"


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield the file's one table, with a record for each story."""
    lines = bounded_lines(request.open_text(stream), name)
    yield RecordTable(name, _stories(lines, name), has_fixed_fields=True)


def _stories(lines: Iterator[str], name: str) -> Iterator[Row]:
    story: list[str] = []
    location, size = "", 0
    for number, line in enumerate(lines, 1):
        if "<REUTERS" in line:
            if story:
                yield Row(location, None, _UNCLOSED)
            story, location, size = [], f"{name}, line {number}", 0
        elif not story:
            continue
        story.append(line)
        size += len(line)
        if size > MAX_RECORD_CHARACTERS:
            raise record_too_long(location)
        if "</REUTERS>" in line:
            yield Row(location, _fields(cell_text("".join(story))))
            story = []
    if story:
        yield Row(location, None, _UNCLOSED, is_cut=True)
    if not location:
        raise NoTableError(f"{name} is not Reuters-21578: it has no <REUTERS> element")


def _fields(story: str) -> dict[str, str]:
    identifier = _NEW_ID.search(story)
    return {
        "id": f"reuters-{identifier[1]}" if identifier else "",
        "title": _element(story, "TITLE"),
        "date": _element(story, "DATE").partition(".")[0],  # some have noise after the seconds
        "body": _INDENT.sub("\n\n", _element(story, "BODY")),  # an indent starts a paragraph
    }


def _element(story: str, tag: str) -> str:
    return html.unescape(story.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]).strip()
