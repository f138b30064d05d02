"""The `evaluate.` settings."""

from pydantic import NonNegativeInt, PositiveInt

from nhg_core.config import Config
from nhg_core.models.format import TENSORBOARD
from nhg_core.storage.folders import FolderFormat

ANALYSIS_SIZE = 10_000


class EvaluateConfig(Config):
    validation_size: PositiveInt | None = None  # items that a run decodes and scores; None is all
    test_size: PositiveInt | None = None  # the same for the test split; DUC is always whole
    analysis_size: PositiveInt = ANALYSIS_SIZE  # items of each set, also for BLEU and the like
    matched_size: NonNegativeInt = 2_000  # items of each set for the matched-length test; 0 is off


# MERGED reports/run_format:
# What a run folder holds.

ANALYSIS = "analysis"
BEST_MODEL = "model"
HEADLINE_FILES = "headlines"
METRICS_FILE = "metrics.json"
PROMOTION_FILE = "promotion.json"
REPORT = "report.html"

RUN = FolderFormat(
    "run",
    version=1,
    entries=frozenset(
        {ANALYSIS, BEST_MODEL, HEADLINE_FILES, METRICS_FILE, PROMOTION_FILE, REPORT, TENSORBOARD}
    ),
)
