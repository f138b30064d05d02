"""The `evaluate.` settings."""

from pydantic import NonNegativeInt, PositiveInt

from nhg_core.config import Config


class EvaluateConfig(Config):
    validation_size: PositiveInt | None = None  # items that a run reports; test sets are whole
    matched_size: NonNegativeInt = 2_000  # items of each set for the matched-length test; 0 is off
