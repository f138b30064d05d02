"""Every supported release of Kubeflow Pipelines reads what NHG sends."""

import pytest
from jsonschema import validate

from tests.pipelines.cluster.compiled import compile_text, documents
from tests.pipelines.cluster.crds import inferred_definitions
from tests.pipelines.cluster.kubeflow_server import INPUTS, JOB, WEEKLY, pipeline_of
from tests.pipelines.cluster.releases import RELEASES, refusal

SUBMIT, SCHEDULE = ("submit", *JOB), ("schedule", "create", *WEEKLY)
STUDY = ("study", "rewards", *INPUTS, "--out", "s3://news/rewards")
SETTINGS = [
    *("node_selector.pool=ml", "tolerations=spot=true:NoSchedule,ml", "pull_secrets=registry"),
    *("s3_secret=s3", "s3_endpoint=http://store:9000", "gcs_secret=gcs", "model_cache=hub"),
    *("env.HF_HUB_OFFLINE=1", "env_secrets.HF_TOKEN=hub/token", "storage_class=fast"),
    *("train.cpu=3500m", "train.memory=16Gi", "train.ephemeral_storage=50Gi"),
    *("light.deadline_hours=2", "env.MLFLOW_TRACKING_URI=http://mlflow:5000"),
]
EVERYTHING = ("--gpus", "2", *(f"--set=cluster.{setting}" for setting in SETTINGS))


@pytest.mark.parametrize("options", [(), EVERYTHING], ids=["default", "everything"])
@pytest.mark.parametrize("command", [SUBMIT, SCHEDULE, STUDY], ids=lambda command: command[0])
def test_every_release_parses_the_specification_strictly(cli, kubeflow, command, options):
    assert cli(*command, *options).code == 0
    [body] = kubeflow.sent("POST", "runs") + kubeflow.sent("POST", "recurringruns")
    assert {each: refusal(each, body["pipeline_spec"]) for each in RELEASES} == dict.fromkeys(
        RELEASES
    )
    pipeline = pipeline_of(body)
    platform = body["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]
    pods = platform["deploymentSpec"]["executors"]
    assert pods.keys() == pipeline["deploymentSpec"]["executors"].keys()
    assert all(int(pod["activeDeadlineSeconds"]) > 0 for pod in pods.values())
    for parent in (pipeline["root"], *pipeline["components"].values()):
        for key, task in parent.get("dag", {}).get("tasks", {}).items():
            assert task["taskInfo"]["name"] == key  # 2.5 stores by one, and looks up by the other


@pytest.mark.slow
def test_manifests_have_only_kfp_s_own_fields_and_every_release_parses_them(tmp_path):
    options = ("--format", "kubernetes", "--namespace", "team", *EVERYTHING)
    manifests = documents(compile_text(tmp_path, *options))
    for manifest, definition in zip(manifests, inferred_definitions(tmp_path), strict=True):
        [version] = definition["spec"]["versions"]
        assert manifest["apiVersion"] == f"{definition['spec']['group']}/{version['name']}"
        assert manifest["kind"] == definition["spec"]["names"]["kind"]
        schema = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
        validate(manifest["spec"], schema | {"additionalProperties": False})
    spec = manifests[1]["spec"]
    assert spec["pipelineName"] == manifests[0]["metadata"]["name"]
    sent = {"pipeline_spec": spec["pipelineSpec"], "platform_spec": spec["platformSpec"]}
    assert [refusal(release, sent) for release in RELEASES] == [None] * len(RELEASES)


def test_the_protos_refuse_the_fields_that_came_later(tmp_path):
    def refusing():
        sent = {"pipeline_spec": pipeline, "platform_spec": platform}
        return [release for release in RELEASES if refusal(release, sent)]

    pipeline, platform = documents(compile_text(tmp_path, settings=["s3_secret=s3"]))
    assert refusing() == []
    executors = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    executors["exec-prepare"]["secretAsEnv"][0]["optional"] = False
    assert refusing() == ["2.5.0", "2.14.3"]
    pipeline["root"]["dag"]["tasks"]["prepare"]["retryPolicy"]["policy"] = "POLICY_ALWAYS"
    assert refusing() == list(RELEASES)


@pytest.mark.parametrize("command", [SUBMIT, SCHEDULE], ids=lambda command: command[0])
def test_a_retry_policy_is_refused_by_name_where_the_server_has_none(cli, kubeflow, command):
    policy = ("--set", "cluster.retry_policy=Always")
    assert "retry_policy needs Kubeflow Pipelines 2.18" in cli(*command, *policy).error
    assert [request.path for request in kubeflow.requests] == ["healthz"]
    kubeflow.tag = "unknown"
    error = cli(*command, *policy).error
    assert "leave cluster.retry_policy unset" in error
    assert "try again" not in error


def test_a_retry_policy_is_sent_to_a_server_that_is_new_enough(cli, kubeflow):
    kubeflow.tag = "2.18.0"
    kubeflow.intercept = lambda request: (200, {"run_id": "1"}) if request.path == "runs" else None
    assert cli(*SUBMIT, "--set", "cluster.retry_policy=Always").code == 0
    tasks = pipeline_of(*kubeflow.sent("POST", "runs"))["root"]["dag"]["tasks"]
    assert {task["retryPolicy"]["policy"] for task in tasks.values()} == {"POLICY_ALWAYS"}


def test_a_server_that_is_too_old_is_named(cli, kubeflow):
    kubeflow.tag = "2.3.0"
    assert "Kubeflow Pipelines 2.3, and NHG supports 2.5 to 2.17" in cli(*SUBMIT).err
