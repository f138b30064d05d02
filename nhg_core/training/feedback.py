"""Learning from editors' feedback: the weights of pairs, and headlines that were rejected."""

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.functional import logsigmoid

from nhg_core.annotation.annotate import annotate
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import REJECTED_COLUMNS, WEIGHT_COLUMN, CorpusManifest
from nhg_core.errors import InputError
from nhg_core.generation.stories import opening_of
from nhg_core.logs import log
from nhg_core.models.folder import Model
from nhg_core.models.interface import pad
from nhg_core.text.tokenise import normalise, tokenise, tokenise_headline
from nhg_core.training.batches import (
    TrainingPair,
    as_decoded,
    make_pair,
    relative_weights,
    shuffled_rows,
)

_STEEPNESS = 2.0  # log-odds for each nat by which the chosen headline's mean leads, as in SimPO


def preference_loss(chosen: Tensor, rejected: Tensor) -> Tensor:
    """The negative log of the chance that a model picks the chosen headline of two.

    The arguments are mean log-probabilities of an id, so that neither wins by being short.
    """
    return -logsigmoid(_STEEPNESS * (chosen - rejected))


@torch.no_grad()
def preferences(model: Model, items: EvaluationSet) -> list[float]:
    """For each item, the chance that the model picks its reference over its rejected headline.

    It is a half where there is none, or where the model cannot tell the two apart.
    """
    network, chances = model.network.eval(), [0.5] * items.size
    pairs = {row: _choice(model, items, row) for row in items.choice_rows}
    rows, size = [row for row, pair in pairs.items() if pair.rejected], model.decode.batch_size
    for start in range(0, len(rows), size):
        batch = [pairs[row] for row in rows[start : start + size]]
        headlines = pad([ids for pair in batch for ids in (pair.ids, pair.rejected)])
        encoding = network.encode_sources([pair.source for pair in batch])
        log_probs = network.score(encoding, headlines.unflatten(0, (-1, 2))).sum(dim=-1).cpu()
        per_id = log_probs / torch.tensor([(len(pair.ids), len(pair.rejected)) for pair in batch])
        picked = preference_loss(*per_id.unbind(dim=1)).neg().exp().nan_to_num()
        for row, chance in zip(rows[start : start + size], picked.tolist(), strict=True):
            chances[row] = chance
    return chances


def _choice(model: Model, items: EvaluationSet, row: int) -> TrainingPair:
    """One item that has a rejected headline, in the form that the model reads."""
    if items.texts and items.reference_texts and items.rejected_texts:
        source = opening_of(items.texts[row], model.text)
        chosen, rejected = items.reference_texts[row], items.rejected_texts[row]
        if not model.config.as_written:
            source = tokenise(source, model.text)
            chosen, rejected = (tokenise_headline(text, model.text) for text in (chosen, rejected))
    else:  # the reference has been normalised, so the other must be too
        source, chosen = (items.written or items.sources)[row], items.references[row][0]
        rejected = normalise((items.rejected or [])[row], model.text)
    given = items.annotations and items.annotations[row : row + 1]
    fields, is_approximate = model.network.required_annotations, model.origin.approximate_graphs
    [annotations] = annotate([source], given, fields, model.text.language, is_approximate)
    return as_decoded(model, make_pair(model, source, chosen, annotations, rejected))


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


def warn_of_held_out_feedback(manifest: CorpusManifest, rows: Dataset, stage: str) -> None:
    """Warn if a corpus has feedback and its training `rows` have none, as when all is recent."""
    for column in manifest.feedback:
        if column != REJECTED_COLUMNS[1] and not any(rows[column][:]):
            what = "weight" if column == WEIGHT_COLUMN else "rejected headline"
            log.warning(
                f"{stage}: no training pair has a {what}, since all such pairs are held out. The "
                "test set takes the newest articles: set data.split_by=random, or give --test"
            )


def choice_rows(rows: Dataset) -> set[int]:
    """The rows that have a rejected headline."""
    column = REJECTED_COLUMNS[0]
    cells = rows[column][:] if column in rows.column_names else ()
    return {row for row, cell in enumerate(cells) if cell}


def preferences_first(rows: Dataset, size: int, seed: int) -> Dataset:
    """Where some rows have a rejected headline, `size` rows: those first, then others at random.

    A stage that sees only part of a large archive would otherwise miss most of its few choices.
    """
    if len(rows) <= size or not (first := choice_rows(rows)):
        return rows
    order = shuffled_rows(len(rows), seed, first)
    return rows.select(sorted(order[:size]), keep_in_memory=True)
