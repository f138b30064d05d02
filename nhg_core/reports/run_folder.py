"""The evaluation step: scores, report, headlines and the better model, in one folder."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nhg_core.analysis.examples import analyse
from nhg_core.analysis.summary import summarise
from nhg_core.analysis.word_maps import WordMap, word_maps
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.reading import open_corpus
from nhg_core.decoding.headline_folder import read_headlines, write_lines
from nhg_core.decoding.lead import lead_headlines
from nhg_core.logs import log
from nhg_core.models.format import MODEL, TENSORBOARD
from nhg_core.reports.analysis_folder import write_analysis
from nhg_core.reports.examples import middle_rows, shown_set
from nhg_core.reports.facts import run_facts
from nhg_core.reports.figures import backbone_note, is_trained
from nhg_core.reports.html import Findings, render_report
from nhg_core.reports.matched_length import line_up, matched_table
from nhg_core.reports.metrics import better_stage, evaluate
from nhg_core.reports.run_format import BEST_MODEL, HEADLINE_FILES, METRICS_FILE, REPORT, RUN
from nhg_core.storage.folders import local_copy

_MAPS = 6


class Stage(NamedTuple):
    model_url: str
    headlines_url: str


class Evaluation(NamedTuple):
    metrics: dict[str, Any]
    report: str


def write_run(
    corpus_url: str, stages: Mapping[str, Stage], matched_url: str | None, data_name: str, out: str
) -> Evaluation:
    """`stages` are "mle" and "mrt", and `matched_url` holds MLE's headlines at MRT's lengths.

    A run without MRT has neither. `data_name` says in the report where the articles came from.
    """
    decoded = {name: read_headlines(stage.headlines_url) for name, stage in stages.items()}
    with open_corpus(corpus_url) as corpus:
        sets = corpus.reported_sets(len(decoded["mle"].get("validation", ())))
    headlines = {"lead": {items.name: lead_headlines(items) for items in sets}, **decoded}
    log.info("evaluate: scoring %s", ", ".join(headlines))
    origins = {name: MODEL.read_manifest(it.model_url)["origin"] for name, it in stages.items()}
    matched = line_up(sets, read_headlines(matched_url), headlines["mrt"]) if matched_url else []
    notes = {name: backbone_note(origin) for name, origin in origins.items()}
    metrics = evaluate(sets, headlines, matched, notes)
    best = metrics["model"] = better_stage(metrics)
    metrics["backbone"] = origins[best].get("backbone")
    metrics["trained"] = is_trained(origins[best])
    histories = {name: origin["history"] for name, origin in origins.items()}
    facts = run_facts(data_name, corpus.manifest, origins, best)
    examples = {it.name: analyse(it, {s: decoded[s][it.name] for s in stages}) for it in sets}
    summaries = {it.name: summarise(examples[it.name], it.protocol) for it in sets}
    maps = _sample_maps(
        shown_set(sets), stages if metrics["trained"] else {best: stages[best]}, decoded
    )
    report = render_report(metrics, sets, Findings(examples, summaries, maps), histories, facts)

    with RUN.publishing(out) as folder:
        (folder / HEADLINE_FILES).mkdir()
        for system, by_set in headlines.items():
            for name, lines in by_set.items():
                write_lines(folder / HEADLINE_FILES / f"{system}.{name}.txt", lines)
        for it in matched:
            write_lines(folder / HEADLINE_FILES / f"matched.{it.items.name}.tsv", matched_table(it))
        write_analysis(folder, examples, summaries)
        for name, stage in stages.items():
            with local_copy(stage.model_url) as model:
                if (model / TENSORBOARD).is_dir():  # rules leave no logs
                    shutil.copytree(model / TENSORBOARD, folder / TENSORBOARD, dirs_exist_ok=True)
                if name == best:
                    without_logs = shutil.ignore_patterns(TENSORBOARD)
                    shutil.copytree(
                        model, folder / BEST_MODEL, ignore=without_logs, copy_function=_link
                    )
        text = json.dumps(metrics, indent=2, ensure_ascii=False) + "\n"
        (folder / METRICS_FILE).write_text(text, encoding="utf-8")
        (folder / REPORT).write_text(report, encoding="utf-8")
        RUN.write_manifest(folder, {"corpus": corpus.manifest.model_dump(mode="json")})
    return Evaluation(metrics, report)


def _sample_maps(
    items: EvaluationSet,
    stages: Mapping[str, Stage],
    headlines: Mapping[str, Mapping[str, Sequence[str]]],
) -> dict[int, dict[str, WordMap]]:
    """By line and stage."""
    rows = middle_rows(len(items.sources), _MAPS)
    maps: dict[int, dict[str, WordMap]] = {row + 1: {} for row in rows}
    for name, stage in stages.items():
        listed = [headlines[name][items.name][row] for row in rows]
        for row, found in zip(
            rows, word_maps(stage.model_url, items.take(rows), listed), strict=True
        ):
            maps[row + 1][name] = found
    return maps


def _link(source: str, target: str) -> None:
    """No artifact changes once it is written, so two can share a gigabyte of weights."""
    try:
        os.link(source, target)
    except OSError:  # another disk, or one without hard links
        shutil.copy2(source, target)
