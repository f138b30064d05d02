"""The `evaluate.` settings."""

from pydantic import NonNegativeInt, PositiveInt

from nhg_core.config import Config

ANALYSIS_SIZE = 10_000
MAX_SUPPORT_LOSS = 0.02  # the default of `gate.max_support_loss`


class EvaluateConfig(Config):
    """How many items of each set a run decodes, scores and analyses."""

    validation_size: PositiveInt | None = None
    """At most this many items of the validation set, evenly spaced, are decoded and scored for the
    report. `null` means all."""
    test_size: PositiveInt | None = None
    """At most this many items of the test set, evenly spaced, are decoded and scored for the
    report. `null` means all. DUC2004 is always whole."""
    analysis_size: PositiveInt = ANALYSIS_SIZE
    """At most this many items of each set, evenly spaced, are analysed for errors, and scored by
    rouge-score and sacreBLEU, which are far slower than ROUGE-1.5.5."""
    matched_size: NonNegativeInt = 2_000
    """At most this many items of each set, evenly spaced, are used to compare MLE and MRT at
    matched length. 0 switches that comparison off. It has no say in which model is kept."""
