"""The constituency tree of a text's first sentence, by link-grammar, with spaCy's help.

link-grammar has no statistics, and finds thousands of readings of a news sentence. So a rough tree,
the sketch, is first made from spaCy's dependencies. It simplifies what link-grammar reads, chooses
among the readings, and is itself the result where none is close.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nhg_core.annotation.dependencies import DependencyNode, project
from nhg_core.annotation.link_grammar import link_grammar
from nhg_core.annotation.record import known_pos
from nhg_core.annotation.tagger import analyse, printed
from nhg_core.annotation.trees import Tree, write_tree

MAX_TOKENS = 100  # of a longer sentence, only the opening is parsed
MAX_PLACEHOLDERS = 40  # link-grammar's time grows with the cube of their number
READINGS = 40  # the cheapest, among which one is chosen
LEAST_AGREEMENT = 0.7  # F1 of its brackets with the sketch; chosen on DUC2003

_PLAIN = re.compile(r"[a-z]+|n't|'(?:s|re|ve|ll|d|m)|[,;:]|--")
_WHEN = re.compile(r"\w+day|tomorrow|tonight|week|month|year|morning|night")
_BY_TAG = {
    **{"NN": "equipment", "NNS": "villagers", "NNP": "Canada", "NNPS": "villagers", "CD": "five"},
    **{"VB": "destroy", "VBP": "destroy", "VBZ": "destroys", "VBD": "destroyed"},
    **{"VBN": "destroyed", "VBG": "destroying", "JJ": "big", "RB": "quickly", "CC": "and"},
}


class Placeholder(NamedTuple):
    """A word that link-grammar knows, which stands for some of a sentence's tokens."""

    word: str
    parts: list[Tree]  # what it stands for


def parse(texts: Sequence[Sequence[str]]) -> list[str]:
    """Parse each text, which must have tokens, into a tree whose leaves are its first ones."""
    sentences = [_first_sentence(tokens) for tokens in texts]
    trees = []
    for tokens, analysed in zip(sentences, analyse(sentences, ["parser"]), strict=True):
        sketch = project([DependencyNode(known_pos(t.tag_), t.dep_, t.head.i) for t in analysed])
        trees.append(write_tree(_best_reading(sketch, tokens), tokens))
    return trees


def _best_reading(sketch: Tree, tokens: Sequence[str]) -> Tree:
    parser = link_grammar()
    placeholders = _simplify(sketch, tokens, parser.knows)
    if not 0 < len(placeholders) <= MAX_PLACEHOLDERS:
        return sketch
    readings = parser.parses([placeholder.word for placeholder in placeholders], READINGS)
    expected = _brackets(sketch)

    def agreement(tree: Tree) -> float:
        brackets = _brackets(tree)
        return 2 * len(brackets & expected) / (len(brackets) + len(expected) or 1)

    best = max(
        (_restored(tree, placeholders)[0] for tree in readings), key=agreement, default=sketch
    )
    return best if agreement(best) >= LEAST_AGREEMENT else sketch


def _restored(tree: Tree, placeholders: list[Placeholder]) -> list[Tree]:
    """The tree with our own tokens instead of the placeholders."""
    if tree.position is not None:
        return placeholders[tree.position].parts
    children = [part for child in tree.children for part in _restored(child, placeholders)]
    if len(children) == 1 and children[0].label == tree.label:
        return children
    return [Tree(tree.label, children)] if children else []


def _brackets(tree: Tree) -> set[tuple[str, int, int]]:
    """Each phrase's label and extent. Punctuation may hang anywhere, so it does not count."""
    brackets = set()

    def extent(node: Tree) -> list[int]:
        if node.position is not None:
            return [node.position] if node.label[:1].isalpha() else []
        if inside := [position for child in node.children for position in extent(child)]:
            brackets.add((node.label, inside[0], inside[-1]))
        return inside[:1] + inside[-1:]

    extent(tree)
    return brackets


def _first_sentence(tokens: Sequence[str]) -> Sequence[str]:
    opening = list(tokens[:MAX_TOKENS])
    return opening[: opening.index(".", 1) + 1] if "." in opening[1:] else opening


def _simplify(
    sketch: Tree, tokens: Sequence[str], knows: Callable[[str], bool]
) -> list[Placeholder]:
    """Make a plainer sentence for link-grammar, which is slow and lost among lower-case names.

    Each simple noun phrase becomes one word that the dictionary has, and quotation marks go. Every
    token is in the parts of one placeholder, unless none has a word.
    """
    placeholders: list[Placeholder] = []
    leading: list[Tree] = []
    for unit in _units(sketch):
        if word := _word(unit, tokens, knows):
            placeholders.append(Placeholder(word, [*leading, unit]))
            leading = []
        else:
            (placeholders[-1].parts if placeholders else leading).append(unit)
    return placeholders


def _units(tree: Tree) -> Iterator[Tree]:
    is_simple = tree.label == "NP" and tree.children[-1].label.startswith(("NN", "CD"))
    if is_simple or not tree.children:
        yield tree
    else:
        for child in tree.children:
            yield from _units(child)


def _word(unit: Tree, tokens: Sequence[str], knows: Callable[[str], bool]) -> str:
    head = unit.children[-1] if unit.children else unit
    word = printed(tokens[head.positions()[0]]).lower()
    if unit.children:
        return "yesterday" if _WHEN.fullmatch(word) else _BY_TAG[head.label]
    if word == "i":
        return "I"
    return word if _PLAIN.fullmatch(word) and knows(word) else _BY_TAG.get(head.label, "")
