"""Runs a study on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from data_prep.inputs import check_inputs
from nhg_core.evaluation.format import MARKDOWN, STUDY
from nhg_core.logs import log
from nhg_core.reports.publish import publish_study
from pipelines.kfp_internals import around_tasks
from pipelines.local.run_output import RunOutput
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
    output = RunOutput(verbose)
    with (
        local_runner(out, use_cache, plan.settings.runtime.threads) as runner,
        announcing_trainings(plan, output),
    ):
        compile_study(runner.specification, plan, image)
        rewards = [name for training in plan.trainings for name in training.rewards]
        arguments = {"data": paths.data, "duc": paths.duc}
        outputs = runner.run(arguments, output, image, plan.backbones, rewards)
        folder = outputs["Output"].path
        publish_study(folder, out)
        return Path(folder, MARKDOWN).read_text(encoding="utf-8")


@contextmanager
def announcing_trainings(plan: StudyPlan, output: RunOutput) -> Iterator[None]:
    """Name each training's rows when its sub-DAG starts, and in the message of a failed step."""
    trainings, started = named_trainings(plan), count(1)

    @contextmanager
    def announced(task_name: str) -> Iterator[None]:
        if not (training := trainings.get(task_name)):
            yield
            return
        seed = f" (seed {training.seed})" if len(plan.design.seeds) > 1 else ""
        output.subject = "; ".join(training.rows) + seed
        log.info("study: %d of %d: %s", next(started), len(trainings), output.subject)
        yield
        output.subject = ""

    with around_tasks(announced):
        yield
