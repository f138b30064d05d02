"""Editors' feedback repeats articles: which of their rows the job keeps, and in which split."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from data_prep.job.keys import KeyStore
from nhg_core.corpus.format import REJECTED_COLUMNS, WEIGHT_COLUMN
from nhg_core.corpus.overlap import WRITTEN_COLUMNS, Hashes, is_among, text_hashes

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


def feedback_keys(pairs: pa.Table) -> dict[str, Hashes]:
    """The keys of a batch's feedback, if it has any. A row has 0 for what it lacks.

    Headlines keep their case, which may be just what the editors chose between.
    """
    cells = [pairs[name] for name in (WEIGHT_COLUMN, REJECTED_COLUMNS[0])]
    has_weight, has_rejected = (np.asarray(pc.not_equal(cell, ""), dtype=bool) for cell in cells)
    if not (has_feedback := has_weight | has_rejected).any():
        return {}
    weights, rejected = (cell.to_pylist() for cell in cells)
    sources, headlines = (pairs[name].to_pylist() for name in WRITTEN_COLUMNS)
    chosen, others = (
        [f"{source.lower()}\n{text}" for source, text in zip(sources, side, strict=True)]
        for side in (headlines, rejected)
    )
    # Floats that are not negative sort as their bits do.
    bits = np.array([float(weight or 0) for weight in weights]).view(np.uint64)
    return {
        "weight": (bits + 1) * has_weight,
        "chosen": text_hashes(chosen) * has_feedback,
        "rejected": text_hashes(others) * has_rejected,
        "rejected pair": text_hashes(map(str.lower, others)) * has_rejected,
    }


def rows_with_feedback(keys: KeyStore, column: str) -> Rows:
    """The rows that have feedback, and those that share a hash in `column` with one."""
    own = np.flatnonzero(np.concatenate([block != 0 for block in keys.blocks("chosen")]))
    known = np.unique(keys.take(column, own))
    return np.flatnonzero(np.concatenate([is_among(block, known) for block in keys.blocks(column)]))


def share_dates(keys: KeyStore) -> None:
    """Date all rows of a story with feedback by its earliest, so that no cut in time parts them."""
    rows = rows_with_feedback(keys, "source")
    stories, dates = keys.take("source", rows), keys.take("date", rows)
    keys.replace("date", rows, dates[best_of_group([stories], [dates == 0, dates])])


def needless_in_training(keys: KeyStore, rows: Rows) -> Mask:
    """Which training rows add nothing to the feedback of the others."""
    weight, chosen, rejected, pair, rejected_pair = (
        keys.take(name, rows) for name in ("weight", "chosen", "rejected", "pair", "rejected pair")
    )
    own = np.arange(len(rows))
    is_repeat = best_of_group([chosen, rejected], [~weight]) != own
    is_repeat |= (rejected == 0) & (best_of_group([chosen], [~weight, rejected == 0]) != own)
    is_judged = np.isin(pair, pair[chosen != 0]) | np.isin(pair, rejected_pair[rejected != 0])
    return np.where(chosen != 0, is_repeat, is_judged)


def needless_in_scoring(keys: KeyStore, rows: Rows) -> Mask:
    """Which rows of one scored split are not their article's best."""
    articles, weight, chosen, rejected = (
        keys.take(name, rows) for name in ("letters", "weight", "chosen", "rejected")
    )
    ranks = [chosen == 0, ~weight, np.isin(chosen, rejected[rejected != 0]), rejected == 0]
    return np.asarray(best_of_group([articles], ranks) != np.arange(len(rows)))


def best_of_group(groups: list[np.ndarray], ranks: list[np.ndarray]) -> Rows:
    """For each row, the first with the lowest `ranks` among those that are equal in `groups`."""
    order = np.lexsort([*groups, *ranks][::-1])
    is_first = np.zeros(len(order), dtype=bool)
    is_first[:1] = True
    for key in groups:
        is_first[1:] |= key[order[1:]] != key[order[:-1]]
    best = np.empty_like(order)
    best[order] = order[is_first][np.cumsum(is_first) - 1]
    return best
