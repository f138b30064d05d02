"""`nhg run --dry-run`: what a run would read, use and reuse.

Nothing outlasts it. The specification, and any download, go to a temporary folder.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from graphlib import TopologicalSorter
from math import inf
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml
from kfp.components import load_component_from_file
from kfp.local.io import IOStore
from kfp.local.orchestrator.orchestrator_utils import OrchestratorUtils
from kfp.local.utils import struct_to_executor_spec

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
from pipelines.local.cache import StepCache
from pipelines.local.containers import with_absolute_backbone
from pipelines.local.runner import check_run, local_paths, run_arguments, step_cache
from pipelines.settings import Settings

# The steps that are never cached, and whose outputs are in the keys of those that are.
_PLANNING = {step.python_func.__name__: step.python_func for step in (snapshot, check_data)}


def describe_run(
    data: str | None,
    duc: str | None,
    out: str,
    settings: Settings,
    *,
    registry: str | None = None,
    splits: Mapping[str, str] | None = None,
    accept_data: bool = False,
    image: str | None = None,
    gpus: int = 0,
    use_cache: bool = True,
) -> str:
    """The report, or the `InputError` with which `run_locally` would start."""
    places = local_paths(data, duc, registry, splits)
    settings = with_absolute_backbone(settings)
    check_run(places, out, settings)
    cache = step_cache() if use_cache else None
    with tempfile.TemporaryDirectory(prefix="nhg-") as scratch, _writing_nothing(scratch):
        data = places.data or _default_data(scratch)
        check_inputs(data, settings.data, duc, splits)
        source = with_given(open_source(data, settings.data), places.splits(), settings.data)
        preview = preview_text(source) if places.data else f"  {CREDIT}\n{preview_text(source)}"
        compile_pipeline(file := Path(scratch, "pipeline.yaml"), settings, image, gpus)
        given = places._replace(data=data) if image else places  # as a container is given it
        checkpoints = cache.checkpoints if cache else Path(scratch)
        arguments = run_arguments(given._asdict(), checkpoints, accept_data=accept_data)
        steps = _forecast(load_component_from_file(str(file)).pipeline_spec, arguments, cache)
    width = max(map(len, steps))
    listed = "\n".join(f"  {name:<{width}}  {state}" for name, state in steps.items())
    return (
        f"Data\n{preview}\n\nSettings\n{_settings_text(settings)}\n\nSteps\n{listed}\n\n"
        f"Nothing was written. The run folder would be {out}"
    )


def _settings_text(settings: Settings) -> str:
    """As `--config` reads them."""
    values = settings.model_dump(mode="json", exclude={"description", "cluster"})
    values["runtime"]["threads"] = settings.runtime.threads
    mask_credentials(values)
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=inf)
    return "\n".join(f"  {safe_message(line)}" for line in text.splitlines())


def _forecast(spec: Any, arguments: Mapping[str, Any], cache: StepCache | None) -> dict[str, str]:
    """What would become of each task, in an order in which they can run."""
    tasks, known = spec.root.dag.tasks, IOStore()
    inputs = spec.root.input_definitions
    for name, value in OrchestratorUtils.join_user_inputs_and_defaults(arguments, inputs).items():
        known.put_parent_input(name, value)
    executors = spec.deployment_spec["executors"]
    shared = {"components": spec.components, "io_store": known}
    shared["executors"] = {name: struct_to_executor_spec(it) for name, it in executors.items()}
    order = TopologicalSorter({name: tasks[name].dependent_tasks for name in sorted(tasks)})
    states, settled = {}, set[str]()
    for name in order.static_order():
        task, outputs = tasks[name], None
        has_inputs = settled.issuperset(task.dependent_tasks)
        if not task.caching_options.enable_cache:
            states[name] = "always runs"
            label = spec.components[task.component_ref.name].executor_label
            if has_inputs and (
                plan := _PLANNING.get(shared["executors"][label].container.args[-1])
            ):
                given = OrchestratorUtils.make_task_arguments(task.inputs, known)
                outputs = plan(**given)._asdict()
        elif has_inputs:
            outputs = cache.peek({"task_spec": task, **shared}) if cache else None
            states[name] = "will run" if outputs is None else "cached"
        else:  # keys go by content, which only running the earlier steps shows
            may_hit = cache and cache.has_any(task)
            states[name] = "will run" + (", unless its inputs come out the same" if may_hit else "")
        if outputs is not None:
            settled.add(name)
            for key, value in outputs.items():
                known.put_task_output(name, key, value)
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
