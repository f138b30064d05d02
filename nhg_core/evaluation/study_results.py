"""A study's results.json: the scores of its rows and the verdicts on its claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import CorpusManifest
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.format import STUDY
from nhg_core.evaluation.headline_folder import (
    HEADLINES,
    in_tokens,
    lead_headlines,
    open_headlines,
    references_digest,
    requested_sets,
)
from nhg_core.evaluation.records import ByMetric, Difference, Interval, ResultRecord, sample_of
from nhg_core.evaluation.study_spec import Comparison, RowSpec, TableSpec, lead_name
from nhg_core.evaluation.study_statistics import Scores, differences, intervals, verdict
from nhg_core.evaluation.study_winner import Contest, KeptModel, best_model, contest
from nhg_core.logs import log
from nhg_core.models.origin import Origin
from nhg_core.scoring.corpus_scores import percentage_array
from nhg_core.scoring.protocols import PROTOCOLS, signature
from nhg_core.scoring.rouge import METRICS
from nhg_core.text.config import TextConfig


class StudySet(ResultRecord):
    """A set that a study scores."""

    protocol: str
    items: int
    signature: str
    sample_of: int | None = None  # the size of the whole set, where the items are a sample


class RowScores(ByMetric[float]):
    """A row's mean scores on one set, over its seeds. Lengths are of the uncut headlines."""

    intervals: ByMetric[Interval]
    by_seed: list[ByMetric[float]]
    mean_words: float
    mean_bytes: float
    over_limit: float | None  # the percentage of headlines, where the row has a limit


class RowResult(ResultRecord):
    """One row of a study's table."""

    name: str
    not_measured: str | None  # the reason
    note: str | None  # the caveat of a backbone, or of approximate graphs
    approximate_graphs: bool = False  # whether it read those in place of real AMR graphs
    bytes: int | None  # where scoring cuts a headline
    paper: dict[str, ByMetric[float]]  # the published figures, by set
    parameters: int | None
    training_minutes: float | None
    runs: list[dict[str, Any]]  # by seed: `model`, `decode` and `origin`, as manifests hold them
    scores: dict[str, RowScores]  # by set
    headlines: dict[str, list[str]]  # by set and seed, the files that `write_study` has written


class ClaimResult(ResultRecord):
    """The verdict on one set on the claim that one row scores higher than another."""

    better: str
    than: str
    claim: str | None
    metrics: list[str]
    set: str
    verdict: str
    tests: dict[str, Difference]  # by metric; none where a row was not measured


class StudyResults(ResultRecord):
    """The content of a study's results.json, from which every table is made."""

    format_version: int
    code_version: str
    title: str
    note: str
    preset: str
    seeds: list[int]
    sets: dict[str, StudySet]
    rows: list[RowResult]
    comparisons: list[ClaimResult]
    contests: list[Contest] = Field(default_factory=list)  # for each set and byte limit
    kept: KeptModel | None = None


class EvaluatedStudy(NamedTuple):
    """All that `nhg_core.reports.study_folder.write_study` stores."""

    results: StudyResults
    headlines: list[list[dict[str, list[str]]]]  # by row, seed and set
    corpus: CorpusManifest


@dataclass(frozen=True)
class _DecodedRow:
    spec: RowSpec
    headlines: list[dict[str, list[str]]] = field(default_factory=list)  # by seed and set
    manifests: list[dict[str, Any]] = field(default_factory=list)  # by seed; the lead has none
    not_measured: str | None = None  # the reason


def evaluate_study(spec: TableSpec, corpus_url: str, decoded: Path) -> EvaluatedStudy:
    """Score a study's rows and test its claims. `decoded` has a headline folder under each key."""
    with open_corpus(corpus_url) as corpus:
        stored = requested_sets(corpus, spec.sets, spec.validation_size, spec.test_size)
        sets = [items.load() for items in stored]
    rows = list(_decoded_rows(spec, sets, decoded, corpus.manifest.text))
    log.info("tabulate: scoring %d rows", len(rows))
    scores = {
        items.name: {row.spec.name: _scores(row, items) for row in rows if not row.not_measured}
        for items in sets
    }
    measured: dict[int | None, list[RowSpec]] = {}  # by limit
    for row in rows:
        if not row.not_measured:
            measured.setdefault(row.spec.bytes, []).append(row.spec)
    results = StudyResults(
        format_version=STUDY.version,
        code_version=__version__,
        **spec.model_dump(include={"title", "note", "preset", "seeds"}),
        sets={
            items.name: StudySet(
                protocol=items.protocol,
                items=items.size,
                signature=signature(PROTOCOLS[items.protocol], items.references, items.name),
                sample_of=sample_of(items.size, whole.total),
            )
            for items, whole in zip(sets, stored, strict=True)
        },
        rows=[_row_result(row, sets, scores) for row in rows],
        comparisons=[
            _test_claim(comparison, name, by_row)
            for name, by_row in scores.items()
            for comparison in spec.comparisons
        ],
        contests=[
            contest(name, limit, {row.name: by_row[row.name] for row in rivals})
            for name, by_row in scores.items()
            for limit, rivals in measured.items()
            if len(rivals) > 1
        ],
        kept=_kept(measured, scores.get("validation"), spec.seeds) if spec.keep else None,
    )
    return EvaluatedStudy(results, [row.headlines for row in rows], corpus.manifest)


