"""How MLflow's variables and the webhook reach pods and containers, and how they must not."""

import re
from unittest.mock import patch

import pytest

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.compile.config import ClusterConfig
from pipelines.compile.reporting import with_own_variables
from pipelines.local import containers
from tests.pipelines.cluster.compiled import compile_text, documents, pod_of, steps_of
from tests.pipelines.cluster.kubeflow_server import JOB, View

URI, HOOK = "MLFLOW_TRACKING_URI", "env_secrets.NHG_WEBHOOK_URL=chat/url"


def test_pods_get_the_server_and_the_experiment_but_secrets_only_by_name(tmp_path, monkeypatch):
    public = {URI: "http://mlflow.team:5000", "MLFLOW_EXPERIMENT_NAME": "desk"}
    secrets = {"MLFLOW_TRACKING_TOKEN": "opensesame", "NHG_WEBHOOK_URL": "https://chat/opensesame"}
    for name, value in (public | secrets).items():
        monkeypatch.setenv(name, value)
    text = compile_text(tmp_path, "--format=kubernetes", settings=[HOOK])
    assert "opensesame" not in text
    assert "taskFinalStatus" not in text  # which Kubeflow 2.5 parses, and then refuses
    for name, step in steps_of(text).items():
        [container] = pod_of(name, step)["spec"]["containers"]
        variables = {own["name"]: own.get("value") for own in container["env"]}
        assert public.items() <= variables.items()
        assert {"NHG_RUN_ID", "NHG_WEBHOOK_URL"} <= variables.keys()
        assert variables.get("NHG_STEP", "notify") == name
    last = documents(text)[1]["spec"]["pipelineSpec"]["root"]["dag"]["tasks"]["notify"]
    assert last["triggerPolicy"] == {"strategy": "ALL_UPSTREAM_TASKS_COMPLETED"}
    assert not last["cachingOptions"].get("enableCache")


@pytest.mark.parametrize(
    ("variables", "given", "warning"),
    [
        ({URI: "http://127.0.0.1:5000"}, {}, "cannot reach"),
        ({URI: "sqlite:///mlflow.db"}, {}, "cannot reach"),
        ({URI: "https://ann:opensesame@mlflow"}, {}, f"env_secrets.{URI}"),
        ({"NHG_WEBHOOK_URL": "https://chat/opensesame"}, {}, "env_secrets.NHG_WEBHOOK_URL"),
        ({"MLFLOW_TRACKING_TOKEN": "opensesame"}, {URI: "http://m"}, "env_secrets.MLFLOW_TRACKING"),
        ({URI: "http://mine"}, {URI: "http://theirs"}, "^..$"),
        ({URI: "http://mine"}, {URI: ""}, "^..$"),
    ],
)
def test_what_is_not_passed_on_gets_a_warning(monkeypatch, variables, given, warning):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with patch.object(log, "warning") as warn:
        assert with_own_variables(ClusterConfig(env=given)).env == given
    assert re.search(warning, str(warn.call_args_list))
    assert "opensesame" not in str(warn.call_args_list)


def test_a_webhook_s_url_is_never_written_into_a_pipeline(tmp_path):
    with pytest.raises(InputError, match=r"env_secrets\.NHG_WEBHOOK_URL"):
        compile_text(tmp_path, settings=["env.NHG_WEBHOOK_URL=https://chat.example/a/b"])


def test_waiting_follows_the_steps_under_an_exit_handler(cli, kubeflow):
    kubeflow.polls = [View("FAILED", {"prepare": "FAILED", "notify": "SUCCEEDED"})]
    result = cli("submit", *JOB, "--checkpoints=s3://news/work", f"--set=cluster.{HOOK}", "--wait")
    assert (result.code, "notify: succeeded" in result.err) == (1, True)
    assert f"-c main {kubeflow.failed_pods['prepare']}" in result.err


def test_what_would_fail_only_in_a_pod_is_refused_now(cli):
    assert "--registry or --checkpoints" in cli("submit", *JOB, f"--set=cluster.{HOOK}").error
    start = "--set=retrain.from_version=1", "--set=retrain.from_registry=models"
    assert "from_registry models is a local path" in cli("submit", *JOB, *start).error


def test_a_container_gets_mlflow_s_variables_by_name_and_not_the_webhook(monkeypatch):
    monkeypatch.setattr(containers, "_engine_with", lambda image: "podman")
    for name in ("MLFLOW_TRACKING_TOKEN", "NHG_WEBHOOK_URL", "NHG_RUN_ID"):
        monkeypatch.setenv(name, "opensesame")
    with containers.Containers("nhg", []).running(["true"], ()) as command:
        assert {"--env=MLFLOW_TRACKING_TOKEN", "--env=NHG_RUN_ID"} <= set(command)
        assert not re.search("opensesame|WEBHOOK", str(command))
