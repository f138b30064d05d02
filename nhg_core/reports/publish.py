"""Putting a run's or a study's folder where the user asked for it."""

import html
import re
import shutil

from nhg_core.evaluation.format import PROMOTION_FILE, REPORT, RUN, STUDY
from nhg_core.registry.format import Decision
from nhg_core.reports.terminal import decision_text

_GATE = re.compile(r'(?<=<dd id="gate">)[^<]*')  # in templates/report.html


def publish_run(run: str, decision: Decision | None, out: str) -> None:
    """Copy the evaluation step's folder to `out`, and add the gate's decision.

    `run` is on disk and is left as it is, since later runs may share it.
    """
    with RUN.publishing(out, is_checked=True) as folder:
        shutil.copytree(run, folder, dirs_exist_ok=True)
        if (report := folder / REPORT).exists():
            report.write_bytes(with_decision(report.read_bytes().decode(), decision).encode())
        if decision:
            text = decision.model_dump_json(indent=2) + "\n"
            (folder / PROMOTION_FILE).write_text(text, encoding="utf-8")


def with_decision(report: str, decision: Decision | None) -> str:
    """A report's HTML, with the gate's decision in its verdict. None stands for no registry."""
    text = decision_text(decision) if decision else "The run had no registry to promote it in."
    return _GATE.sub(lambda _: html.escape(text), report, count=1)


def publish_study(folder: str, out: str) -> None:
    """Copy the last step's study folder, which is on disk, to `out`."""
    with STUDY.publishing(out, is_checked=True) as staging:
        shutil.copytree(folder, staging, dirs_exist_ok=True)
