"""The `evaluate.` settings."""

from pydantic import NonNegativeInt, PositiveInt

from nhg_core.config import Config

ANALYSIS_SIZE = 10_000


class EvaluateConfig(Config):
    validation_size: PositiveInt | None = None  # items that a run decodes and scores; None is all
    test_size: PositiveInt | None = None  # the same for the test split; DUC is always whole
    analysis_size: PositiveInt = ANALYSIS_SIZE  # items of each set, also for BLEU and the like
    matched_size: NonNegativeInt = 2_000  # items of each set for the matched-length test; 0 is off
