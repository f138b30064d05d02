"""What a study's folder holds."""

import shutil

from nhg_core.storage.folders import FolderFormat

RESULTS = "results.json"
MARKDOWN, CSV, LATEX, HTML = "table.md", "table.csv", "table.tex", "table.html"
HEADLINE_FILES = "headlines"

STUDY = FolderFormat(
    "study", version=1, entries=frozenset({RESULTS, MARKDOWN, CSV, LATEX, HTML, HEADLINE_FILES})
)


def publish_study(folder: str, out: str) -> None:
    """`folder` is the last step's, on disk."""
    with STUDY.publishing(out, is_checked=True) as staging:
        shutil.copytree(folder, staging, dirs_exist_ok=True)
