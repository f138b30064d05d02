"""`nhg evaluate` as a pipeline: compiled, submitted and scheduled."""

import json
import uuid
from pathlib import Path

import fsspec
import pytest
from kfp import dsl
from typer.testing import CliRunner

from components.evaluate import compare_systems
from components.notify import notify
from pipelines.cli.main import app
from tests.pipelines.cluster.compiled import documents
from tests.pipelines.cluster.kubeflow_server import INPUTS, WEEKLY, pipeline_of

WATCH = ("evaluate", *INPUTS, "--registry", "s3://news/registry", "--out", "s3://news/watch")
WEBHOOK = ("--set", "cluster.env_secrets.NHG_WEBHOOK_URL=tools/webhook")
DAILY = (*WATCH, "--cron", "0 6 * * *")


def test_an_evaluation_is_submitted_as_one_step_that_is_never_cached(cli, kubeflow):
    result = cli(*WATCH, "--model", "default", "--gpus", "1")
    [run_id], [run] = kubeflow.runs, kubeflow.sent("POST", "runs")
    assert (result.code, result.out) == (0, f"{run_id}\n")
    root, given = pipeline_of(run)["root"], run["runtime_config"]["parameters"]
    assert given.keys() == {"data", "registry", "out"}
    assert given.keys() < root["inputDefinitions"]["parameters"].keys()
    [task] = root["dag"]["tasks"].values()
    assert not task["cachingOptions"].get("enableCache")
    [executor] = pipeline_of(run)["deploymentSpec"]["executors"].values()
    assert executor["container"]["resources"]["accelerator"]["resourceCount"] == "1"


def test_a_webhook_adds_the_exit_handler_and_needs_a_folder_for_the_outcome(cli, kubeflow):
    without_registry = ("evaluate", *INPUTS, "--out", "s3://news/watch", *WEBHOOK)
    assert "needs --registry or --checkpoints" in cli(*without_registry).error
    assert cli(*without_registry, "--checkpoints", "s3://news/notes").code == 0
    [run] = kubeflow.sent("POST", "runs")
    last = pipeline_of(run)["root"]["dag"]["tasks"]["notify"]
    assert last["triggerPolicy"]["strategy"] == "ALL_UPSTREAM_TASKS_COMPLETED"
    assert run["runtime_config"]["parameters"]["checkpoints"] == "s3://news/notes"


def test_its_schedule_stands_beside_retrainings_and_names_what_changed(cli, kubeflow):
    cli("schedule", "create", *WEEKLY)
    assert cli(*DAILY, "--service-account", "a").out.startswith("Created: nhg-evaluate-news-watch")
    assert cli(*DAILY, "--service-account", "a").out.startswith("Unchanged")
    changed = (*DAILY, "--service-account", "a", "--version", "previous")
    assert "differs in: models." in cli(*changed).error
    assert cli(*changed, "--replace").out.startswith("Replaced")
    assert len(kubeflow.schedules) == 2
    assert all(len(each["description"]) <= 255 for each in kubeflow.schedules.values())


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--headlines", "v=vendor.txt"), "--headlines vendor.txt is a local path"),
        (("--model", "./model"), "--model ./model is a local path"),
        (("--headlines", "v=https://ann:hunter2@news.test/v.txt"), "for anyone to read"),
        (("--out", "s3://news"), "cannot hold --data"),
        (("--cron", "0 6 * * *", "--wait"), "--cron starts none"),
    ],
)
def test_an_evaluation_that_could_not_run_is_not_sent(cli, kubeflow, arguments, said):
    assert said in cli(*WATCH, *arguments).error
    assert kubeflow.requests == []


def test_the_step_runs_on_the_parameters_that_were_compiled(tmp_path, hook, monkeypatch):
    bucket, file = f"memory://{uuid.uuid4().hex}", tmp_path / "pipeline.yaml"
    rows = "slug,body\nHarn sells ferry,Harn sold its ferry on Friday.\nRain,It rained in Brenn.\n"
    fsspec.filesystem("memory").pipe({f"{bucket}/a.csv": rows.encode()})
    arguments = ["evaluate", "--registry", "s3://a/r", "--headline-column", "slug", "--compile"]
    assert CliRunner().invoke(app, [*arguments, str(file)], catch_exceptions=False).exit_code == 0
    parameters = documents(file.read_text())[0]["root"]["inputDefinitions"]["parameters"]
    metrics, report = dsl.Metrics(uri=str(tmp_path / "m")), dsl.HTML(uri=str(tmp_path / "r"))
    monkeypatch.setenv("NHG_STEP", "compare-systems")
    monkeypatch.setattr("components.support.step.show_progress", lambda: None)
    compare_systems.python_func(
        checkpoints=f"{bucket}/notes",
        data=f"{bucket}/a.csv",
        registry=str(Path(__file__).parents[2] / "stored/registry-1"),
        out=f"{bucket}/out",
        systems=parameters["systems"]["defaultValue"],
        settings=parameters["evaluation_settings"]["defaultValue"],
        metrics=metrics,
        report=report,
    )
    stored = json.loads(fsspec.filesystem("memory").cat(f"{bucket}/out/metrics.json"))
    expected = round(stored["systems"]["live"]["test"]["rouge1"], 2)
    assert metrics.metadata["live.test.rouge1"] == expected > 0
    assert "version 1 of" in Path(report.path).read_text(encoding="utf-8")
    notify.python_func(f"{bucket}/a.csv", "", f"{bucket}/out", f"{bucket}/notes")
    [message] = hook.messages
    assert (message["outcome"], round(message["scores"]["rouge1"], 2)) == ("finished", expected)
