"""Approximate AMR graphs, by rule from spaCy's dependencies, for use where no parser is installed.

Content words become concepts, function words go or become roles, and grammatical relations stand
in for semantic roles. There are no frames, senses, entity types or coreference.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nhg_core.annotation.tagger import LEMMAS, analyse, printed

MAX_TOKENS = 100  # of a longer source, only the opening gets a graph
_MAX_CONCEPT_CHARACTERS = 100

# The name of its first variable marks a graph as approximate, in any file that it is copied to.
_ROOT = "approximate"
_APPROXIMATE = re.compile(rf"\s*\(\s*{_ROOT}[\s/]")
_PLAIN = re.compile(r"[a-z]+")

_ROLES = {
    **dict.fromkeys(("nsubj", "csubj", "agent"), "ARG0"),
    **dict.fromkeys(("nsubjpass", "csubjpass", "dobj", "ccomp", "xcomp"), "ARG1"),
    **dict.fromkeys(("dative", "oprd", "attr", "acomp"), "ARG2"),
    **{"nummod": "quant", "poss": "poss", "npadvmod": "time", "advcl": "manner"},
}
_FUNCTION_WORDS = frozenset(
    {"det", "predet", "preconj", "punct", "aux", "auxpass", "case", "mark", "cc", "expl"}
)
_PREPOSITIONS = frozenset({"prep", "agent", "dative"})
_SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "csubjpass"})
_RELATIVE_PRONOUNS = frozenset({"who", "which", "that"})


class ParsedWord(NamedTuple):
    """One word of a dependency parse, in the labels of spaCy's English models."""

    lemma: str
    relation: str
    head: int  # a root is its own head


def is_approximate(graph: str) -> bool:
    """Whether a graph in PENMAN notation was made by `approximate_graphs`."""
    return _APPROXIMATE.match(graph) is not None


def approximate_graphs(texts: Sequence[Sequence[str]]) -> list[str]:
    """Give each text, which must have tokens, a graph in PENMAN notation on one line."""
    openings = [tokens[:MAX_TOKENS] for tokens in texts]
    graphs = []
    for tokens, analysed in zip(openings, analyse(openings, ("parser", *LEMMAS)), strict=True):
        # spaCy reads a stand-in for a masked number or an unknown word, which is no concept.
        words = [
            ParsedWord(word.lemma_ if printed(token) == token else token, word.dep_, word.head.i)
            for token, word in zip(tokens, analysed, strict=True)
        ]
        graphs.append(graph_of(words))
    return graphs


def graph_of(words: Sequence[ParsedWord]) -> str:
    """Write a dependency parse as a graph."""
    roots = [position for position, word in enumerate(words) if word.head == position]
    writer = _GraphWriter(words)
    if len(roots) == 1:
        return writer.node(roots[0], _ROOT)
    return _node(_ROOT, "multi-sentence", writer.numbered("snt", roots))


class _GraphWriter:
    def __init__(self, words: Sequence[ParsedWord]) -> None:
        self._words = [word._replace(lemma=word.lemma.lower()) for word in words]
        self._dependents: list[list[int]] = [[] for _ in words]
        for position, word in enumerate(words):
            if word.head != position:
                self._dependents[word.head].append(position)

    def node(self, position: int, variable: str = "") -> str:
        """A word with all that depends on it. Conjuncts hang from their conjunction."""
        if not (conjuncts := self._conjuncts(position)):
            return self._alone(position, variable)
        members = [position, *conjuncts]
        links = (self._words[link].lemma for own in members for link in self._below(own, "cc"))
        edges = [f":op{number} {self._alone(own)}" for number, own in enumerate(members, 1)]
        return _node(variable or f"c{position}", next(links, "and"), edges)

    def numbered(self, role: str, positions: Sequence[int]) -> list[str]:
        return [f":{role}{number} {self.node(own)}" for number, own in enumerate(positions, 1)]

    def _alone(self, position: int, variable: str = "") -> str:
        edges = [edge for own in self._dependents[position] for edge in self._edges(own)]
        if (subject := self._shared_subject(position)) is not None:
            edges.insert(0, f":ARG0 w{subject}")
        return _node(variable or f"w{position}", self._words[position].lemma, edges)

    def _edges(self, position: int) -> list[str]:
        """The edges from a word's head that stand for the word."""
        lemma, relation, head = self._words[position]
        if relation in _FUNCTION_WORDS or relation == "conj":
            return []
        if relation == "neg":
            return [":polarity -"]
        if lemma in _RELATIVE_PRONOUNS and self._words[head].relation == "relcl":
            return []
        if relation in _PREPOSITIONS and (objects := self._below(position, "pobj", "pcomp")):
            role = _ROLES.get(relation) or _role_of_preposition(lemma)
            edges = [f":{role} {self.node(own)}" for own in objects]
            for own in self._dependents[position]:
                if self._words[own].relation == "conj":
                    edges.append(f":{role} {self.node(own)}")
                elif own not in objects:
                    edges += self._edges(own)
            return edges
        return [f":{self._role(position)} {self.node(position)}"]

    def _role(self, position: int) -> str:
        relation = self._words[position].relation
        if relation in ("relcl", "acl"):
            is_patient = self._below(position, "nsubjpass", "auxpass", "agent")
            return "ARG1-of" if is_patient else "ARG0-of"
        if relation == "advcl" and (marks := self._below(position, "mark")):
            return _role_of_preposition(self._words[marks[0]].lemma)
        return _ROLES.get(relation, "mod")

    def _shared_subject(self, position: int) -> int | None:
        """The subject that a verb takes from another, as "sell" does in "Harn plans to sell"."""
        _, relation, head = self._words[position]
        if relation not in ("xcomp", "conj") or self._below(position, *_SUBJECTS):
            return None
        subjects = self._below(head, "nsubj")
        has_node = subjects and self._words[subjects[0]].lemma not in _RELATIVE_PRONOUNS
        return subjects[0] if has_node else None

    def _conjuncts(self, position: int) -> list[int]:
        """In a list, each member is the head of the next."""
        members = self._below(position, "conj")
        return [own for member in members for own in (member, *self._conjuncts(member))]

    def _below(self, position: int, *relations: str) -> list[int]:
        return [own for own in self._dependents[position] if self._words[own].relation in relations]


def _role_of_preposition(lemma: str) -> str:
    return f"prep-{lemma}" if _PLAIN.fullmatch(lemma) else "mod"


def _node(variable: str, concept: str, edges: Sequence[str]) -> str:
    concept = concept[:_MAX_CONCEPT_CHARACTERS]
    if not _PLAIN.fullmatch(concept):
        concept = '"' + re.sub(r'["\\\s]', "_", concept or "_") + '"'
    return f"({' '.join([variable, '/', concept, *edges])})"
