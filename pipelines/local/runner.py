"""Runs the compiled pipeline on this machine, with kfp's local runner."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fsspec.implementations.local import LocalFileSystem
from kfp import local
from kfp.components import load_component_from_file
from pydantic import TypeAdapter

from components.support.run_paths import GIVEN, RunPaths, check_paths
from data_prep.corpora.news_articles import fetch_default_data
from data_prep.inputs import is_local, named_with
from nhg_core.corpus.format import CorpusManifest
from nhg_core.cpus import thread_variables
from nhg_core.errors import InputError
from nhg_core.evaluation.config import METRICS_FILE, RUN
from nhg_core.logs import log
from nhg_core.registry.format import Decision
from nhg_core.registry.store import Registry
from nhg_core.reports.publish import publish_run
from nhg_core.storage.folders import MANIFEST, file_system
from nhg_core.storage.paths import cache_folder
from nhg_core.storage.scratch import new_name, scratch_folder
from pipelines.headline_pipeline import compile_pipeline
from pipelines.local.cache import StepCache
from pipelines.local.containers import backbone_mounts, with_absolute_backbone
from pipelines.local.kfp_patches import StepOutput, starting_steps
from pipelines.settings import Settings


class RunResult(NamedTuple):
    metrics: dict[str, Any]
    decision: Decision | None
    corpus: CorpusManifest


def run_locally(
    data: str | None,
    duc: str | None,
    out: str,
    settings: Settings,
    verbose: bool = False,
    *,
    registry: str | None = None,
    splits: Mapping[str, str] | None = None,
    accept_data: bool = False,
    image: str | None = None,
    gpus: int = 0,
    use_cache: bool = True,
) -> RunResult:
    """Publish the run folder at `out`. With `image`, each step runs in a container."""
    if image and not data:
        data = fetch_default_data()  # a container would download it anew, if it could
    places = local_paths(data, duc, registry, splits)
    settings = with_absolute_backbone(settings)
    backbone = settings.model.backbone
    check_run(places, out, settings)
    with local_runner(out, use_cache, settings.runtime.threads) as runner:
        compile_pipeline(runner.specification, settings, image, gpus)
        if places.registry:  # now, so that a container is given this folder and not its parent
            Registry(places.registry, create=True)
        outputs = runner.run(
            places._asdict(), StepOutput(verbose), image, [backbone], accept_data=accept_data
        )
        decision = TypeAdapter(Decision | None).validate_json(outputs["decision"])
        publish_run(outputs["run"].path, decision, out)
        metrics = json.loads(Path(outputs["run"].path, METRICS_FILE).read_bytes())
        corpus = CorpusManifest(**RUN.read_manifest(outputs["run"].path)["corpus"])
        return RunResult(metrics, decision, corpus)


def check_run(places: RunPaths, out: str, settings: Settings) -> None:
    RUN.check_destination(out)
    check_paths(places._replace(out=out), settings.retrain, settings.model.backbone)


def run_arguments(places: Mapping[str, str], checkpoints: Path, **switches: bool) -> dict[str, Any]:
    return {**places, **switches, "checkpoints": str(checkpoints)}


def step_cache() -> StepCache:
    return StepCache(cache_folder() / "steps")


@dataclass(frozen=True)
class LocalRunner:
    work: Path
    cache: StepCache | None
    threads: int | None

    @property
    def specification(self) -> Path:
        """Where to compile the pipeline to."""
        return self.work / "pipeline.yaml"

    def run(
        self,
        places: Mapping[str, str],
        output: StepOutput,
        image: str | None,
        backbones: Iterable[str | None],
        **switches: bool,
    ) -> Any:
        """The pipeline's outputs. `places` and `switches` are its arguments but `checkpoints`.

        Their `out` stays empty, and the caller publishes, so that no container needs its parent.
        """
        cache, work = self.cache, self.work
        shared = [str(cache.folder if cache else work)]
        shared += [place for place in places.values() if "://" in place or os.path.isabs(place)]
        shared += [other for name in ("data", *GIVEN) for other in named_with(places.get(name, ""))]
        variables = thread_variables(self.threads) if self.threads else {}
        for access in map(backbone_mounts, backbones if image else ()):
            shared += access.paths
            variables |= access.variables
        arguments = run_arguments(places, cache.checkpoints if cache else work, **switches)
        local.init(local.SubprocessRunner(use_venv=False), str(work), str(work / "workspace"))
        with (
            starting_steps(image, shared, variables),
            cache.reusing_steps() if cache else ExitStack(),
            redirect_stdout(output),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", module="kfp")  # about what only a cluster heeds
            pipeline = load_component_from_file(str(self.specification))
            self.specification.unlink()  # Beam's options may hold a key, and the run may be killed
            try:
                return pipeline(**arguments).outputs
            except RuntimeError:
                raise InputError(output.failure()) from None


@contextmanager
def local_runner(out: str, use_cache: bool, threads: int | None = None) -> Iterator[LocalRunner]:
    """The outputs of a run last as long as this context."""
    if not use_cache:
        with _workspace(out) as work:
            yield LocalRunner(work, None, threads)
        return
    cache = step_cache()
    with cache.in_use(), scratch_folder(cache.scratch) as scratch:
        yield LocalRunner(scratch, cache, threads)


def local_paths(
    data: str | None,
    duc: str | None,
    registry: str | None = None,
    splits: Mapping[str, str] | None = None,
) -> RunPaths:
    """With the one name for each that means it in any process."""
    return RunPaths(
        data=_absolute_source(data or ""),
        duc=_absolute(duc or ""),
        registry=_absolute(registry or ""),
        **{name: _absolute_source(source) for name, source in (splits or {}).items()},
    )


def _absolute_source(source: str) -> str:
    return _absolute(source) if source and is_local(source) else source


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
    with scratch_folder(parent, ".nhg-work-") as work:
        try:
            yield work
        except BaseException:
            if any(work.glob("*/step-*")):
                log.warning("with --no-cache, no later run resumes from a checkpoint")
            for manifest in sorted(work.glob(f"*/train-*/model/{MANIFEST}")):
                step = manifest.parents[1].name
                kept = manifest.parent.rename(work.parents[1] / new_name(f"nhg-{step}-"))
                log.warning("a finished model is kept in %s", kept)
            raise
