"""The pipeline of `nhg evaluate`: its settings, its one step, and the job that a cluster gets."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from components.support.evaluation_request import EvaluationRequest, EvaluationSettings
from components.support.run_paths import RunPaths
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.tracking.webhook import WEBHOOK_VARIABLE
from pipelines.cluster.job import ClusterJob, check_reachable, check_url, check_webhook
from pipelines.compile.export import check_no_secrets, export_specification
from pipelines.settings import Settings, given_changes, merged, settings_from

NAME = "nhg-evaluate"
_DESCRIPTION = "Score headline models and files of headlines on the same articles."

_UNUSED = Settings.model_fields.keys() - {*EvaluationSettings.model_fields, "cluster"}


def load_evaluation_settings(config: str | None, assignments: Sequence[str], gpus: int) -> Settings:
    """Load the settings, with no preset. Of a run's file, the other groups are ignored."""
    of_file = reduce(merged, given_changes(config, ()), dict[str, Any]())
    assigned = reduce(merged, given_changes(None, assignments), dict[str, Any]())
    if unused := sorted(_UNUSED.intersection(assigned)):
        raise InputError(
            f"--set {unused[0]} has no effect, since each model is evaluated as it was stored"
        )
    used = {group: values for group, values in of_file.items() if group not in _UNUSED}
    return settings_from({}, [used, assigned, {"runtime.device": "cuda"} if gpus else {}])


def step_share(settings: Settings) -> EvaluationSettings:
    """The settings that the step reads."""
    return EvaluationSettings(
        data=settings.data, evaluate=settings.evaluate, runtime=settings.runtime
    )


@contextmanager
def evaluation_job(
    paths: RunPaths, request: EvaluationRequest, settings: Settings, image: str, gpus: int
) -> Iterator[ClusterJob]:
    """Check and compile an evaluation, and yield it as a job to submit or schedule."""
    _check(paths, request, settings)
    check_webhook(paths, settings)
    with tempfile.TemporaryDirectory() as scratch:
        specification = Path(scratch, "pipeline.yaml")
        _compile(specification, paths, request, settings, image, gpus)
        yield _EvaluationJob(paths, image, gpus, settings, specification, request=request)


def export_evaluation(
    file: str,
    paths: RunPaths,
    request: EvaluationRequest,
    settings: Settings,
    image: str | None,
    gpus: int,
) -> None:
    """Write the pipeline's specification to `file`, with `paths` as its parameters' defaults."""
    _check(paths, request, settings)
    export_specification(lambda to: _compile(to, paths, request, settings, image, gpus), file)


@dataclass(frozen=True, kw_only=True)
class _EvaluationJob(ClusterJob):
    request: EvaluationRequest

    def parameters(self) -> dict[str, str]:
        return self.paths.given()

    def other_parts(self) -> dict[str, str]:
        return {"models": self.request.model_dump_json()}


def _check(paths: RunPaths, request: EvaluationRequest, settings: Settings) -> None:
    check_no_secrets(settings)
    check_reachable(paths)
    for option, url in request.stored_inputs():
        check_url(option, option.lstrip("-"), url)
    request.check_paths(paths)
    if os.environ.get(WEBHOOK_VARIABLE) and not settings.cluster.gives(WEBHOOK_VARIABLE):
        log.warning(f"the pods will have no webhook: set cluster.env_secrets.{WEBHOOK_VARIABLE}")


def _compile(
    file: Path,
    paths: RunPaths,
    request: EvaluationRequest,
    settings: Settings,
    image: str | None,
    gpus: int,
) -> None:
    from kfp import compiler, dsl  # slow, and a local evaluation does without it

    from components.evaluate import compare_systems
    from pipelines.compile.placement import configure_task, default_image
    from pipelines.compile.reporting import with_exit_handler

    image, cluster = image or default_image(gpus), settings.cluster
    for_systems = request.model_dump_json()
    for_step = step_share(settings).model_dump_json(exclude_unset=True)

    def steps(
        data: str = paths.data,
        registry: str = paths.registry,
        out: str = paths.out,
        checkpoints: str = paths.checkpoints,
        systems: str = for_systems,
        evaluation_settings: str = for_step,
    ) -> None:
        addresses = {"data": data, "registry": registry, "out": out, "checkpoints": checkpoints}
        task = compare_systems(systems=systems, settings=evaluation_settings, **addresses)
        task.set_caching_options(False)  # the data and the live version change under one address
        has_models = bool(request.models or request.versions)
        configure_task(task, "decode", cluster, image, gpus, loads_backbone=has_models)

    graph = with_exit_handler(steps, cluster, image) if cluster.gives(WEBHOOK_VARIABLE) else steps
    pipeline = dsl.pipeline(graph, name=NAME, description=_DESCRIPTION)
    compiler.Compiler().compile(pipeline, str(file))
