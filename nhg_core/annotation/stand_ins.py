"""A plainer sentence for link-grammar, which is slow and lost among names in lower case.

Each simple noun phrase becomes one word that the dictionary has, and quotation marks go.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nhg_core.annotation.tagger import printed
from nhg_core.annotation.trees import Tree

_PLAIN = re.compile(r"[a-z]+|n't|'(?:s|re|ve|ll|d|m)|[,;:]|--")
_WHEN = re.compile(r"\w+day|tomorrow|tonight|week|month|year|morning|night")
_BY_TAG = {
    **{"NN": "equipment", "NNS": "villagers", "NNP": "Canada", "NNPS": "villagers", "CD": "five"},
    **{"VB": "destroy", "VBP": "destroy", "VBZ": "destroys", "VBD": "destroyed"},
    **{"VBN": "destroyed", "VBG": "destroying", "JJ": "big", "RB": "quickly", "CC": "and"},
}


class Placeholder(NamedTuple):
    word: str
    parts: list[Tree]  # what it stands for


def stand_ins(
    sketch: Tree, tokens: Sequence[str], knows: Callable[[str], bool]
) -> list[Placeholder]:
    """Every token is in the parts of one stand-in, unless none has a word."""
    found: list[Placeholder] = []
    leading: list[Tree] = []
    for unit in _units(sketch):
        if word := _word(unit, tokens, knows):
            found.append(Placeholder(word, [*leading, unit]))
            leading = []
        else:
            (found[-1].parts if found else leading).append(unit)
    return found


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
