"""False alarms and misses of the data check, over weekly runs of `nhg run` on a real archive.

    python -m benchmarks.data_check NEWS.jsonl.gz [--weeks 10]

Each line needs `date`, `title` and `body`. The archive is one file, which grows by a calendar week
at a time. Training is cut to a few steps, since only the check is measured.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

from nhg_core.registry.store import Registry

Rows = Sequence[dict[str, Any]]

_NHG = [sys.executable, "-c", "from pipelines.cli.main import main; main()"]
_QUICK = ["mle.max_steps=5", "mrt.max_steps=0", "tune.size=0", "decode.max_words=8"]


def lines(rows: Rows) -> str:
    """The rows as JSON Lines."""
    return "".join(json.dumps(row) + "\n" for row in rows)


def broken_weeks(week: Rows) -> dict[str, str]:
    """A week's export, spoilt in each of five ways, by the name of the fault."""
    titles = random.Random(0).sample([row["title"] for row in week], len(week))
    notice = "Subscribe to read this story"
    return {
        "one title throughout": lines([row | {"title": notice} for row in week]),
        "empty bodies": lines([row | {"body": ""} for row in week]),
        "a cut file": lines(week)[: len(lines(week)) // 2].rstrip("}\n"),
        "titles shuffled": lines([r | {"title": t} for r, t in zip(week, titles, strict=True)]),
        "title and body swapped": lines(
            [r | {"title": r["body"], "body": r["title"]} for r in week]
        ),
    }


def run(folder: Path, archive: str) -> str:
    """The error that stopped the run, or an empty string."""
    (data := folder / "archive.jsonl").write_text(archive, encoding="utf-8")
    command = [*_NHG, "run", "--preset", "tiny", "--data", str(data), "--out", str(folder / "run")]
    command += ["--registry", str(folder / "registry"), *(f"--set={setting}" for setting in _QUICK)]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr.splitlines()[-1] if result.returncode else ""


def main() -> None:
    """Run week after week, and try the broken exports before the last."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--weeks", type=int, default=10)
    arguments = parser.parse_args()
    with gzip.open(arguments.archive, "rt", encoding="utf-8") as file:
        rows = sorted(map(json.loads, file), key=lambda row: row["date"])
    by_week = groupby(rows, lambda row: date.fromisoformat(row["date"][:10]).isocalendar()[:2])
    weeks = [list(week) for _, week in by_week]
    first = len(weeks) - arguments.weeks
    archive = "".join(map(lines, weeks[:first]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        registry = Registry(str(folder / "registry"), create=True)
        for number, week in enumerate(weeks[first:], start=1):
            for fault, text in broken_weeks(week).items() if week is weeks[-1] else ():
                live, error = registry.history().live, run(folder, archive + text)
                stays = "stays" if registry.history().live == live else "CHANGED"
                print(f"{fault}: {error or 'MISSED'}\n  version {live} {stays}", flush=True)
            archive += lines(week)
            print(
                f"week {number}, {len(week)} rows: {run(folder, archive) or 'passed'}", flush=True
            )
            if number == 1:  # a few steps never beat the lead baseline
                promote = [*_NHG, "models", "promote", "1", "--registry", registry.url]
                subprocess.run(promote, check=True, capture_output=True)


if __name__ == "__main__":
    main()
