"""Recording whether a model learns from real AMR graphs or approximate ones, never from both."""

from datasets import Dataset

from nhg_core.annotation.approximate_amr import is_approximate
from nhg_core.errors import InputError
from nhg_core.models.folder import Model

_ROWS_SURVEYED = 1_000  # a corpus has graphs of one kind


def record_graph_kind(model: Model, rows: Dataset, init: str | None) -> None:
    """Note the kind of the training `rows`' graphs in the origin. A warm start keeps its kind."""
    if "amr" not in model.network.required_annotations or "amr" not in rows.column_names:
        return
    approximate = any(map(is_approximate, filter(None, rows[:_ROWS_SURVEYED]["amr"])))
    if init and approximate != model.origin.approximate_graphs:
        learnt, given = ("real", "approximate") if approximate else ("approximate", "real")
        raise InputError(
            f"the model {init} has learnt from {learnt} AMR graphs, and the corpus has {given} "
            f"ones: train a new model, or prepare the corpus with {learnt} graphs "
            "(see docs/annotations.md)"
        )
    model.origin.approximate_graphs = approximate
