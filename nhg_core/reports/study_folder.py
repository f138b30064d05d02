"""The tabulating step: scores, tables and headlines, in one folder."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nhg_core import __version__
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.headline_folder import requested_sets, write_lines
from nhg_core.evaluation.metrics import sample_mark
from nhg_core.evaluation.study_results import RowResult, row_results, study_results
from nhg_core.evaluation.study_spec import (
    CSV,
    HEADLINE_FILES,
    HTML,
    LATEX,
    MARKDOWN,
    RESULTS,
    STUDY,
    TableSpec,
)
from nhg_core.logs import log
from nhg_core.reports.study_tables import as_csv, as_html, as_latex, as_markdown, document_of


def write_study(design: TableSpec, corpus_url: str, decoded: Path, out: str) -> None:
    """`decoded` holds a folder of headlines under each of the design's keys."""
    with open_corpus(corpus_url) as corpus:
        stored = requested_sets(corpus, design.sets, design.validation_size, design.test_size)
        sets = [items.load() for items in stored]
    entries = list(row_results(design, sets, decoded))
    log.info("tabulate: scoring %d rows", len(entries))
    versions = {"format_version": STUDY.version, "code_version": __version__}
    results: dict[str, Any] = versions | study_results(design, sets, entries)
    for items in stored:
        results["sets"][items.name] |= sample_mark(items)
    document = document_of(results)
    with STUDY.publishing(out) as folder:
        (folder / HEADLINE_FILES).mkdir()
        for row, entry, stem in zip(results["rows"], entries, _stems(entries), strict=True):
            row["headlines"] = _write_headlines(folder, stem, entry, design.seeds)
        texts = {
            RESULTS: json.dumps(results, indent=2, ensure_ascii=False) + "\n",
            MARKDOWN: as_markdown(document),
            CSV: as_csv(results),
            LATEX: as_latex(document),
            HTML: as_html(document),
        }
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
        STUDY.write_manifest(folder, {"corpus": corpus.manifest.model_dump(mode="json")})


def _stems(entries: Sequence[RowResult]) -> Iterator[str]:
    """Names for files. The number keeps ABS apart from ABS+, whose sign is left out."""
    for number, entry in enumerate(entries):
        words = "-".join(re.findall(r"[^\W_]+", entry.row.name.lower()))[:50]
        yield f"{number:02}-{words}".rstrip("-")


def _write_headlines(
    folder: Path, stem: str, entry: RowResult, seeds: Sequence[int]
) -> dict[str, list[str]]:
    """Returns each set's files, by seed."""
    files: dict[str, list[str]] = {}
    for seed, by_set in zip(seeds, entry.headlines, strict=False):
        mark = f".seed{seed}" if len(entry.headlines) > 1 else ""
        for name, lines in by_set.items():
            file = f"{HEADLINE_FILES}/{stem}{mark}.{name}.txt"
            write_lines(folder / file, lines)
            files.setdefault(name, []).append(file)
    return files
