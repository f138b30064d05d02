"""Putting a run folder where the user asked for it."""

import shutil

from nhg_core.evaluation.config import PROMOTION_FILE, RUN
from nhg_core.registry.format import Decision


def publish_run(run: str, decision: Decision | None, out: str) -> None:
    """`run` is the evaluation step's folder on disk, which later runs may share."""
    with RUN.publishing(out, is_checked=True) as folder:
        shutil.copytree(run, folder, dirs_exist_ok=True)
        if decision:
            text = decision.model_dump_json(indent=2) + "\n"
            (folder / PROMOTION_FILE).write_text(text, encoding="utf-8")
