"""`nhg run --dry-run`: what a run would read, use and reuse.

Nothing outlasts it. The specification, and any download, go to a temporary folder.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml

from components.check_data import check_data
from components.snapshot import snapshot
from data_prep.corpora.news_articles import CREDIT, fetch_default_data, is_default_data
from data_prep.inputs import check_inputs, open_source, with_given
from data_prep.preview import preview_text
from nhg_core.console import mask_credentials, safe_message
from nhg_core.errors import InputError
from nhg_core.models.backbone import source as backbones
from nhg_core.registry import data_check, store
from nhg_core.storage.folders import MANIFEST, FolderFormat, file_system
from nhg_core.storage.paths import cache_folder
from pipelines.headline_pipeline import compile_pipeline
from pipelines.kfp_internals import PipelineWalk, component_function, step_name
from pipelines.local.cache import StepCache
from pipelines.local.runner import RunRequest, run_arguments, step_cache
from pipelines.settings import Settings

# The steps that are never cached, and whose outputs are in the keys of those that are.
_PLANNING = {step.python_func.__name__: step.python_func for step in (snapshot, check_data)}


def describe_run(request: RunRequest) -> str:
    """Report what a run would do, or raise the `InputError` with which it would start."""
    paths, settings = request.resolve()
    cache = step_cache() if request.use_cache else None
    with tempfile.TemporaryDirectory(prefix="nhg-") as scratch, _writing_nothing(scratch):
        data = paths.data or _default_data(scratch)
        check_inputs(data, settings.data, request.duc, request.splits)
        source = with_given(open_source(data, settings.data), paths.splits(), settings.data)
        preview = preview_text(source) if paths.data else f"  {CREDIT}\n{preview_text(source)}"
        file = Path(scratch, "pipeline.yaml")
        compile_pipeline(file, settings, request.image, request.gpus)
        given = paths._replace(data=data) if request.image else paths  # as a container is given it
        checkpoints = cache.checkpoints if cache else Path(scratch)
        arguments = run_arguments(given._asdict(), checkpoints, accept_data=request.accept_data)
        steps = _forecast(PipelineWalk(file, arguments), cache)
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
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=inf)
    return "\n".join(f"  {safe_message(line)}" for line in text.splitlines())


def _forecast(walk: PipelineWalk, cache: StepCache | None) -> dict[str, str]:
    """What would become of each task, in an order in which they can run."""
    states = {}
    for name in walk.task_names():
        task, outputs = walk.task(name), None
        if not walk.may_be_cached(name):
            states[name] = "always runs"
            if task and (plan := _PLANNING.get(component_function(task.command))):
                outputs = plan(**task.arguments)._asdict()
        elif task:
            outputs = cache.peek(task) if cache else None
            states[name] = "will run" if outputs is None else "cached"
        else:  # keys go by content, which only running the earlier steps shows
            may_hit = cache and cache.has_any(step_name(name))
            states[name] = "will run" + (", unless its inputs come out the same" if may_hit else "")
        if outputs is not None:
            walk.finish(name, outputs)
    return states


def _default_data(scratch: str) -> str:
    if stored := next(filter(is_default_data, map(str, cache_folder().glob("*.zip"))), None):
        return stored
    with patch.dict(os.environ, NHG_CACHE_DIR=scratch, PIP_NO_CACHE_DIR="1"):
        return fetch_default_data()


@contextmanager
def _writing_nothing(scratch: str) -> Iterator[None]:
    """Let the planning steps run here, but neither write a registry nor fill the hub's cache."""
    from huggingface_hub import constants

    hub_cache, pinned, open_registry = (
        constants.HF_HUB_CACHE,
        backbones.pinned,
        store.Registry.__init__,
    )

    def pinned_or_cached(name: str, prefer_cached: bool = False) -> str:
        try:
            return pinned(name)
        except InputError:  # out of reach, so a run would take the commit that it has
            with patch.object(constants, "HF_HUB_CACHE", hub_cache):
                return pinned(name, prefer_cached=True)

    def open_even_if_new(registry: store.Registry, url: str, *, create: bool = False) -> None:
        fs, path = file_system(url)
        is_new = not fs.exists(f"{path}/{MANIFEST}")  # and so empty
        with patch.object(FolderFormat, "read_manifest") if is_new else ExitStack():
            open_registry(registry, url, create=create)

    patches: list[AbstractContextManager[Any]] = [
        patch.object(store, "create_exclusively", return_value=False),
        patch.object(store.Registry, "__init__", open_even_if_new),
        patch.object(data_check, "check_data"),  # it unpacks the corpus, and stores a baseline
        patch.object(backbones, "pinned", pinned_or_cached),
        patch.object(constants, "HF_HUB_CACHE", scratch),
        patch.dict(os.environ, HF_DATASETS_CACHE=scratch),
    ]
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        yield
