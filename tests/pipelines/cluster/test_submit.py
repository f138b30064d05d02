import json

import pytest
import yaml

from nhg_core.errors import InputError
from pipelines.cluster.client import _checked_host
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import load_settings
from tests.pipelines.cluster.kubeflow_server import DROP, JOB, WEEKLY, pipeline_of


def test_the_run_id_is_the_only_output(cli, kubeflow):
    result = cli("submit", *JOB)
    [run_id] = kubeflow.runs
    assert (result.code, result.out) == (0, f"{run_id}\n")
    assert f"{kubeflow.url}/#/runs/details/{run_id}" in result.err
    assert not kubeflow.sent("GET", f"runs/{run_id}")


def test_every_option_reaches_the_run(cli, kubeflow):
    kubeflow.multi_user, kubeflow.token, kubeflow.prefix = True, "secret", "/pipeline"
    paths = ("duc", "registry", "out", "checkpoints", "validation", "test", "trusted")
    urls = {name: f"gs://news/{name}" for name in paths}
    options = [f"--{name}={url}" for name, url in urls.items()] + ["--accept-data"]
    options += ["--namespace", "desk", "--experiment", "wire", "--token", "secret", "--name", "one"]
    options += ["--service-account", "trainer", "--no-cache"]
    options += ["--gpus", "2", "--preset", "tiny", "--set", "seed=4242", "--format", "jsonl"]
    assert cli("submit", *JOB, *options).code == 0
    assert kubeflow.sent("POST", "experiments") == [{"display_name": "wire", "namespace": "desk"}]
    [run] = kubeflow.sent("POST", "runs")
    assert (run["display_name"], [run["experiment_id"]]) == ("one", list(kubeflow.experiments))
    parameters = {"data": "s3://news/archive", "accept_data": True, "no_cache": True, **urls}
    assert run["service_account"] == "trainer"
    assert run["runtime_config"]["parameters"] == parameters
    executors = pipeline_of(run)["deploymentSpec"]["executors"].values()
    assert {each["container"]["image"] for each in executors} == {"registry.example/nhg:1"}
    text = json.dumps(run)
    assert all(part in text for part in ('"resourceCount": "2"', "4242", "jsonl"))


def test_an_experiment_is_made_once_and_refused_when_archived(cli, kubeflow):
    assert cli("submit", *JOB).code == cli("submit", *JOB).code == 0
    [experiment] = kubeflow.experiments.values()
    experiment["storage_state"] = "ARCHIVED"
    assert "--experiment" in cli("submit", *JOB).error
    assert len(kubeflow.runs) == 2


def test_each_task_keeps_the_caching_it_was_compiled_with(cli, kubeflow, tmp_path):
    def caching(pipeline):
        tasks = pipeline["root"]["dag"]["tasks"]
        return {k: bool(v.get("cachingOptions", {}).get("enableCache")) for k, v in tasks.items()}

    compile_pipeline(file := tmp_path / "pipeline.yaml", load_settings("small"))
    compiled = caching(next(yaml.safe_load_all(file.read_text())))
    assert set(compiled.values()) == {True, False}
    cli("submit", *JOB)
    cli("schedule", "create", *WEEKLY)
    for path in ("runs", "recurringruns"):
        [body] = kubeflow.sent("POST", path)
        assert caching(pipeline_of(body)) == compiled


@pytest.mark.parametrize("command", [("submit", *JOB), ("schedule", "create", *WEEKLY)])
@pytest.mark.parametrize(
    ("option", "value", "reason"),
    [
        ("--data", "news.csv", "local path"),
        ("--data", "file:///news/*.csv", "local path"),
        ("--data", "zip://a.csv::/news.zip", "local path"),
        ("--data", "s4://news", "unknown scheme"),
        ("--data", "s3://", "no bucket"),
        ("--data", "", "empty"),
        ("--duc", "~/duc", "local path"),
        ("--registry", "/mnt/registry", "local path"),
        ("--registry", "https://example.com/registry", "cannot be written"),
        ("--out", "runs/one", "local path"),
        ("--out", "s3://news/", "cannot hold --data"),
        ("--registry", "s3://news/archive/models", "inside --data"),
        ("--checkpoints", "memory://saved", "local path"),
        ("--set", "data.beam_options=[--s3_session_token=a]", "Kubernetes Secret"),
        ("--set", "model.backbone=/models/t5", "model.backbone /models/t5 is a local path"),
        ("--set", "model.backbone=s4://models/t5", "unknown scheme"),
        ("--set", "data.beam_options=[--runner=DataflowRunner]", "workers cannot reach"),
        ("--set", "data.beam_options=[--runn, flink]", "workers cannot reach"),
        ("--service-account", "My Account", "lower-case"),
        ("--token-file", "no-such-file", "No such file"),
        ("--set", "mle.max_step=1", "did you mean"),
    ],
)
def test_a_mistake_is_refused_before_any_request(cli, kubeflow, command, option, value, reason):
    error = cli(*command, option, value).error
    assert reason in error
    assert option in error or option == "--set"
    assert kubeflow.requests == []


def test_a_backbone_is_a_hub_s_unless_a_folder_has_its_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("submit", *JOB, "--set", "model.backbone=team/net").code == 0
    (tmp_path / "team" / "net").mkdir(parents=True)
    assert "local path" in cli("submit", *JOB, "--set", "model.backbone=team/net").error


def test_gpus_are_refused_where_the_settings_forbid_them(cli):
    assert "is cpu" in cli("submit", *JOB, "--gpus", "1", "--set", "runtime.device=cpu").error


def test_starting_from_the_live_model_needs_a_registry(cli):
    assert "--registry" in cli("submit", *JOB, "--set", "retrain.from_live=true").error


@pytest.mark.parametrize("out", ["s3://news/archive-run", "s3://news/archive/.run"])
def test_an_output_may_lie_beside_the_data_or_hidden_in_it(cli, out):
    assert cli("submit", *JOB, "--out", out).code == 0


def test_a_data_set_on_the_hub_is_no_local_path(cli):
    assert cli("submit", *JOB, "--data", "hf:desk/news").code == 0


def test_a_lost_reply_is_not_sent_again(cli, kubeflow):
    kubeflow.intercept = lambda request: DROP if request.path == "runs" else None
    assert "may have started" in cli("submit", *JOB).error
    assert len(kubeflow.sent("POST", "runs")) == 1


def test_vertex_ai_is_said_to_be_unsupported():
    with pytest.raises(InputError, match="Vertex AI is not supported"):
        _checked_host("https://europe-west4-aiplatform.googleapis.com")
