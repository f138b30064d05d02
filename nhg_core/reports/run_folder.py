"""Writing a run folder: metrics, analysis, headlines, the report and the kept model."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from nhg_core.corpus.format import CorpusManifest
from nhg_core.evaluation.analysis import SUMMARY_FILE
from nhg_core.evaluation.evaluate import RunResults
from nhg_core.evaluation.format import (
    ANALYSIS,
    BEST_MODEL,
    HEADLINE_FILES,
    METRICS_FILE,
    REPORT,
    RUN,
)
from nhg_core.evaluation.headline_folder import write_lines
from nhg_core.models.format import TENSORBOARD
from nhg_core.storage.folders import link_or_copy, local_copy


def write_run(
    results: RunResults,
    report: str,
    corpus: CorpusManifest,
    out: str,
    beside_headlines: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write the run folder at `out`.

    `report` is the page that `render_report` gave, and `beside_headlines` has the lines of further
    files, by name.
    """
    with RUN.publishing(out) as folder:
        _write_headlines(results, folder / HEADLINE_FILES)
        for name, lines in (beside_headlines or {}).items():
            write_lines(folder / HEADLINE_FILES / name, lines)
        _write_analysis(results, folder / ANALYSIS)
        _copy_models(results, folder)
        text = json.dumps(results.metrics.stored(), indent=2, ensure_ascii=False) + "\n"
        (folder / METRICS_FILE).write_text(text, encoding="utf-8")
        (folder / REPORT).write_text(report, encoding="utf-8")
        RUN.write_manifest(folder, {"corpus": corpus.model_dump(mode="json")})


def _write_headlines(results: RunResults, folder: Path) -> None:
    folder.mkdir()
    for name, system in results.systems.items():
        # A system's name may hold any sign, such as the slash of a name on the hub.
        stem = re.sub(r"[^\w-]", lambda sign: quote(sign[0], safe="").replace(".", "%2E"), name)
        for set_name in results.analyses:
            write_lines(folder / f"{stem}.{set_name}.txt", system.headlines[set_name])
    for sample in results.matched:
        rows = zip(map(str, sample.lines), *sample.headlines.values(), strict=True)
        lines = map("\t".join, [("line", *sample.headlines), *rows])  # no headline holds a tab
        write_lines(folder / f"matched.{sample.items.name}.tsv", lines)


def _write_analysis(results: RunResults, folder: Path) -> None:
    folder.mkdir()
    summary = {name: analysis.stored() for name, analysis in results.analyses.items()}
    (folder / SUMMARY_FILE).write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
    for name, examples in results.examples.items():
        write_lines(folder / f"{name}.jsonl", (example.model_dump_json() for example in examples))


def _copy_models(results: RunResults, folder: Path) -> None:
    """Copy the kept model, and the TensorBoard logs of all."""
    for name, system in results.systems.items():
        if not system.model_url:
            continue
        with local_copy(system.model_url) as model:
            if (model / TENSORBOARD).is_dir():  # rules leave no logs
                shutil.copytree(model / TENSORBOARD, folder / TENSORBOARD, dirs_exist_ok=True)
            if name == results.metrics.model:
                without_logs = shutil.ignore_patterns(TENSORBOARD)
                shutil.copytree(
                    model, folder / BEST_MODEL, ignore=without_logs, copy_function=link_or_copy
                )
