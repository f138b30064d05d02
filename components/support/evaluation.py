"""The work of `nhg evaluate`, on this machine or as a step: from any articles to a run folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from components.support.evaluation_request import (
    DEFAULT_MODEL,
    LIVE,
    PREVIOUS,
    EvaluationRequest,
    EvaluationSettings,
)
from components.support.run_paths import RunPaths
from data_prep.corpora.headline_files import aligned_headlines, first_shifted_row
from data_prep.corpora.scored_rows import ScoredRow, read_scored_rows, training_hashes
from data_prep.inputs import chosen_columns, open_source
from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet, evenly_spaced_rows
from nhg_core.corpus.format import CorpusManifest, Counts
from nhg_core.corpus.overlap import Hashes, is_among
from nhg_core.corpus.summary import format_counts
from nhg_core.errors import InputError
from nhg_core.evaluation.comparison import Entrant, compared_systems
from nhg_core.evaluation.evaluate import evaluate_systems
from nhg_core.evaluation.format import BEST_MODEL, RUN
from nhg_core.evaluation.metrics import RowCounts, RunMetrics
from nhg_core.evaluation.systems import REFERENCE, UNTRAINED
from nhg_core.logs import log
from nhg_core.models.backbone.source import DEFAULT_BACKBONE, is_hub_name, pretrained_folder
from nhg_core.models.format import read_trained_on
from nhg_core.models.origin import read_origin
from nhg_core.redaction import redact
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import text_settings
from nhg_core.reports.run_folder import write_run
from nhg_core.reports.run_report import render_report
from nhg_core.scoring.input_checks import Column, check_columns
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.storage.digests import digest
from nhg_core.storage.folders import file_system, reaching
from nhg_core.text.language import Language

_TRAINED_ON = "trained_on"  # the reason for leaving out a row that a model has learnt


class Evaluation(NamedTuple):
    """What an evaluation found, and its report as HTML."""

    metrics: RunMetrics
    report: str


class _Learnt(NamedTuple):
    """The articles that a model was trained on."""

    hashes: Hashes
    sentences: int | None  # that it read of each


def evaluate_data(
    paths: RunPaths, request: EvaluationRequest, settings: EvaluationSettings
) -> Evaluation:
    """Score the request's systems on the rows of `paths.data`, and write `paths.out`.

    Every input is checked before the first model writes, which may take long.
    """
    if not (paths.data and paths.out):
        raise InputError("an evaluation needs --data for its articles and --out for its report")
    request.check_paths(paths)
    _check_destination(paths.out)
    raw = open_source(paths.data, settings.data)
    for line in chosen_columns(raw):
        log.info("evaluate: %s", line)
    data, language = read_scored_rows(raw, paths.data), raw.text.language
    files = {
        name: aligned_headlines(url, data, paths.data, settings.data)
        for name, url in request.headlines.items()
    }
    notes = {}
    for name, lines in files.items():
        _check_as_score_does(request.headlines[name], lines, data.rows, language)
        if number := first_shifted_row(lines, data.rows):
            notes[name] = (
                f"From about row {number:,}, the headlines of {name} fit the neighbouring "
                "articles: its file may lack a line there, or have one too many."
            )
            log.warning(notes[name])

    with ExitStack() as stack:
        entrants, learnt = _models(request, paths.registry, stack)
        unseen, trained_on = _unseen(data.rows, learnt)
        chosen = evenly_spaced_rows(len(unseen), settings.evaluate.test_size or len(unseen))
        positions = [unseen[index] for index in chosen]
        rows = [data.rows[position] for position in positions]
        for name, lines in files.items():
            source = f"the file {redact(request.headlines[name])}"
            own = [lines[position] for position in positions]
            entrants[name] = Entrant(source, own, note=notes.get(name))
        articles, items = _test_set(rows, language)
        systems = compared_systems(entrants, items, articles, settings.runtime, request.entailment)

    sections = [row.record.section for row in rows]
    test = replace(LazyEvaluationSet.of(items), total=len(unseen), sections=sections)
    results = evaluate_systems([test], systems, analysis_size=settings.evaluate.analysis_size)
    seen = len(data.rows) - len(unseen)
    left_out = data.dropped | ({_TRAINED_ON: seen} if seen else {})
    results.metrics.rows = RowCounts(
        read=data.total, scored=len(rows), left_out=left_out, trained_on=trained_on
    )
    manifest = CorpusManifest(
        fingerprint=digest([items.sources, items.references]),
        text=raw.text,
        settings=settings.data.model_dump(mode="json", exclude={"beam_options"}),
        counts=Counts(read=data.total, kept={items.name: len(unseen)}, dropped=left_out),
    )
    report = render_report(results, manifest, redact(paths.data))
    numbers = (f"{line}\t{row.number}" for line, row in enumerate(rows, 1))
    beside = {
        f"{REFERENCE}.{items.name}.txt": [row.reference for row in rows],
        f"rows.{items.name}.tsv": ["line\trow", *numbers],
    }
    write_run(results, report, manifest, paths.out, beside)
    return Evaluation(results.metrics, report)


def _check_destination(out: str) -> None:
    RUN.check_destination(out)
    fs, path = file_system(out)
    with reaching("read", out):
        if fs.exists(f"{path}/{BEST_MODEL}"):
            raise InputError(
                f"--out {out} is a training run, whose model would be lost: choose another folder"
            )


def _check_as_score_does(
    url: str, lines: Sequence[str], rows: Sequence[ScoredRow], language: Language
) -> None:
    column = Column(url, lines, lambda index: f"{url}, the headline of row {rows[index].number}")
    check_columns([column], [], PROTOCOLS[language.protocol])


def _models(
    request: EvaluationRequest, registry_url: str, stack: ExitStack
) -> tuple[dict[str, Entrant], dict[str, _Learnt]]:
    """The models by name, and what those that NHG trained have learnt from."""
    entrants, folders = {}, {}
    if request.versions:
        registry = Registry(registry_url)
        history = registry.history()
        for name, wanted in request.versions.items():
            special = {LIVE: history.live, PREVIOUS: history.previous}
            number = special[wanted] if wanted in special else int(wanted)
            if number is None:
                raise InputError(f"{registry.url} has no {wanted} version: see `nhg models list`")
            version = registry.usable_version(number)
            copy = stack.enter_context(registry.checked_copy(version))
            folders[name] = registry.model_url(version)
            source = f"version {number} of {redact(registry.url)}"
            entrants[name] = Entrant(source, model_url=str(copy))
    for name, url in request.models.items():
        from nhg_core.models.pretrained import is_pretrained  # imports torch

        if url == DEFAULT_MODEL and is_hub_name(url):  # a folder of that name comes first
            url = DEFAULT_BACKBONE
        if is_pretrained(url):
            if is_hub_name(url):
                stack.enter_context(pretrained_folder(url))
            entrants[name] = Entrant(f"the untrained backbone {redact(url)}", model_url=url)
        else:
            folders[name] = url
            entrants[name] = Entrant(f"the model {redact(url)}", model_url=url)
    learnt = {}
    for name, url in folders.items():
        origin = read_origin(url)
        if not origin.is_trained or origin.objective == UNTRAINED:
            continue
        if (hashes := read_trained_on(url)).size:
            learnt[name] = _Learnt(hashes, text_settings(url).sentences)
        else:
            note = f"{name} has no record of its training articles, so it may have seen these."
            entrants[name] = replace(entrants[name], note=note)
    return entrants, learnt


def _unseen(
    rows: Sequence[ScoredRow], learnt: Mapping[str, _Learnt]
) -> tuple[list[int], dict[str, int]]:
    """The positions of the rows that no model was trained on, and how many each model knows."""
    hashes = cache(partial(training_hashes, rows))
    is_seen, counts = np.zeros(len(rows), dtype=bool), {}
    for name, known in learnt.items():
        is_known = is_among(hashes(known.sentences), known.hashes)
        is_seen |= is_known
        counts[name] = int(is_known.sum())
    if is_seen.all():
        raise InputError(
            f"no row is left to score, since the models were trained on all {len(rows):,} "
            f"({format_counts(counts)}): give newer articles"
        )
    if is_seen.any():
        log.info(f"evaluate: leaving out {is_seen.sum():,} rows that a model was trained on")
    return list(compress(range(len(rows)), ~is_seen)), counts


def _test_set(rows: Sequence[ScoredRow], language: Language) -> tuple[list[str], EvaluationSet]:
    """What the models are given, and the set against which headlines are scored and checked."""
    articles, stories = map(list, zip(*(row.texts() for row in rows), strict=True))
    references = [row.reference for row in rows]
    grouped: list[tuple[str, ...]] = [(text,) for text in references]
    items = EvaluationSet("test", stories, grouped, language.protocol, corpus_language=language)
    if rows[0].is_tokenized:
        return articles, items
    return articles, replace(items, texts=stories, reference_texts=references).as_written()
