"""Runs the compiled pipeline on this machine, with kfp's local runner."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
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
from nhg_core.evaluation.format import RUN
from nhg_core.evaluation.metrics import RunMetrics, read_metrics
from nhg_core.logs import log
from nhg_core.registry.format import Decision
from nhg_core.registry.store import Registry
from nhg_core.reports.outcome import after_the_gate
from nhg_core.reports.publish import publish_run
from nhg_core.storage.folders import file_system
from nhg_core.storage.inventory import MANIFEST
from nhg_core.storage.paths import cache_folder
from nhg_core.storage.scratch import new_name, scratch_folder
from pipelines.headline_pipeline import compile_pipeline
from pipelines.kfp_internals import caching_tasks
from pipelines.local.cache import StepCache
from pipelines.local.containers import backbone_mounts, reward_mounts, with_absolute_backbone
from pipelines.local.processes import starting_steps
from pipelines.local.run_output import RunOutput
from pipelines.settings import Settings


@dataclass(frozen=True)
class RunRequest:
    """What `nhg run` was asked to do, with the paths as the user wrote them."""

    data: str | None  # None for the default corpus
    duc: str | None
    out: str
    settings: Settings
    registry: str | None = None
    splits: Mapping[str, str] = field(default_factory=dict)  # sources, by the split's name
    accept_data: bool = False
    image: str | None = None  # with one, each step runs in a container
    gpus: int = 0
    use_cache: bool = True

    def resolve(self) -> tuple[RunPaths, Settings]:
        """The paths and settings as the steps get them. Refuses paths that a run cannot use."""
        paths = local_paths(self.data, self.duc, self.registry, self.splits)
        settings = with_absolute_backbone(self.settings)
        if start := settings.retrain.from_registry:
            retrain = settings.retrain.model_copy(update={"from_registry": _absolute(start)})
            settings = settings.model_copy(update={"retrain": retrain})
        RUN.check_destination(self.out)
        pretrained = settings.model.backbone, settings.model.entailment
        check_paths(paths._replace(out=self.out), settings.retrain, *pretrained)
        return paths, settings


class RunResult(NamedTuple):
    """What a finished run reports: its scores, the gate's decision and the corpus's manifest."""

    metrics: RunMetrics
    decision: Decision | None
    corpus: CorpusManifest


def run_locally(request: RunRequest, verbose: bool = False) -> RunResult:
    """Run the pipeline on this machine, and publish its run folder."""
    if request.image and not request.data:
        # A container would download it anew, if it could.
        request = replace(request, data=fetch_default_data())
    paths, settings = request.resolve()
    out, image = request.out, request.image
    with local_runner(out, request.use_cache, settings.runtime.threads) as runner:
        compile_pipeline(runner.specification, settings, image, request.gpus, is_local=True)
        if paths.registry:  # now, so that a container is given this folder and not its parent
            Registry(paths.registry, create=True)
        output, model = RunOutput(verbose), settings.model
        pretrained = [model.backbone, model.entailment, settings.retrain.from_registry]
        rewards = settings.mrt.reward_functions
        outputs = runner.run(
            paths._asdict(), output, image, pretrained, rewards, accept_data=request.accept_data
        )
        decision = TypeAdapter(Decision | None).validate_json(outputs["decision"])
        with after_the_gate(decision):
            publish_run(outputs["run"].path, decision, out)
        metrics = read_metrics(outputs["run"].path)
        corpus = CorpusManifest(**RUN.read_manifest(outputs["run"].path)["corpus"])
        return RunResult(metrics, decision, corpus)


def run_arguments(paths: Mapping[str, str], checkpoints: Path, **switches: bool) -> dict[str, Any]:
    """The arguments with which a local run calls its pipeline."""
    return {**paths, **switches, "checkpoints": str(checkpoints)}


def step_cache() -> StepCache:
    """The user's cache of steps."""
    return StepCache(cache_folder() / "steps")


@dataclass(frozen=True)
class LocalRunner:
    """Runs one compiled pipeline in the folder `work`. `local_runner` makes one."""

    work: Path
    cache: StepCache | None
    threads: int | None

    @property
    def specification(self) -> Path:
        """Where to compile the pipeline to."""
        return self.work / "pipeline.yaml"

    def run(
        self,
        paths: Mapping[str, str],
        output: RunOutput,
        image: str | None,
        backbones: Iterable[str | None],
        rewards: Sequence[str] = (),
        **switches: bool,
    ) -> Any:
        """Run the pipeline with the arguments `paths` and `switches`, and return its outputs.

        `paths` holds no `out`: the caller publishes, so that no container needs its parent folder.
        """
        cache, work = self.cache, self.work
        shared = [str(cache.folder if cache else work)]
        shared += [url for url in paths.values() if "://" in url or os.path.isabs(url)]
        shared += [other for name in ("data", *GIVEN) for other in named_with(paths.get(name, ""))]
        variables = thread_variables(self.threads) if self.threads else {}
        for mounts in [*map(backbone_mounts, backbones), reward_mounts(rewards)] if image else ():
            shared += mounts.paths
            variables |= mounts.variables
        arguments = run_arguments(paths, cache.checkpoints if cache else work, **switches)
        local.init(local.SubprocessRunner(use_venv=False), str(work), str(work / "workspace"))
        with (
            starting_steps(image, shared, variables),
            caching_tasks(cache.reuse_or_run) if cache else ExitStack(),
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
    """Yield a runner with a working folder. The outputs of its run last as long as this context."""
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
    """A run's paths, made absolute so that they mean the same in any process."""
    return RunPaths(
        data=_absolute_source(data or ""),
        duc=_absolute(duc or ""),
        registry=_absolute(registry or ""),
        **{name: _absolute_source(source) for name, source in (splits or {}).items()},
    )


def _absolute_source(source: str) -> str:
    return _absolute(source) if source and is_local(source) else source


def _absolute(url: str) -> str:
    if not url or ("://" in url and not url.startswith("file://")):
        return url
    return os.path.abspath(file_system(url)[1])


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
                tuned = manifest.parents[2] / step.replace("train", "tune", 1) / "tuned"
                is_tuned = (tuned / MANIFEST).exists()
                model = tuned if is_tuned else manifest.parent
                kept = model.rename(work.parents[1] / new_name(f"nhg-{step}-"))
                caveat = "" if is_tuned else ". Its decoding settings are not tuned"
                log.warning("a finished model is kept in %s%s", kept, caveat)
            raise
