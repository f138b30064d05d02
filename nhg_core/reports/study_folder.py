"""Writing a study folder: the results, the table in four formats, and every row's headlines."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nhg_core.evaluation.format import (
    BEST_MODEL,
    CSV,
    HEADLINE_FILES,
    HTML_TABLE,
    LATEX,
    MARKDOWN,
    RESULTS,
    STUDY,
)
from nhg_core.evaluation.headline_folder import write_lines
from nhg_core.evaluation.study_results import EvaluatedStudy, StudyResults
from nhg_core.models.format import MODEL, TENSORBOARD
from nhg_core.reports.study_markup import as_html, as_latex, as_markdown
from nhg_core.reports.study_tables import as_csv, document_of, paper_of
from nhg_core.storage.folders import fetch_files, file_system


def write_study(study: EvaluatedStudy, out: str) -> None:
    """Write the study folder at `out`."""
    results = study.results.model_copy(deep=True)
    document = document_of(results)
    with STUDY.publishing(out) as folder:
        (folder / HEADLINE_FILES).mkdir()
        for number, (row, by_seed) in enumerate(zip(results.rows, study.headlines, strict=True)):
            stem = _file_stem(number, row.name)
            row.headlines = _write_headlines(folder, stem, by_seed, results.seeds)
        texts = {
            RESULTS: json.dumps(results.stored(), indent=2, ensure_ascii=False) + "\n",
            MARKDOWN: as_markdown(document),
            CSV: as_csv(results),
            LATEX: as_latex(paper_of(results, study.corpus)),
            HTML_TABLE: as_html(document),
        }
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        STUDY.write_manifest(folder, {"corpus": study.corpus.model_dump(mode="json")})


def add_kept_model(study: str, models: Mapping[str, str], out: str) -> None:
    """Copy a study folder to `out`, with the model that it keeps if that is among `models`.

    `models` are by the keys of their headlines. All of these folders are on disk.
    """
    with STUDY.reading(study) as stored, STUDY.publishing(out) as folder:
        fetch_files(*file_system(study), stored.files, folder)
        results = StudyResults.model_validate_json((folder / RESULTS).read_bytes())
        if (kept := results.kept) and kept.key in models:
            row = next(row for row in results.rows if row.name == kept.row)
            decode = row.runs[results.seeds.index(kept.seed)]["decode"]
            _copy_model(models[kept.key], decode, str(folder / BEST_MODEL))
        STUDY.write_manifest(folder, stored.manifest)


def _copy_model(url: str, decode: Mapping[str, Any], out: str) -> None:
    """The copy gets the `decode` settings of its row, so that it writes what was scored."""
    entries = MODEL.entries - {TENSORBOARD}
    with MODEL.reading(url, entries) as model, MODEL.publishing(out) as folder:
        fetch_files(*file_system(url), model.files, folder)
        MODEL.write_manifest(folder, model.manifest | {"decode": decode})


def _file_stem(number: int, row_name: str) -> str:
    """The number keeps ABS apart from ABS+, whose sign is left out."""
    words = "-".join(re.findall(r"[^\W_]+", row_name.lower()))[:50]
    return f"{number:02}-{words}".rstrip("-")


def _write_headlines(
    folder: Path, stem: str, by_seed: Sequence[Mapping[str, list[str]]], seeds: Sequence[int]
) -> dict[str, list[str]]:
    """Write one row's headlines, and return each set's files in the order of the seeds."""
    files: dict[str, list[str]] = {}
    for seed, by_set in zip(seeds, by_seed, strict=False):
        mark = f".seed{seed}" if len(by_seed) > 1 else ""
        for name, lines in by_set.items():
            file = f"{HEADLINE_FILES}/{stem}{mark}.{name}.txt"
            write_lines(folder / file, lines)
            files.setdefault(name, []).append(file)
    return files
