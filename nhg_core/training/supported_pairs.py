"""Choosing the pairs whose source bears out their headline. The others teach a model to invent."""

from collections import Counter

import numpy as np
from datasets import Dataset

from nhg_core.checks.support import headline_warnings, word_overlap
from nhg_core.corpus.format import TEXT_COLUMNS
from nhg_core.errors import InputError
from nhg_core.generation.stories import in_usual_case
from nhg_core.models.backbone.prompt import rounded_length
from nhg_core.models.folder import Model
from nhg_core.models.origin import PairCounts

FEW_SHARED_WORDS = "few_shared_words"  # the other reasons are kinds of warning

_BLOCK_ROWS = 1_000


def supported_rows(rows: Dataset, model: Model, min_overlap: float) -> tuple[list[int], PairCounts]:
    """The rows to train on, and the count of the others by reason. At 0, all are kept."""
    kept, lengths, reasons = [], [], Counter[str]()
    blocks = rows.select_columns(list(TEXT_COLUMNS)).iter(_BLOCK_ROWS)
    pairs = (pair for block in blocks for pair in zip(*map(block.get, TEXT_COLUMNS), strict=True))
    for row, (source, headline) in enumerate(pairs):
        if min_overlap and (reason := _objection(headline, source, model, min_overlap)):
            reasons[reason] += 1
        else:
            kept.append(row)
            lengths.append(len(headline))
    if not kept:
        raise InputError(
            f"none of the {len(rows):,} training headlines is borne out by the start of its "
            "article: check the columns, or train on all with --set mle.min_overlap=0"
        )
    usual = rounded_length(int(np.quantile(lengths, 0.75)))
    return kept, PairCounts(
        used=len(kept), left_out=dict(reasons.most_common()), usual_length=usual
    )


def _objection(headline: str, source: str, model: Model, min_overlap: float) -> str | None:
    read, language = (
        " ".join(model.words_read(in_usual_case(source, model.text))),
        model.text.language,
    )
    if word_overlap(headline, read, language) < min_overlap:
        return FEW_SHARED_WORDS
    return next((warning.kind for warning in headline_warnings(headline, read, language)), None)
