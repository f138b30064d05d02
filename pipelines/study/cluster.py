"""A study for a cluster: as a job to submit, or as a file."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from components.support.run_paths import RunPaths
from pipelines.cluster.job import ClusterJob, check_beam_runner, check_reachable
from pipelines.compile.export import check_no_secrets, export_specification
from pipelines.study.pipeline import compile_study
from pipelines.study.plan import StudyPlan


@contextmanager
def study_job(plan: StudyPlan, paths: RunPaths, image: str) -> Iterator[ClusterJob]:
    """Check and compile a study, and yield it as a job to submit."""
    _check_settings(plan)
    for backbone in plan.backbones:
        check_reachable(paths, backbone)
    plan.check_paths(paths)
    with tempfile.TemporaryDirectory() as scratch:
        specification = Path(scratch, "pipeline.yaml")
        compile_study(specification, plan, image)
        yield _StudyJob(paths, image, plan.gpus, plan.settings, specification)


def export_study(plan: StudyPlan, file: str, image: str | None) -> None:
    """Write a study's specification to `file`, for an upload to Kubeflow."""
    _check_settings(plan)
    export_specification(partial(compile_study, plan=plan, image=image), file)


class _StudyJob(ClusterJob):
    def parameters(self) -> dict[str, str]:
        return self.paths.given()  # a study's pipeline has no registry


def _check_settings(plan: StudyPlan) -> None:
    check_no_secrets(plan.settings)
    for training in plan.trainings:
        check_no_secrets({"data": training.data.model_dump(mode="json")})
        check_beam_runner(training.data.beam_options)
        for settings in filter(None, (training.mle, *chain(*training.decodings))):
            check_no_secrets(json.loads(settings))
