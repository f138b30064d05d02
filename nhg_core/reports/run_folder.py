"""The evaluation step: scores, report, headlines and the better model, in one folder."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from nhg_core.corpus.evaluation_set import ReportedSet, spread
from nhg_core.corpus.reading import open_corpus
from nhg_core.corpus.stored_set import StoredSet
from nhg_core.evaluation.analysis import AnalysedExample, analyse, summarise, write_analysis
from nhg_core.evaluation.config import (
    ANALYSIS_SIZE,
    BEST_MODEL,
    HEADLINE_FILES,
    METRICS_FILE,
    REPORT,
    RUN,
)
from nhg_core.evaluation.headline_folder import (
    HeadlineFiles,
    lead_headlines,
    open_headlines,
    read_headlines,
    write_lines,
)
from nhg_core.evaluation.metrics import (
    better_stage,
    evaluate,
    headlines_at,
    line_up,
    matched_table,
    middle_rows,
    shown_set,
)
from nhg_core.evaluation.word_maps import WordMap, word_maps
from nhg_core.logs import log
from nhg_core.models.format import MODEL, TENSORBOARD, backbone_note
from nhg_core.reports.formatting import is_trained
from nhg_core.reports.run_report import AnalysisResults, render_report, run_facts
from nhg_core.storage.folders import local_copy

_MAPS = 6


class SystemFolders(NamedTuple):
    model_url: str
    headlines_url: str


class Evaluation(NamedTuple):
    metrics: dict[str, Any]
    report: str


def write_run(
    corpus_url: str,
    stages: Mapping[str, SystemFolders],
    matched_url: str | None,
    data_name: str,
    out: str,
    analysis_size: int = ANALYSIS_SIZE,
) -> Evaluation:
    """`stages` are "mle" and "mrt", and `matched_url` holds MLE's headlines at MRT's lengths.

    A run without MRT has neither. `data_name` says in the report where the articles came from.
    Every item is scored, and an even sample of `analysis_size` from each set is analysed.
    """
    origins = {name: MODEL.read_manifest(it.model_url)["origin"] for name, it in stages.items()}
    with open_corpus(corpus_url) as corpus, RUN.publishing(out) as folder:
        files = folder / HEADLINE_FILES
        files.mkdir()
        decoded = {name: _copied(it.headlines_url, files, name) for name, it in stages.items()}
        sets = corpus.reported_sets(*decoded["mle"].set_sizes())
        headlines = {"lead": _leads(sets, files), **decoded}
        log.info("evaluate: scoring %s", ", ".join(headlines))
        matched = line_up(sets, read_headlines(matched_url), decoded["mrt"]) if matched_url else []
        for it in matched:
            write_lines(files / f"matched.{it.items.name}.tsv", matched_table(it))
        notes = {name: backbone_note(origin) for name, origin in origins.items()}
        metrics = evaluate(sets, headlines, matched, notes, analysis_size)
        best = metrics["model"] = better_stage(metrics)
        metrics["backbone"] = origins[best].get("backbone")
        metrics["trained"] = is_trained(origins[best])

        mapped = stages if metrics["trained"] else {str(best): stages[best]}
        maps = _sample_maps(shown_set(sets), mapped, decoded)
        examples = {it.name: _analysed(it, decoded, analysis_size) for it in sets}
        summaries = {it.name: summarise(examples[it.name], it.protocol, it.total) for it in sets}
        write_analysis(folder, examples, summaries)
        histories = {name: origin["history"] for name, origin in origins.items()}
        facts = run_facts(data_name, corpus.manifest, origins, best)
        report = render_report(
            metrics, sets, AnalysisResults(examples, summaries, maps), histories, facts
        )

        _copy_models(stages, best, folder)
        text = json.dumps(metrics, indent=2, ensure_ascii=False) + "\n"
        (folder / METRICS_FILE).write_text(text, encoding="utf-8")
        (folder / REPORT).write_text(report, encoding="utf-8")
        RUN.write_manifest(folder, {"corpus": corpus.manifest.model_dump(mode="json")})
    return Evaluation(metrics, report)


def _copied(url: str, folder: Path, system: str) -> HeadlineFiles:
    with open_headlines(url) as decoded:
        files = {name: folder / f"{system}.{name}.txt" for name in decoded}
        for name, file in files.items():
            shutil.copyfile(decoded.files[name], file)
    return HeadlineFiles(files)


def _leads(sets: Sequence[StoredSet], folder: Path) -> HeadlineFiles:
    files = {items.name: folder / f"lead.{items.name}.txt" for items in sets}
    for items in sets:
        write_lines(files[items.name], chain.from_iterable(map(lead_headlines, items.chunks())))
    return HeadlineFiles(files)


def _analysed(
    items: StoredSet, headlines: Mapping[str, HeadlineFiles], size: int
) -> list[AnalysedExample]:
    rows = spread(items.size, size)
    return analyse(items.take(rows), headlines_at(headlines, items.name, rows), rows)


def _sample_maps(
    items: ReportedSet, stages: Mapping[str, SystemFolders], headlines: Mapping[str, HeadlineFiles]
) -> dict[int, dict[str, WordMap]]:
    """By line and stage."""
    rows = middle_rows(items.size, _MAPS)
    sample, listed = items.take(rows), headlines_at(headlines, items.name, rows)
    maps: dict[int, dict[str, WordMap]] = {row + 1: {} for row in rows}
    for name, stage in stages.items():
        for row, found in zip(rows, word_maps(stage.model_url, sample, listed[name]), strict=True):
            maps[row + 1][name] = found
    return maps


def _copy_models(stages: Mapping[str, SystemFolders], best: str, folder: Path) -> None:
    """The better model, and the logs of both."""
    for name, stage in stages.items():
        with local_copy(stage.model_url) as model:
            if (model / TENSORBOARD).is_dir():  # rules leave no logs
                shutil.copytree(model / TENSORBOARD, folder / TENSORBOARD, dirs_exist_ok=True)
            if name == best:
                without_logs = shutil.ignore_patterns(TENSORBOARD)
                shutil.copytree(
                    model, folder / BEST_MODEL, ignore=without_logs, copy_function=_link
                )


def _link(source: str, target: str) -> None:
    """No artifact changes once it is written, so two can share a gigabyte of weights."""
    try:
        os.link(source, target)
    except OSError:  # another disk, or one without hard links
        shutil.copy2(source, target)
