"""Runs the compiled pipeline on this machine, with kfp's local runner."""

import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from fsspec.implementations.local import LocalFileSystem
from kfp import local
from kfp.components import load_component_from_file
from pydantic import TypeAdapter

from components.places import Places, check_places
from data_prep.default_data import fetch_default_data
from data_prep.inputs import is_local
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.registry.format import Decision
from nhg_core.registry.store import Registry
from nhg_core.reports.publishing import publish_run
from nhg_core.reports.run_format import METRICS_FILE, RUN
from nhg_core.storage.folders import MANIFEST, file_system
from nhg_core.storage.places import cache_folder
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import Settings
from pipelines.step_backbone import container_access, with_absolute_backbone
from pipelines.step_cache import StepCache
from pipelines.step_output import StepOutput
from pipelines.step_process import starting_steps


class Outcome(NamedTuple):
    metrics: dict[str, Any]
    decision: Decision | None


def run_locally(
    data: str | None,
    duc: str | None,
    out: str,
    settings: Settings,
    verbose: bool = False,
    *,
    registry: str | None = None,
    image: str | None = None,
    gpus: int = 0,
    use_cache: bool = True,
) -> Outcome:
    """Publish the run folder at `out`. With `image`, each step runs in a container."""
    if image and not data:
        data = fetch_default_data()  # a container would download it anew, if it could
    places = Places(
        data=_absolute(data) if data and is_local(data) else data or "",
        duc=_absolute(duc or ""),
        registry=_absolute(registry or ""),
    )
    settings = with_absolute_backbone(settings)
    backbone = settings.model.backbone
    RUN.check_destination(out)
    check_places(places._replace(out=out), settings.retrain, backbone)
    cache = StepCache(cache_folder() / "steps") if use_cache else None
    with ExitStack() as stack:
        if cache:
            stack.enter_context(cache.in_use())
            work = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=cache.scratch)))
        else:
            work = stack.enter_context(_workspace(out))
        specification = work / "pipeline.yaml"
        compile_pipeline(specification, settings, image, gpus)
        if places.registry:  # now, so that a container is given this folder and not its parent
            Registry(places.registry, create=True)
        shared = [str(cache.folder if cache else work)]
        shared += [place for place in places if "://" in place or os.path.isabs(place)]
        paths, variables = container_access(backbone if image else None)
        # `out` stays empty and is published from here, so that no container needs its parent.
        places = places._replace(checkpoints=str(cache.checkpoints if cache else work))
        starting = starting_steps(image, [*shared, *paths], variables)
        with starting, cache.reusing_steps() if cache else ExitStack():
            outputs = _execute(specification, places._asdict(), work, verbose)
        decision = TypeAdapter(Decision | None).validate_json(outputs["decision"])
        publish_run(outputs["run"].path, decision, out)
        return Outcome(json.loads(Path(outputs["run"].path, METRICS_FILE).read_bytes()), decision)


def _execute(specification: Path, arguments: dict[str, str], work: Path, verbose: bool) -> Any:
    output = StepOutput(verbose)
    local.init(local.SubprocessRunner(use_venv=False), str(work), str(work / "workspace"))
    with redirect_stdout(output), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="kfp")  # about what only a cluster heeds
        try:
            return load_component_from_file(str(specification))(**arguments).outputs
        except RuntimeError:
            raise InputError(output.failure()) from None


def _absolute(place: str) -> str:
    if not place or ("://" in place and not place.startswith("file://")):
        return place
    return os.path.abspath(file_system(place)[1])


@contextmanager
def _workspace(out: str) -> Iterator[Path]:
    """Without the cache: a folder for artifacts, on the disk that the user chose for results."""
    fs, path = file_system(out)
    parent = Path(path).resolve().parent if isinstance(fs, LocalFileSystem) else None
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=".nhg-work-", dir=parent))
    trained: list[Path] = []
    try:
        yield work
    except BaseException:
        trained = sorted(work.glob(f"*/train-*/model/{MANIFEST}"))
        for manifest in trained:
            log.warning("a finished model is kept in %s", manifest.parent)
        if any(work.glob("*/step-*")):
            log.warning("with --no-cache, though, no later run resumes from a checkpoint")
        raise
    finally:
        if not trained:
            shutil.rmtree(work, ignore_errors=True)
