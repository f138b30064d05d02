"""The tags and trees that Annotated Gigaword brings."""

import html
import re
from collections.abc import Sequence

from nhg_core.annotation.record import Annotations
from nhg_core.annotation.tags import NO_ENTITY, UNKNOWN_POS, known_entity, known_pos
from nhg_core.annotation.trees import Tree, flat_tree, read_tree, write_tree

_TAGGED_LEAF = re.compile(r"([^ \t\r\n()]*) ([^ \t\r\n()]+)\)")
_TOKEN = re.compile(r"<word>([^<]*)</word>(?:\s*<(?!NER>|/token>)[^>]*>[^<]*)*(?:<NER>([^<]*))?")


def entity_tags(trees: str, sentences: str) -> str:
    """A type for each leaf of the opening trees, as far as the document's tokens match them."""
    tokens = _TOKEN.finditer(sentences)
    types = []
    for (_, leaf), token in zip(_TAGGED_LEAF.findall(trees), tokens, strict=False):
        if _plain(leaf) != _plain(token[1]):
            break
        types.append(known_entity(token[2] or NO_ENTITY))
    return " ".join(types)


def tree_annotations(trees: str, entities: str, tokens: Sequence[str]) -> Annotations:
    """For `tokens`, which are the first leaves of `trees`, but for an <unk> that may follow."""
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
