"""The documents of a Gigaword file, and the tags and trees that Annotated Gigaword gives them.

The files are not XML, so tags are found by searching.
"""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from data_prep.readers.records import MALFORMED, TOO_LARGE, Dropped
from nhg_core.annotation.record import NO_ENTITY, UNKNOWN_POS, Annotations, known_entity, known_pos
from nhg_core.annotation.trees import Tree, flat_tree, read_tree, write_tree
from nhg_core.errors import InputError
from nhg_core.storage.text_files import decoded, open_binary

# From <DOC> to </TEXT>. The annotations that follow in Annotated Gigaword may be of any size.
MAX_DOCUMENT_CHARACTERS = 4_000_000

_BLOCK_CHARACTERS = 1 << 18
_START = re.compile("<DOC ")  # splits a block in half the time of `str.split`
_ATTRIBUTES = re.compile(r'\s*id="([^"]*)"(?:\s+type="([^"]*)")?[^>]*>')
_TAGGED_LEAF = re.compile(r"(?<![^ \t\r\n()])([^ \t\r\n()]*+) ([^ \t\r\n()]++)\)")
_TOKEN = re.compile(r"<word>([^<]*)</word>(?:\s*<(?!NER>|/token>)[^>]*>[^<]*)*(?:<NER>([^<]*))?")


class GigawordDocument(NamedTuple):
    """One `<DOC>`. Its text is as in the file: wrapped, with its entities, or as parse trees."""

    id: str
    type: str
    headline: str
    paragraphs: list[str]
    markup: str  # all of it, with the XML in which Annotated Gigaword describes each token


def read_documents(
    url: str, paragraphs: int | None, encoding: str | None = None
) -> Iterator[GigawordDocument | Dropped]:
    """Stream a file's documents, each with at most so many of its first paragraphs."""
    for number, piece in enumerate(_pieces(url, encoding), start=1):
        tag = _ATTRIBUTES.match(piece)
        if (
            len(piece) > MAX_DOCUMENT_CHARACTERS
            and piece.find("</TEXT>", 0, MAX_DOCUMENT_CHARACTERS) < 0
        ):
            yield Dropped(TOO_LARGE, f"{url}, document {number}")
        elif tag is None or piece.rfind("</DOC>") < 0:
            yield Dropped(MALFORMED, f"{url}, document {number}")
        else:
            headline = _elements(piece, "<HEADLINE>", "</HEADLINE>", 1)
            yield GigawordDocument(
                tag[1],
                tag[2] or "story",
                headline[0] if headline else "",
                _elements(piece, "<P>", "</P>", paragraphs),
                piece,
            )


def _pieces(url: str, encoding: str | None) -> Iterator[str]:
    """What follows each `<DOC `. An overlong piece loses its middle, which bounds memory."""
    pending, started = "", False
    with open_binary(url) as stream:
        file = decoded(stream, encoding)
        while block := file.read(_BLOCK_CHARACTERS):
            *pieces, pending = _START.split(pending + block)
            yield from pieces if started else pieces[1:]
            started = started or bool(pieces)
            if len(pending) > MAX_DOCUMENT_CHARACTERS + 2 * _BLOCK_CHARACTERS:
                pending = pending[:MAX_DOCUMENT_CHARACTERS] + pending[-_BLOCK_CHARACTERS:]
    if not started:
        raise InputError(f"{url} has no Gigaword documents")
    if "</DOC>" not in pending:
        raise InputError(f"{url} ends inside a document: the file is cut, so copy it again")
    yield pending


def _elements(piece: str, opening: str, closing: str, limit: int | None) -> list[str]:
    texts: list[str] = []
    end = 0
    while len(texts) != limit and (start := piece.find(opening, end)) >= 0:
        if (end := piece.find(closing, start)) < 0:
            break
        if text := piece[start + len(opening) : end].strip():
            texts.append(text)
    return texts


def entity_tags(trees: str, markup: str) -> str:
    """An entity type for each leaf of the opening trees, as far as the tokens match the leaves."""
    tokens = _TOKEN.finditer(markup.partition("<sentences>")[2])
    types = []
    for (_, leaf), token in zip(_TAGGED_LEAF.findall(trees), tokens, strict=False):
        if _plain(leaf) != _plain(token[1]):
            break
        types.append(known_entity(token[2] or NO_ENTITY))
    return " ".join(types)


def tree_annotations(trees: str, entities: str, tokens: Sequence[str]) -> Annotations:
    """The tags and tree of `tokens`: the first leaves of `trees`, and perhaps then an <unk>."""
    pos = _fitted([known_pos(tag) for tag, _ in _TAGGED_LEAF.findall(trees)], tokens, UNKNOWN_POS)
    ner = _fitted(entities.split(), tokens, NO_ENTITY)
    tree = read_tree(trees.splitlines()[0]) or flat_tree(pos)
    _cut(tree, len(tokens))
    tree.label = tree.label or "ROOT"
    return Annotations(" ".join(pos), " ".join(ner), write_tree(tree, tokens))


def _fitted(tags: list[str], tokens: Sequence[str], filler: str) -> list[str]:
    return (tags + [filler] * len(tokens))[: len(tokens)]


def _cut(tree: Tree, length: int) -> None:
    for node in tree.walk():
        node.children = [c for c in node.children if min(c.positions(), default=length) < length]


def _plain(word: str) -> str:
    """A word as the trees and the tokens agree on it: only the tokens are escaped as XML."""
    return html.unescape(html.unescape(word)).replace("\\", "")
