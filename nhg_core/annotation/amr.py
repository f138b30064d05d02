"""AMR graphs: running the user's parser, and reading a graph as a tree.

The tree is how Takase et al. (2016) give a graph to a Tree-LSTM.
"""

import logging
import os
import re
import shlex
import shutil
import subprocess
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import penman

from nhg_core.errors import InputError

MAX_NODES = 256  # the shallowest are kept
MAX_CHARACTERS = 100_000

PARSER_VARIABLE = "NHG_AMR_PARSER"  # only the environment may name the parser, never a stored file

_START_SECONDS = 600  # for a large model to load
_SENTENCE_SECONDS = 60

_SENSE = re.compile(r"(?<=[^\d-])-\d{2,3}$")
_ALIGNMENT = re.compile(r"~(?:[a-z]\.?)?\d+(?:,\d+)*$")
# Strings and comments.
_IGNORED = re.compile(r'(?<!\\)"(?:[^"\\]|\\.)*"|^[ \t]*#.*', re.MULTILINE)

logging.getLogger("penman").setLevel(logging.ERROR)  # what it warns of is refused below


class Node(NamedTuple):
    """One concept of an AMR graph, with the edge from its parent."""

    concept: str
    role: str  # of the edge from its parent, such as "ARG0" or "ARG1-of"; empty for the root
    parent: int  # an earlier index in the list; -1 for the root


def graph_tree(penman_text: str) -> list[Node]:
    """List a graph's nodes, breadth first. A reused variable becomes a leaf with its concept."""
    tree = _read(penman_text)
    concepts = {variable: dict(branches).get("/") for variable, branches in tree.nodes()}
    nodes: list[Node] = []
    waiting = deque([(tree.node, "", -1)])
    while waiting and len(nodes) < MAX_NODES:
        target, role, parent = waiting.popleft()
        if isinstance(target, tuple):
            name = dict(target[1]).get("/") or concepts.get(target[0])
            waiting.extend((child, edge, len(nodes)) for edge, child in target[1] if edge != "/")
        else:
            name = target and concepts.get(_ALIGNMENT.sub("", target), target)
        if not name:
            raise _malformed(penman_text, "a node has no concept, or a role no value")
        nodes.append(Node(_concept(name), _ALIGNMENT.sub("", role).removeprefix(":"), parent))
    return nodes


def split_graphs(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield each graph of a file as the number of its first line, and its text on one line.

    Comments are left out. A graph ends where its brackets close. One that never closes ends at a
    blank line, so that `graph_tree` refuses it alone.
    """
    held: list[str] = []
    first = depth = size = 0
    for number, raw in enumerate(lines, start=1):
        if (line := raw.strip()).startswith("#") or not (line or held):
            continue
        first = first if held else number
        held.append(line)
        bare = _IGNORED.sub("", line)
        depth, size = depth + bare.count("(") - bare.count(")"), size + len(line)
        if depth <= 0 or not line or size > MAX_CHARACTERS:
            yield first, " ".join(held)
            held, depth, size = [], 0, 0
    if held:
        yield first, " ".join(held)


def has_parser() -> bool:
    """Whether the user has named an AMR parser, usable or not."""
    return bool(os.environ.get(PARSER_VARIABLE, "").strip())


def parser_command() -> list[str]:
    """The command of the user's AMR parser. A missing or unusable one is an `InputError`."""
    try:
        command = shlex.split(os.environ.get(PARSER_VARIABLE, ""))
    except ValueError as error:
        raise InputError(f"{PARSER_VARIABLE} is not a command: {str(error).lower()}") from None
    if not command:
        raise InputError(
            f"AMR graphs are missing: set {PARSER_VARIABLE} to a command that reads a sentence "
            "a line and writes graphs in PENMAN notation, or supply them with the input, in a "
            "column `amr` or a file such as train.amr.txt or duc2004/amr.txt "
            "(see docs/annotations.md)"
        )
    if shutil.which(command[0]) is None:
        raise InputError(
            f"{PARSER_VARIABLE} names {command[0]}, which is not a program that can be run"
        )
    return command


def parse_graphs(sentences: Sequence[str]) -> list[str]:
    """Run the user's parser, and return each sentence's graph on one line."""
    command = parser_command()
    name = f"the AMR parser {command[0]}"
    limit = _START_SECONDS + _SENTENCE_SECONDS * len(sentences)
    lines = "".join(" ".join(sentence.split()) + "\n" for sentence in sentences)
    try:
        result = subprocess.run(
            command,
            input=lines,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limit,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{name} had not finished after {limit:,} seconds") from None
    except OSError as error:
        raise InputError(f"{name} cannot be run: {error.strerror}") from None
    if result.returncode:
        last_line = result.stderr.strip().rpartition("\n")[2][:300]
        raise InputError(f"{name} failed with status {result.returncode}: {last_line}")
    graphs = [graph for _, graph in split_graphs(result.stdout.split("\n"))]
    for graph in graphs:
        try:
            graph_tree(graph)
        except InputError as error:
            raise InputError(f"{name} must write only graphs to standard output: {error}") from None
    if len(graphs) != len(sentences):
        raise InputError(f"{name} wrote {len(graphs):,} graphs for {len(sentences):,} sentences")
    return graphs


def _read(text: str) -> penman.Tree:
    if len(text) > MAX_CHARACTERS:
        raise _malformed(text, f"it is longer than {MAX_CHARACTERS:,} characters")
    try:
        tree = penman.parse(text)
        tree.nodes()
    except penman.DecodeError as error:
        raise _malformed(text, (error.message or "it is malformed").lower()) from None
    except RecursionError:
        raise _malformed(text, "it is nested too deeply") from None
    if _has_more(text):
        raise _malformed(text, "more text follows the graph")
    return tree


def _has_more(text: str) -> bool:
    """Whether text follows the graph. The library stops there, and would hide a stray bracket."""
    bare, depth = _IGNORED.sub("", text).rstrip(), 0
    for bracket in re.finditer("[()]", bare):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end() < len(bare)
    return False


def _concept(name: str) -> str:
    name = _ALIGNMENT.sub("", name)
    return (name[1:-1] if name.startswith('"') else _SENSE.sub("", name)).lower()


def _malformed(text: str, cause: str) -> InputError:
    return InputError(f"{text.strip()[:60]!r} is not an AMR graph in PENMAN notation: {cause}")
