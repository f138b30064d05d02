"""Runs a study on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kfp.local.orchestrator import enhanced_dag_orchestrator as orchestrator

from data_prep.inputs import check_inputs
from nhg_core.evaluation.study_spec import MARKDOWN, STUDY, publish_study
from nhg_core.logs import log
from pipelines.local.kfp_patches import StepOutput
from pipelines.local.runner import local_paths, local_runner
from pipelines.study.pipeline import compile_study, named_trainings
from pipelines.study.plan import StudyPlan


def run_study(
    plan: StudyPlan,
    data: str,
    duc: str | None,
    out: str,
    image: str | None,
    verbose: bool,
    use_cache: bool,
) -> str:
    """Run a study, publish its folder at `out`, and return its tables in Markdown."""
    check_inputs(data, plan.plain, duc)
    STUDY.check_destination(out)
    paths = local_paths(data, duc)
    plan.check_paths(paths._replace(out=out))
    output = StepOutput(verbose)
    with (
        local_runner(out, use_cache, plan.settings.runtime.threads) as runner,
        announcing_trainings(plan, output),
    ):
        compile_study(runner.specification, plan, image)
        outputs = runner.run({"data": paths.data, "duc": paths.duc}, output, image, plan.backbones)
        folder = outputs["Output"].path
        publish_study(folder, out)
        return Path(folder, MARKDOWN).read_text(encoding="utf-8")


@contextmanager
def announcing_trainings(plan: StudyPlan, output: StepOutput) -> Iterator[None]:
    """Name each training's rows when its sub-DAG starts, and in the message of a failed step."""
    trainings, started, execute = named_trainings(plan), count(1), orchestrator.execute_task

    def announced(*, task_name: str, **others: Any) -> Any:
        if not (training := trainings.get(task_name)):
            return execute(task_name=task_name, **others)
        seed = f" (seed {training.seed})" if len(plan.design.seeds) > 1 else ""
        output.subject = "; ".join(training.rows) + seed
        log.info("study: %d of %d: %s", next(started), len(trainings), output.subject)
        result = execute(task_name=task_name, **others)
        output.subject = ""
        return result

    with patch.object(orchestrator, "execute_task", announced):
        yield
