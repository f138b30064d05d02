"""`nhg run --dry-run`: what a run would read, use and reuse.

Nothing outlasts it. The specification, and any download, go to a temporary folder.
"""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from components.support.planning import RunSnapshot, TrainingStart, choose_start, plan_run
from components.support.run_paths import RunPaths
from data_prep.config import DataConfig
from data_prep.corpora.news_articles import CREDIT, fetch_default_data, is_default_data
from data_prep.inputs import check_inputs, open_source, with_given
from data_prep.preview import preview_text
from nhg_core.console import mask_credentials, safe_message
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import (
    backbone_fingerprint,
    is_hub_name,
    pinned,
)
from nhg_core.registry.config import RetrainConfig
from nhg_core.registry.format import Recipe
from nhg_core.registry.record import settings_yaml
from nhg_core.registry.store import Registry
from nhg_core.storage.paths import cache_folder
from pipelines.headline_pipeline import compile_pipeline
from pipelines.kfp_internals import PipelineWalk, step_name
from pipelines.local.cache import StepCache
from pipelines.local.runner import RunRequest, run_arguments, step_cache
from pipelines.settings import Settings


def describe_run(request: RunRequest) -> str:
    """Report what a run would do, or raise the `InputError` with which it would start."""
    paths, settings = request.resolve()
    cache = step_cache() if request.use_cache else None
    with (
        tempfile.TemporaryDirectory(prefix="nhg-") as scratch,
        _downloading_to(scratch) as hub_cache,
    ):
        data = paths.data or _default_data(scratch)
        check_inputs(data, settings.data, request.duc, request.splits)
        source = with_given(open_source(data, settings.data), paths.splits(), settings.data)
        preview = preview_text(source) if paths.data else f"  {CREDIT}\n{preview_text(source)}"
        file = Path(scratch, "pipeline.yaml")
        compile_pipeline(file, settings, request.image, request.gpus, is_local=True)
        given = paths._replace(data=data) if request.image else paths  # as a container is given it
        checkpoints = cache.checkpoints if cache else Path(scratch)
        arguments = run_arguments(given._asdict(), checkpoints, accept_data=request.accept_data)
        steps = _forecast(PipelineWalk(file, arguments), cache, hub_cache)
    width = max(map(len, steps))
    listed = "\n".join(f"  {name:<{width}}  {state}" for name, state in steps.items())
    return (
        f"Data\n{preview}\n\nSettings\n{_settings_text(settings)}\n\nSteps\n{listed}\n\n"
        f"Nothing was written. The run folder would be {request.out}"
    )


def _settings_text(settings: Settings) -> str:
    """The settings as YAML that `--config` reads, without credentials."""
    values = settings.model_dump(mode="json", exclude={"description", "cluster"})
    values["runtime"]["threads"] = settings.runtime.threads
    mask_credentials(values)
    return "\n".join(f"  {safe_message(line)}" for line in settings_yaml(values).splitlines())


def _forecast(walk: PipelineWalk, cache: StepCache | None, hub_cache: str) -> dict[str, str]:
    """What would become of each task, in an order in which they can run."""
    states = {}
    for name in walk.task_names():
        task, outputs = walk.task(name), None
        if not walk.may_be_cached(name):
            states[name] = "always runs"
            # The outputs of these two are in the keys of the steps that are cached.
            if task and task.step == "snapshot":
                outputs = _snapshot(task.arguments, hub_cache)._asdict()
            elif task and task.step == "check-data":
                outputs = _training_start(task.arguments)._asdict()
        elif task:
            outputs = cache.peek(task) if cache else None
            states[name] = "will run" if outputs is None else "cached"
        else:  # keys go by content, which only running the earlier steps shows
            may_hit = cache and cache.has_any(step_name(name))
            states[name] = "will run" + (", unless its inputs come out the same" if may_hit else "")
        if outputs is not None:
            walk.finish(name, outputs)
    return states


def _snapshot(arguments: Mapping[str, Any], hub_cache: str) -> RunSnapshot:
    """What the step `snapshot` would give. No registry is created."""
    return plan_run(
        RunPaths(**{name: arguments[name] for name in RunPaths._fields}),
        DataConfig.from_parameter(arguments["data_settings"]),
        RetrainConfig.model_validate_json(arguments["retrain_settings"]),
        *(json.loads(arguments[f"{step}_settings"]) for step in ("mle", "mrt", "tune")),
        read_only=True,
        fingerprint_backbone=partial(_backbone_fingerprint, hub_cache),
    )


def _training_start(arguments: Mapping[str, Any]) -> TrainingStart:
    """What the step `check-data` would give, without the check, which stores a baseline."""
    registry = Registry(url, may_be_new=True) if (url := arguments["registry"]) else None
    recipe = Recipe.model_validate_json(arguments["recipe"])
    return choose_start(registry, recipe, arguments["corpus"].path)


def _default_data(scratch: str) -> str:
    if stored := next(filter(is_default_data, map(str, cache_folder().glob("*.zip"))), None):
        return stored
    with patch.dict(os.environ, NHG_CACHE_DIR=scratch, PIP_NO_CACHE_DIR="1"):
        return fetch_default_data()


@contextmanager
def _downloading_to(scratch: str) -> Iterator[str]:
    """Keep downloads out of Hugging Face's caches. Yields the hub's real cache."""
    from huggingface_hub import constants

    hub_cache = constants.HF_HUB_CACHE
    with (
        patch.object(constants, "HF_HUB_CACHE", scratch),  # its variable is read only on import
        patch.dict(os.environ, HF_DATASETS_CACHE=scratch),
    ):
        yield hub_cache


def _backbone_fingerprint(hub_cache: str, name: str) -> str:
    from huggingface_hub import constants

    if not is_hub_name(name):
        return backbone_fingerprint(name)
    try:
        return pinned(name)
    except InputError:  # out of reach, so a run would take the commit that it has
        with patch.object(constants, "HF_HUB_CACHE", hub_cache):
            return pinned(name, prefer_cached=True)
