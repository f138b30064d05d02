"""An AMR graph as a tree, which is how Takase et al. (2016) give it to a Tree-LSTM."""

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

_SENSE = re.compile(r"(?<=[^\d-])-\d{2,3}$")
_ALIGNMENT = re.compile(r"~(?:[a-z]\.?)?\d+(?:,\d+)*$")
_IGNORED = re.compile(r'"(?:[^"\\]|\\.)*"|^[ \t]*#.*', re.MULTILINE)  # strings and comments

logging.getLogger("penman").setLevel(logging.ERROR)  # what it warns of is refused below


class Node(NamedTuple):
    concept: str
    role: str  # of the edge from its parent, such as "ARG0" or "ARG1-of"; empty for the root
    parent: int  # an earlier place in the list; -1 for the root


def graph_tree(penman_text: str) -> list[Node]:
    """The nodes, breadth first. A variable that is used again becomes a leaf with its concept."""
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
            raise _bad(penman_text, "a node has no concept, or a role no value")
        nodes.append(Node(_concept(name), _ALIGNMENT.sub("", role).removeprefix(":"), parent))
    return nodes


def split_graphs(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each graph of a file on one line, with the number of its first. Comments are left out.

    A graph ends where its brackets close. One that never closes ends at a blank line, so that
    `graph_tree` refuses it alone.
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


def _read(text: str) -> penman.Tree:
    if len(text) > MAX_CHARACTERS:
        raise _bad(text, f"it is longer than {MAX_CHARACTERS:,} characters")
    try:
        tree = penman.parse(text)
        tree.nodes()
    except penman.DecodeError as error:
        raise _bad(text, (error.message or "it is malformed").lower()) from None
    except RecursionError:
        raise _bad(text, "it is nested too deeply") from None
    if _has_more(text):
        raise _bad(text, "more text follows the graph")
    return tree


def _has_more(text: str) -> bool:
    """The library stops at the end of the first graph, and so would hide a stray bracket."""
    bare, depth = _IGNORED.sub("", text).rstrip(), 0
    for bracket in re.finditer("[()]", bare):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return bracket.end() < len(bare)
    return False


def _concept(name: str) -> str:
    name = _ALIGNMENT.sub("", name)
    return (name[1:-1] if name.startswith('"') else _SENSE.sub("", name)).lower()


def _bad(text: str, cause: str) -> InputError:
    return InputError(f"{text.strip()[:60]!r} is not an AMR graph in PENMAN notation: {cause}")


# MERGED annotation/amr_parser:
# AMR graphs from the user's own parser. Only the environment may name it, never a stored file.

VARIABLE = "NHG_AMR_PARSER"

_START_SECONDS = 600  # for a large model to load
_SENTENCE_SECONDS = 60


def parser_command() -> list[str]:
    try:
        command = shlex.split(os.environ.get(VARIABLE, ""))
    except ValueError as error:
        raise InputError(f"{VARIABLE} is not a command: {str(error).lower()}") from None
    if not command:
        raise InputError(
            f"AMR graphs are missing: set {VARIABLE} to a command that reads a sentence a line and "
            "writes graphs in PENMAN notation, or supply them with the input, in a column `amr` "
            "or a file such as train.amr.txt or duc2004/amr.txt (see docs/annotations.md)"
        )
    if shutil.which(command[0]) is None:
        raise InputError(f"{VARIABLE} names {command[0]}, which is not a program that can be run")
    return command


def parse_graphs(sentences: Sequence[str]) -> list[str]:
    """One graph for each sentence, each on one line."""
    command = parser_command()
    name, limit = (
        f"the AMR parser {command[0]}",
        _START_SECONDS + _SENTENCE_SECONDS * len(sentences),
    )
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
