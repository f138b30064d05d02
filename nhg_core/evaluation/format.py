"""What a run folder and a study folder hold."""

from nhg_core.models.format import TENSORBOARD
from nhg_core.storage.folders import FolderFormat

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

RESULTS = "results.json"
MARKDOWN, CSV, LATEX, HTML_TABLE = "table.md", "table.csv", "table.tex", "table.html"

STUDY = FolderFormat(
    "study",
    version=1,
    entries=frozenset({RESULTS, MARKDOWN, CSV, LATEX, HTML_TABLE, HEADLINE_FILES, BEST_MODEL}),
)
