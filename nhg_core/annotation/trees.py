"""Constituency trees in the Penn Treebank's brackets. A leaf holds its token's position."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

MAX_DEPTH = 150  # far beyond any sentence, and well within Python's stack

PHRASES = frozenset(
    {"ADJP", "ADVP", "FRAG", "NP", "PP", "PRT", "QP", "ROOT", "S", "SBAR", "SINV", "VP"}
    | {"WHADVP", "WHNP", "WHPP"}
)

_PIECE = re.compile(r"[()]|[^() \t\n\r\f\v]+")
_FUNCTION_TAGS = re.compile(r"(?<=[A-Z])[-=].+")  # NP-SBJ-1 is an NP


@dataclass(eq=False)
class Tree:
    """A phrase, which has children; or a token, which has a position, and its tag as a label."""

    label: str
    children: list["Tree"] = field(default_factory=list)
    position: int | None = None

    def walk(self) -> Iterator["Tree"]:
        """Yield every node: parents before children, and left before right."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)

    def positions(self) -> list[int]:
        """The positions of the tokens under this node, in order."""
        return [node.position for node in self.walk() if node.position is not None]


def flat_tree(tags: Sequence[str]) -> Tree:
    """A tree of one phrase, for a sentence whose phrases are not known."""
    return Tree("FRAG", [Tree(tag, position=position) for position, tag in enumerate(tags)])


def read_tree(text: str) -> Tree | None:
    """Read one well-bracketed tree, or return None. A bare word is a token without a tag."""
    top = Tree("")
    open_nodes, leaves, before = [top], 0, ""
    for piece in _PIECE.findall(text):
        node = open_nodes[-1]
        if piece == "(":
            node.children.append(child := Tree(""))
            open_nodes.append(child)
            if len(open_nodes) > MAX_DEPTH:
                return None
        elif node is top:
            return None
        elif piece == ")":
            open_nodes.pop()
            if len(node.children) == 1 and before != ")" and node.label not in PHRASES:
                node.position = node.children.pop().position
        elif before == "(":
            node.label = piece if piece.startswith("-") else _FUNCTION_TAGS.sub("", piece)
        else:
            node.children.append(Tree("", position=leaves))
            leaves += 1
        before = piece
    return top.children[0] if len(open_nodes) == len(top.children) == 1 and leaves else None


def write_tree(tree: Tree, tokens: Sequence[str]) -> str:
    """Write a tree in brackets, with these tokens as its leaves."""
    if tree.position is not None:
        leaf = tokens[tree.position].replace("(", "-LRB-").replace(")", "-RRB-")
        return f"({tree.label} {leaf})"
    return f"({tree.label} {' '.join(write_tree(child, tokens) for child in tree.children)})"
