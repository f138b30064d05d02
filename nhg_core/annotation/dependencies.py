"""A sketch of a sentence's phrases, from spaCy's dependencies: each head projects a phrase."""

from collections.abc import Sequence
from typing import NamedTuple

from nhg_core.annotation.trees import Tree

_SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass", "expl"})
_NOMINALS = frozenset({"nsubj", "nsubjpass", "dobj", "pobj", "attr", "appos", "npadvmod", "poss"})
_BARE_VERBS = frozenset({"aux", "auxpass", "amod", "compound", "prep"})  # these head no VP

_Dependents = list[tuple[str, Tree]]  # each with its relation


class DependencyNode(NamedTuple):
    """One word of a dependency parse: its tag, and its relation to its head."""

    tag: str
    relation: str
    head: int  # a root is its own head


def project(words: Sequence[DependencyNode]) -> Tree:
    """Turn a sentence's dependencies into a constituency tree."""
    dependents: list[list[int]] = [[] for _ in words]
    heads = _without_crossings([word.head for word in words])
    for position, head in enumerate(heads):
        if head != position:
            dependents[head].append(position)

    def phrase(position: int) -> Tree:
        word = words[position]
        left = [(words[d].relation, phrase(d)) for d in dependents[position] if d < position]
        right = [(words[d].relation, phrase(d)) for d in dependents[position] if d > position]
        token = Tree(word.tag, position=position)
        has_subject = any(relation in _SUBJECTS for relation, _ in left + right)
        if has_subject or (word.tag.startswith("VB") and word.relation not in _BARE_VERBS):
            return _clause(token, word.relation, left, right)
        if word.tag.startswith(("NN", "PRP")) or word.relation in _NOMINALS:
            return _noun_phrase(token, left, right)
        if not left and not right:
            return token
        label = {"IN": "PP", "TO": "PP", "JJ": "ADJP", "RB": "ADVP", "CD": "QP"}.get(word.tag[:2])
        if word.relation in ("prep", "agent"):
            label = "PP"
        return Tree(label or "FRAG", [*_trees(left), token, *_trees(right)])

    roots = [phrase(position) for position, head in enumerate(heads) if head == position]
    return roots[0] if len(roots) == 1 and roots[0].children else Tree("FRAG", roots)


def _noun_phrase(head: Tree, left: _Dependents, right: _Dependents) -> Tree:
    """A flat NP up to the head, under another if anything follows."""
    inner = [
        node
        for relation, tree in left
        for node in ([tree] if relation == "poss" and tree.children[1:] else _tokens(tree))
    ]
    inner.append(head)
    while right and right[0][0] in ("case", "nummod"):
        inner += _tokens(right.pop(0)[1])
    base = Tree("NP", inner)
    return Tree("NP", [base, *_trees(right)]) if right else base


def _clause(verb: Tree, relation: str, left: _Dependents, right: _Dependents) -> Tree:
    start = max((index + 1 for index, (name, _) in enumerate(left) if name in _SUBJECTS), default=0)
    opener = _trees(left[:1]) if left and left[0][0] == "mark" else []
    start = max(start, len(opener))
    end = next(
        (index for index, (name, _) in enumerate(right) if name in ("cc", "conj")), len(right)
    )
    predicate = Tree("VP", [*_trees(left[start:]), verb, *_trees(right[:end])])
    if right[end:]:
        predicate = Tree("VP", [predicate, *_trees(right[end:])])
    before = _trees(left[len(opener) : start])
    clause = Tree("S", [*before, predicate]) if before else predicate
    is_subordinate = opener or relation == "relcl" or (before and relation in ("advcl", "acl"))
    return Tree("SBAR", [*opener, clause]) if is_subordinate else clause


def _without_crossings(heads: list[int]) -> list[int]:
    """Lift each word that another phrase cuts off from its head, as brackets cannot cross."""

    def is_under(position: int, head: int) -> bool:
        while position != head and heads[position] != position:
            position = heads[position]
        return position == head

    def is_cut_off(position: int) -> bool:
        low, high = sorted((position, heads[position]))
        return not all(is_under(between, heads[position]) for between in range(low + 1, high))

    while (position := next(filter(is_cut_off, range(len(heads))), None)) is not None:
        heads[position] = (
            position if heads[heads[position]] == heads[position] else heads[heads[position]]
        )
    return heads


def _trees(dependents: _Dependents) -> list[Tree]:
    return [tree for _, tree in dependents]


def _tokens(tree: Tree) -> list[Tree]:
    return [node for node in tree.walk() if node.position is not None]
