"""The `evaluate.` settings."""

from pydantic import NonNegativeInt, PositiveInt

from nhg_core.config import Config


class EvaluateConfig(Config):
    validation_size: PositiveInt | None = None  # items that a run decodes and scores; None is all
    test_size: PositiveInt | None = None  # the same for the test split; DUC is always whole
    analysis_size: PositiveInt = 10_000  # items of each set for the analysis and other measures
    matched_size: NonNegativeInt = 2_000  # items of each set for the matched-length test; 0 is off
