"""A run's record, which its first step begins and its last step completes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from components.support.planning import RunSnapshot
from components.support.run_paths import READ, RunPaths
from data_prep.config import DataConfig
from nhg_core.config import dotted_keys
from nhg_core.corpus.format import CorpusManifest, read_corpus_manifest
from nhg_core.credentials import find_credentials
from nhg_core.errors import InputError
from nhg_core.evaluation.format import BEST_MODEL, RUN
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.models.origin import read_origin
from nhg_core.provenance import run_software
from nhg_core.redaction import redact
from nhg_core.registry.format import Recipe
from nhg_core.registry.record import RunRecord
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import can_continue
from nhg_core.storage.digests import digest
from nhg_core.storage.text_files import is_web_address
from nhg_core.tracking.mlflow_run import TrackedRun
from nhg_core.training.config import TrainingConfig, result_keys


def whole_settings(data: str, mle: str, mrt: str, tune: str, **others: Any) -> dict[str, Any]:
    """All settings by group, from the steps' JSON, which may have been edited in Kubeflow's UI.

    `others` are the remaining groups. The `cluster.` keys decide no result, and are left out.
    """
    for_mle, for_mrt, for_tuning = map(json.loads, (mle, mrt, tune))
    groups = for_mrt | for_mle | {"decode": for_tuning["decode"]}
    groups["tune"] |= for_tuning["tune"]
    for_data = json.loads(data)
    if any(find_credentials(for_data.get("beam_options", []))):
        for_data["beam_options"] = []  # every runner gives the same corpus
    return {"data": for_data, **TrainingConfig(**groups).model_dump(mode="json"), **others}


def begin_record(paths: RunPaths, settings: dict[str, Any], plan: RunSnapshot) -> RunRecord:
    """What is known of a run before it has read its data."""
    pinned: dict[str, Any] = {"retrain.from_live": False, "retrain.hold_out_gate": plan.gate}
    if not (recipe := Recipe.model_validate_json(plan.recipe)).foreign_start:
        pinned["retrain.from_version"] = recipe.start
    for key, fingerprint in {"backbone": plan.backbone, "entailment": plan.entailment}.items():
        if fingerprint and is_hub_name(settings["model"][key]):
            pinned[f"model.{key}"] = fingerprint
    if start := settings["retrain"].get("from_registry"):
        settings = settings | {"retrain": settings["retrain"] | {"from_registry": redact(start)}}
    return RunRecord(
        sources={name: redact(url) for name, url in paths.given().items() if name in READ},
        fingerprint=plan.fingerprint,
        libraries=run_software(),
        settings=settings | {"data": _as_given(settings["data"], paths.data)},
        pinned=pinned,
    )


def complete_record(
    record: RunRecord, run: str, corpus: str, recipe: Recipe, registry: Registry | None
) -> RunRecord:
    """The record with the files that were read, and how the model in `run` came about."""
    record = record.with_training(read_origin(str(Path(run, BEST_MODEL))))
    record.files = CorpusManifest(**RUN.read_manifest(run)["corpus"]).inputs
    if not registry or recipe.foreign_start:
        return record
    start = recipe.start and registry.model_url(registry.history().versions[recipe.start])
    is_continued = start and can_continue(start, corpus)
    record.pinned["retrain.from_version"] = recipe.start if is_continued else None
    return record.starting_in(registry.url)


def tracked_run(record: RunRecord, registry: str) -> TrackedRun:
    """The run that `record` has just begun. Another attempt at the same work has the same key."""
    inputs = record.model_dump(exclude={"settings"})
    addresses = record.sources | ({"registry": redact(registry)} if registry else {})
    return TrackedRun(
        key=digest([inputs, addresses, result_keys(record.settings)]),
        params=addresses | dotted_keys(record.settings),
        tags={"nhg.fingerprint": record.fingerprint, "nhg.version": record.libraries["nhg"]},
    )


def _as_given(data: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The `data.` keys, without the defaults that a prepared corpus would refuse as demands."""
    with suppress(InputError):
        if source and not is_web_address(source):
            sentences = read_corpus_manifest(source).text.sentences
            given = DataConfig.from_parameter(json.dumps(data)).model_fields_set
            keys = given | {"sentences_as_context"}
            return {key: data[key] for key in data if key in keys} | {"sentences": sentences}
    return dict(data)
