import pytest

from pipelines.compile.deadlines import training_hours
from pipelines.settings import load_settings, step_settings
from tests.pipelines.cluster.kubeflow_server import INPUTS

WEEK = 7 * 24


def hours(preset, *changes, gpus=0):
    settings = load_settings(preset, None, changes)
    steps = step_settings(settings, gpus)
    return [training_hours(item, settings.model.backbone, gpus) for item in (steps.mle, steps.mrt)]


def test_the_paper_s_million_steps_fit_on_two_cores_and_on_a_gpu():
    mle, mrt = hours("paper")
    assert mle > 2 * 1e6 * 80 / 16.9 / 3600  # at the pairs a second of two slow cores
    assert mrt > 2 * 1e6 / 10_000 * 9
    assert all(3 * 24 < each < WEEK for each in hours("paper", gpus=1))


@pytest.mark.parametrize("preset", ["tiny", "small", "best"])
def test_a_short_training_that_hangs_ends_well_before_the_next_week(preset):
    assert max(hours(preset)) < WEEK / 2


def test_each_stage_s_deadline_follows_its_own_max_minutes():
    mle, mrt = hours("paper", "mle.max_minutes=60", f"mrt.max_minutes={60 * 4 * WEEK}", gpus=1)
    assert 1 < mle < 12
    assert 4 * WEEK < mrt < 6 * WEEK


@pytest.mark.parametrize(
    "command", [("submit", "--preset", "small"), ("study", "rewards", "--out", "s3://news/out")]
)
def test_each_training_pod_gets_the_deadline_of_its_own_stage(cli, kubeflow, command):
    budgets = ("--set", "mle.max_minutes=48", "--set", "mrt.max_minutes=480")
    assert cli(*command, *INPUTS, *budgets).code == 0
    [run] = kubeflow.sent("POST", "runs")
    platform = run["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]
    actual = {
        (label.split("-")[2], int(pod["activeDeadlineSeconds"]) / 3600)
        for label, pod in platform["deploymentSpec"]["executors"].items()
        if label.startswith("exec-train")
    }
    assert actual == {("mle", 7), ("mrt", 16)}
