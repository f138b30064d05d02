"""Learning from editors' feedback: the weights of pairs, and headlines that were rejected."""

from collections.abc import Sequence

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.functional import logsigmoid

from nhg_core.annotation.record import NO_ANNOTATIONS
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import REJECTED_COLUMNS, WEIGHT_COLUMN
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad
from nhg_core.text.tokenise import normalise
from nhg_core.training.batches import TrainingPair, make_pair, relative_weights

_STEEPNESS = 2.0  # for each nat an id by which the chosen headline leads; as in SimPO


def preference_loss(chosen: Tensor, rejected: Tensor) -> Tensor:
    """The negative log of the chance that a model picks the chosen headline of two.

    The arguments are mean log-probabilities of an id, so that neither wins by being short.
    """
    return -logsigmoid(_STEEPNESS * (chosen - rejected))


@torch.no_grad()
def preferences(model: Model, pairs: Sequence[TrainingPair]) -> list[float]:
    """For each pair, the chance that the model picks its headline over the rejected one."""
    network, chances = model.network.eval(), []
    for start in range(0, len(pairs), model.decode.batch_size):
        batch = pairs[start : start + model.decode.batch_size]
        headlines = pad([ids for pair in batch for ids in (pair.ids, pair.rejected)])
        encoding = network.encode_sources([pair.source for pair in batch])
        log_probs = network.score(encoding, headlines.unflatten(0, (-1, 2))).sum(dim=-1).cpu()
        per_id = log_probs / torch.tensor([(len(pair.ids), len(pair.rejected)) for pair in batch])
        chances += preference_loss(*per_id.unbind(dim=1)).neg().exp().nan_to_num().tolist()
    return chances


def preference_pairs(model: Model, items: EvaluationSet, size: int) -> list[TrainingPair]:
    """At most `size` of a set's items that have a rejected headline, encoded."""
    rows = [row for row, text in enumerate(items.rejected or ()) if text]
    items = items.take(rows).sample(size)
    sources = items.written or items.sources
    rejected = [normalise(text, model.text) for text in items.rejected or ()]  # as references are
    headlines = [references[0] for references in items.references]
    if model.config.as_written and items.texts and items.reference_texts and items.rejected_texts:
        sources, headlines, rejected = items.texts, items.reference_texts, items.rejected_texts
    annotations = items.annotations or [NO_ANNOTATIONS] * len(rows)
    texts = zip(sources, headlines, annotations, rejected, strict=False)
    return [pair for own in texts if (pair := make_pair(model, *own)).rejected]


def without_weightless(rows: Dataset, stage: str) -> Dataset:
    """The rows whose weight is not 0."""
    if WEIGHT_COLUMN not in rows.column_names:
        return rows
    kept = np.flatnonzero(relative_weights(rows))
    if not len(kept):
        raise InputError("every training pair has the weight 0: check data.weight_column")
    if len(kept) < len(rows):
        log.info(f"{stage}: leaving out {len(rows) - len(kept):,} pairs whose weight is 0")
    return rows.select(kept, keep_in_memory=True)


def has_rejected(rows: Dataset) -> np.ndarray:
    """For each row, whether it has a rejected headline."""
    if (column := REJECTED_COLUMNS[0]) not in rows.column_names:
        return np.zeros(len(rows), bool)
    return np.array(list(map(bool, rows[column][:])))


def preferences_first(rows: Dataset, size: int, seed: int) -> Dataset:
    """At most `size` rows: those with a rejected headline, and others at random.

    A stage that sees only part of a large archive would otherwise miss most of its few choices.
    """
    is_first = has_rejected(rows)
    if len(rows) <= size or not is_first.any():
        return rows
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(~is_first[order], kind="stable")]
    return rows.select(np.sort(order[:size]), keep_in_memory=True)
