"""The format XML: RSS, Atom and WordPress's export, streamed as one table of records.

Entities that a file declares are refused, so nothing is expanded or fetched.
"""

import codecs
import html
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from data_prep.readers.records import NOT_PUBLISHED
from data_prep.readers.tables import (
    MAX_NESTING,
    MAX_RECORD_CHARACTERS,
    TOO_DEEP,
    NoTableError,
    RecordTable,
    Row,
    TableRequest,
    record_too_long,
)
from nhg_core.errors import InputError
from nhg_core.storage.text_files import check_encoding

_CHUNK = 1 << 16
_DECLARED = re.compile(rb"""\s*<\?xml[^>]{0,100}encoding=["']((?!utf)[\w-]+)["']""", re.IGNORECASE)
# What publishers mean by a label, and browsers read it as.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # WordPress exports them
_ROOTS, _ITEMS = ("rss", "feed", "RDF"), ("item", "entry")
# The prefix that a namespace has here, by a part of its address. The first that fits counts.
_PREFIXES = {
    "/excerpt": "excerpt:",
    "wordpress.org/export": "wp:",
    "modules/content": "content:",
    "purl.org/dc/": "dc:",
    "/2007/app": "app:",
    "purl.org/atom/app": "app:",
    "/2005/Atom": "",
    "purl.org/atom/ns": "",
    "purl.org/rss/1.0": "",
    "/1999/xhtml": "",
}
# The elements that may hold each field, best first.
_FIELDS = {
    "id": ("guid", "id", "link"),
    "title": ("title", "dc:title"),
    "content": (
        *("content:encoded", "content", "yandex:full-text", "full-text", "fulltext", "body"),
        *("description", "summary", "dc:description"),
    ),
    "description": ("description", "summary", "excerpt:encoded", "dc:description"),
    "date": (
        *("wp:post_date_gmt", "pubDate", "published", "dc:date", "issued", "wp:post_date"),
        "updated",
    ),
}
_NO_DATE = "0000-00-00"


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield the feed's one table, with a record for each item."""
    if not request.encoding and (declared := _DECLARED.match(stream.peek())):
        check_encoding(encoding := declared[1].decode())
        request = replace(request, encoding=_SUPERSETS.get(codecs.lookup(encoding).name, encoding))
    yield RecordTable(name, _FeedParser(name, request.wants_field).rows(request.open_text(stream)))


class _FeedParser:
    """A parser that holds one item at a time."""

    def __init__(self, name: str, wants_field: Callable[[str], object]) -> None:
        self._name, self._wants_field, self._depth, self._size = name, wants_field, 0, 0
        self._prefixes: dict[str, str] = {}
        self._item: TreeBuilder | None = None
        self._item_depth, self._item_location = 0, name
        self._rows: list[Row] = []
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.UseForeignDTD(True)  # so that HTML's entities, such as &nbsp;, are no error
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.SkippedEntityHandler = lambda entity, _: self._text(html.unescape(f"&{entity};"))
        parser.EntityDeclHandler = parser.AttlistDeclHandler = self._refuse_declaration

    def rows(self, text: io.TextIOWrapper) -> Iterator[Row]:
        chunk = text.read(_CHUNK).lstrip()
        while True:
            if (size := self._size + len(chunk)) > MAX_RECORD_CHARACTERS + 2 * _CHUNK:
                raise record_too_long(self._item_location if self._item else self._location)
            self._size = size
            try:
                self._parser.Parse(_CONTROLS.sub("", chunk), not chunk)
            except expat.ExpatError as error:
                fault = InputError if self._depth else NoTableError
                raise fault(
                    f"{self._name}, line {error.lineno}: cut short or not valid XML "
                    f"({expat.ErrorString(error.code)})"
                ) from None
            yield from self._rows
            self._rows.clear()
            if not chunk:
                return
            chunk = text.read(_CHUNK)

    @property
    def _location(self) -> str:
        return f"{self._name}, line {self._parser.CurrentLineNumber}"

    def _refuse_declaration(self, *_: object) -> None:
        raise InputError(
            f"{self._location}: the file declares entities or attributes of its own, which NHG "
            "does not expand: remove its <!DOCTYPE>"
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._depth and tag.rpartition(":")[2] not in _ROOTS:
            raise NoTableError(
                f"{self._name} is XML of <{tag[:40]}>, and not RSS, Atom or a WordPress export: "
                "save the articles as CSV or JSON Lines"
            )
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"{self._location}: {TOO_DEEP}")
        for key, address in attributes.items():
            if key.startswith("xmlns:"):
                usual = (prefix for part, prefix in _PREFIXES.items() if part in address)
                self._prefixes[key[6:]] = next(usual, f"{key[6:]}:")
        tag = self._usual(tag)
        if not self._item and tag in _ITEMS:
            self._item, self._item_depth = TreeBuilder(), self._depth
            self._item_location, self._size = self._location, 0
        if self._item:
            self._item.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if self._item:
            self._item.end(self._usual(tag))
            if self._depth == self._item_depth:
                self._rows.append(_row(self._item.close(), self._item_location, self._wants_field))
                self._item = None
        if not self._item:
            self._size = 0
        self._depth -= 1

    def _text(self, text: str) -> None:
        if self._item:
            self._item.data(text)

    def _usual(self, tag: str) -> str:
        prefix, _, name = tag.rpartition(":")
        return self._prefixes[prefix] + name if prefix in self._prefixes else tag


def _row(item: Element, location: str, wants_field: Callable[[str], object]) -> Row:
    texts: dict[str, str] = {}
    for child in item:
        if (text := _content(child)) and not text.startswith(_NO_DATE):
            texts.setdefault(child.tag, text)
    if not _is_published(item, texts):
        return Row(location, dict.fromkeys((*_FIELDS, "category")), left_out=NOT_PUBLISHED)
    fields = {
        field: next((texts[tag] for tag in tags if tag in texts), "")
        for field, tags in _FIELDS.items()
    }
    fields["category"] = _section(item) or texts.get("dc:subject", "")
    return Row(location, fields | {tag: text for tag, text in texts.items() if wants_field(tag)})


def _content(element: Element) -> str:
    """An element's text, with any markup that stands in it unescaped."""
    if not len(element):
        return (element.text or "").strip()
    inner = "".join(tostring(child, encoding="unicode") for child in element)
    return (html.escape(element.text or "", quote=False) + inner).strip()


def _is_published(item: Element, texts: dict[str, str]) -> bool:
    """Whether an item is a post that anyone can read. Blogger exports comments as entries too."""
    kinds = [c.get("term", "") for c in item.iter("category") if _is_kind(c)]
    return (
        texts.get("wp:post_type", "post") == "post"
        and texts.get("wp:status", "publish") == "publish"
        and "wp:post_password" not in texts
        and all(kind.endswith("#post") for kind in kinds)
        and texts.get("blogger:type", "POST") == "POST"
        and texts.get("blogger:status", "LIVE") == "LIVE"
        and not any((draft.text or "").strip() == "yes" for draft in item.iter("app:draft"))
    )


def _section(item: Element) -> str:
    """The first category. WordPress lists an item's tags and format under the same name."""
    for category in item.iter("category"):
        is_other = "nicename" in category.attrib and category.get("domain") != "category"
        name = category.get("label") or category.get("term") or category.text
        if name and not (is_other or _is_kind(category)):
            return name
    return ""


def _is_kind(category: Element) -> bool:
    return category.get("scheme", "").endswith("#kind")
