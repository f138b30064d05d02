"""Choosing the pairs whose source bears out their headline. The others teach a model to invent."""

from collections import Counter
from collections.abc import Collection
from math import inf

import numpy as np
from datasets import Dataset

from nhg_core.checks.support import headline_warnings, word_overlap
from nhg_core.corpus.format import TEXT_COLUMNS
from nhg_core.errors import InputError
from nhg_core.generation.house_case import small_words_of
from nhg_core.generation.stories import in_usual_case
from nhg_core.logs import log
from nhg_core.models.backbone.prompt import rounded_length
from nhg_core.models.folder import Model
from nhg_core.models.origin import PairCounts
from nhg_core.training.batches import shuffled_rows

# The other reasons for leaving a pair out are kinds of warning.
FEW_SHARED_WORDS, NOT_NEEDED = "few_shared_words", "not_needed"

_BLOCK_ROWS = 1_000
_ALWAYS_CHECKED = 50_000  # pairs, at a few milliseconds each
_ROWS_BETWEEN_LINES = 20_000
_HEADLINES_FOR_CASE = 20_000


def supported_rows(
    rows: Dataset,
    model: Model,
    min_overlap: float,
    enough: float = inf,
    seed: int = 0,
    exempt: Collection[int] = (),
) -> tuple[list[int], PairCounts]:
    """The rows to train on, and the count of the others by reason. At 0, all are kept.

    A large corpus is checked in a random order, and only until there are `enough`. The rows that
    are `exempt` are always kept.
    """
    kept: list[int] = []
    headlines, reasons = [], Counter[str]()
    order = shuffled_rows(len(rows), seed, exempt)
    texts = rows.select_columns(list(TEXT_COLUMNS))
    for start in range(0, len(rows), _BLOCK_ROWS):
        if start >= _ALWAYS_CHECKED and len(kept) >= enough:
            reasons[NOT_NEEDED] = len(rows) - start
            break
        if start and not start % _ROWS_BETWEEN_LINES:
            log.info(f"checked {start:,} pairs, of which the source bears out {len(kept):,}")
        chosen = order[start : start + _BLOCK_ROWS]
        for row, source, headline in zip(chosen, *texts[chosen].values(), strict=True):
            if (
                min_overlap
                and row not in exempt
                and (reason := _objection(headline, source, model, min_overlap))
            ):
                reasons[reason] += 1
            else:
                kept.append(row)
                headlines.append(headline)
    kept.sort()
    if not kept:
        raise InputError(
            f"none of the {len(rows):,} training headlines is borne out by the start of its "
            "article: check the columns, or train on all with --set mle.min_overlap=0"
        )
    usual = rounded_length(int(np.quantile(list(map(len, headlines)), 0.75)))
    is_english = model.text.language.has_english_rules
    return kept, PairCounts(
        used=len(kept),
        left_out=dict(reasons.most_common()),
        usual_length=usual,
        small_words=small_words_of(headlines[:_HEADLINES_FOR_CASE]) if is_english else None,
    )


def _objection(headline: str, source: str, model: Model, min_overlap: float) -> str | None:
    read, language = (
        " ".join(model.words_read(in_usual_case(source, model.text))),
        model.text.language,
    )
    if word_overlap(headline, read, language) < min_overlap:
        return FEW_SHARED_WORDS
    return next((warning.kind for warning in headline_warnings(headline, read, language)), None)