def _decoded_rows(
    spec: TableSpec, sets: Sequence[EvaluationSet], decoded: Path, text: TextConfig
) -> Iterator[_DecodedRow]:
    """The study's rows, with a lead baseline before the first row of each byte limit."""
    references, limits = references_digest(sets), set()
    for row in spec.rows:
        if row.bytes not in limits:
            limits.add(row.bytes)
            lead = RowSpec(name=lead_name(row.bytes), keys=(), bytes=row.bytes)
            yield _DecodedRow(lead, [{items.name: lead_headlines(items) for items in sets}])
        folders = [str(decoded / key) for key in row.keys]
        manifests = list(map(HEADLINES.read_manifest, folders))
        if reason := manifests[0].get("not_measured"):
            yield _DecodedRow(row, not_measured=reason)
        elif manifests[0]["references"] != references:
            yield _DecodedRow(row, not_measured="its data. settings give it other test items")
        else:
            yield _DecodedRow(row, [_read(folder, text) for folder in folders], manifests)


def _read(folder: str, text: TextConfig) -> dict[str, list[str]]:
    """A row's headlines in tokens, so that all rows are scored against the same references."""
    with open_headlines(folder) as headlines:
        return {name: list(lines) for name, lines in in_tokens(headlines, text).items()}


def _scores(row: _DecodedRow, items: EvaluationSet) -> Scores:
    """Only headlines are cut at the row's limit: ROUGE's own -b cuts references too."""

    def cut(text: str) -> str:
        return text.encode()[: row.spec.bytes].decode(errors="ignore")

    by_seed = (list(map(cut, by_set[items.name])) for by_set in row.headlines)
    arrays = [percentage_array(lines, items.references, items.protocol) for lines in by_seed]
    return np.stack(arrays)


def _row_result(
    row: _DecodedRow, sets: Sequence[EvaluationSet], scores: Mapping[str, Mapping[str, Scores]]
) -> RowResult:
    origins = [Origin.model_validate(manifest["origin"]) for manifest in row.manifests]
    keys = ("model", "decode", "origin")
    return RowResult(
        name=row.spec.name,
        not_measured=row.not_measured,
        note=origins[0].note if origins else None,
        approximate_graphs=any(origin.approximate_graphs for origin in origins),
        bytes=row.spec.bytes,
        paper={name: ByMetric[float].of(figures) for name, figures in row.spec.paper.items()},
        parameters=origins[0].parameters if origins else None,
        training_minutes=fmean(map(_minutes, origins)) if origins else None,
        runs=[{key: manifest[key] for key in keys} for manifest in row.manifests],
        scores={
            items.name: _row_scores(row, items, scores[items.name][row.spec.name])
            for items in sets
            if not row.not_measured
        },
        headlines={},
    )


def _row_scores(row: _DecodedRow, items: EvaluationSet, scores: Scores) -> RowScores:
    lines = [line for by_set in row.headlines for line in by_set[items.name]]
    sizes, limit = [len(line.encode()) for line in lines], row.spec.bytes
    return RowScores.of(
        scores.mean(axis=(0, 1)).tolist(),
        intervals=ByMetric[Interval].of(intervals(scores)),
        by_seed=list(map(ByMetric[float].of, scores.mean(axis=1).tolist())),
        mean_words=fmean(map(PROTOCOLS[items.protocol].length, lines)),
        mean_bytes=fmean(sizes),
        over_limit=100 * fmean(size > limit for size in sizes) if limit else None,
    )


def _minutes(origin: Origin | None) -> float:
    """The training time of a stage and of those that it started from, with their validations."""
    if origin is None:
        return 0.0
    return max((point.minutes for point in origin.history), default=0.0) + _minutes(origin.parent)


def _kept(
    by_limit: Mapping[int | None, list[RowSpec]],
    validation: Mapping[str, Scores] | None,
    seeds: Sequence[int],
) -> KeptModel | None:
    """The best model under the loosest limit. No test set has a say, so its scores stay fair."""
    trained = [row for rows in by_limit.values() for row in rows if row.keys]
    if not (trained and validation):
        log.warning("no model is kept, since none was scored on a validation set")
        return None
    loosest = max(row.bytes or inf for row in trained)
    keys = {row.name: row.keys for row in trained if (row.bytes or inf) == loosest}
    name, position = best_model({name: validation[name] for name in keys})
    return KeptModel(row=name, seed=seeds[position], key=keys[name][position])


def _test_claim(comparison: Comparison, set_name: str, scores: Mapping[str, Scores]) -> ClaimResult:
    tests: dict[str, Difference] = {}
    if {comparison.better, comparison.than} <= scores.keys():
        gains = differences(scores[comparison.better], scores[comparison.than])
        tests = dict(zip(METRICS, gains, strict=True))
    outcome = verdict(tests, comparison.metrics) if tests else "not measured"
    return ClaimResult(**comparison.model_dump(), set=set_name, verdict=outcome, tests=tests)
