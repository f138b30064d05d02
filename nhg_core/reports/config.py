"""The `evaluate.` settings."""

from pydantic import NonNegativeInt

from nhg_core.config import Config


class EvaluateConfig(Config):
    matched_size: NonNegativeInt = 2_000  # items of each set for the matched-length test; 0 is off
