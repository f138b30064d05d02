"""What every reader yields."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nhg_core.annotation.amr import graph_tree, split_graphs
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.storage.text_files import iter_lines

# Reasons for dropping a sound record, which say nothing of the input's health.
OTHER_SPLIT = "other_split"  # its split comes from another input, or its input is for another split
LEFT_OUT = frozenset({OTHER_SPLIT, "duc_id", "duc_text"})


class Article(NamedTuple):
    """A headline with its text. `split` is set only where the input itself assigns one."""

    id: str
    headline: str
    body: str
    split: str | None = None
    annotations: Annotations = NO_ANNOTATIONS  # those that the input brings


class Dropped(NamedTuple):
    """A record that gives no pair: why, as counted in the manifest, and where, for the log."""

    reason: str
    place: str


class Pair(NamedTuple):
    """A source and its headline, as tokens as they were written, joined by spaces.

    The headline is empty only where the policy keeps unlabelled articles.
    """

    source: str
    headline: str


# MERGED graph_files:
# AMR graphs that come with the input: in a cell, or in a file beside a file of sources.


def graphs_beside(sources: Iterable[str], graph_file: str, source_file: str) -> Iterator[str]:
    """A graph for each line of `sources`. A blank line has none in the file, and gets ''."""
    graphs = split_graphs(iter_lines(graph_file))
    for number, source in enumerate(sources, start=1):
        if not source.strip():
            yield ""
        elif found := next(graphs, None):
            yield checked_graph(found[1], f"{graph_file}, line {found[0]}")
        else:
            raise InputError(f"{graph_file} has no graph left for line {number} of {source_file}")
    if found := next(graphs, None):
        raise InputError(
            f"{graph_file}, line {found[0]}: there are more graphs than lines in {source_file}"
        )


def checked_graph(text: str, place: str) -> str:
    """The graph on one line, without comments; or '' if `text` has none."""
    graph = " ".join(graph for _, graph in split_graphs(text.split("\n")))
    try:
        if graph:
            graph_tree(graph)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return graph
