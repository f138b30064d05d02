"""AMR graphs that come with the input: in a cell, or in a file beside a file of sources."""

from collections.abc import Iterable, Iterator

from nhg_core.annotation.amr import graph_tree, split_graphs
from nhg_core.errors import InputError
from nhg_core.storage.text_files import iter_lines


def graphs_beside(
    sources: Iterable[str], graph_file: str, source_file: str, encoding: str | None = None
) -> Iterator[str]:
    """A graph for each line of `sources`. A blank line has none in the file, and gets ''."""
    graphs = split_graphs(iter_lines(graph_file, encoding))
    for number, source in enumerate(sources, start=1):
        if not source.strip():
            yield ""
        elif numbered := next(graphs, None):
            yield checked_graph(numbered[1], f"{graph_file}, line {numbered[0]}")
        else:
            raise InputError(f"{graph_file} has no graph left for line {number} of {source_file}")
    if numbered := next(graphs, None):
        raise InputError(
            f"{graph_file}, line {numbered[0]}: there are more graphs than lines in {source_file}"
        )


def checked_graph(text: str, location: str) -> str:
    """The graph on one line, without comments; or '' if `text` has none."""
    graph = " ".join(graph for _, graph in split_graphs(text.split("\n")))
    try:
        if graph:
            graph_tree(graph)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    return graph
