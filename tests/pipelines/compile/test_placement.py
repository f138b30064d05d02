import os
import re

import pytest

from nhg_core.errors import InputError
from pipelines.cluster.job import check_beam_runner
from pipelines.settings import load_settings
from tests.pipelines.cluster.compiled import compile_text, documents, pod_of, steps_of

pytestmark = pytest.mark.slow  # each compiles the pipeline anew

GKE_LABEL = "cloud.google.com/gke-accelerator"


def steps(folder, *settings, gpus=0):
    arguments = ("--format", "kubernetes", "--gpus", str(gpus))
    return steps_of(compile_text(folder, *arguments, settings=settings))


def having(steps, field):
    return {name.partition("-")[0] for name, step in steps.items() if step.get(field)}


def test_training_gets_every_gpu_and_decoding_one_in_old_and_new_fields(tmp_path):
    actual = steps(tmp_path, "accelerator=amd.com/gpu", gpus=4)
    for name, step in actual.items():
        count = {"train": "4", "tune": "1", "decode": "1"}.get(name.partition("-")[0])
        kind = "amd.com/gpu"
        fields = {"type": kind, "count": count, "resourceType": kind, "resourceCount": count}
        assert step.get("resources", {}).get("accelerator") == (fields if count else None)
    assert having(actual, "tolerations") == {"train", "tune", "decode"}
    assert having(actual, "emptyDirMounts") == {"train"}


def test_each_kind_of_step_has_its_own_cpu_and_memory_in_old_and_new_fields(tmp_path):
    actual = steps(tmp_path, "train.cpu=1500m", "train.memory=16G", "prepare.cpu=8")
    assert pod_of("prepare", actual["prepare"])["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "8", "memory": "2Gi"},
        "limits": {},
    }
    assert actual["train-mle"]["resources"] == {
        **{"cpuRequest": 1.5, "memoryRequest": 16, "memoryLimit": 16},
        **{"resourceCpuRequest": "1500m", "resourceMemoryRequest": "16G"},
        "resourceMemoryLimit": "16G",
    }


def test_every_step_has_requests_and_a_deadline_and_no_limit_by_default(tmp_path):
    for name, step in steps(tmp_path).items():
        pod = pod_of(name, step)["spec"]
        requests = {"cpu": "1", "memory": "4Gi" if name.startswith("train") else "2Gi"}
        assert pod["containers"][0]["resources"] == {"requests": requests, "limits": {}}
        assert pod["activeDeadlineSeconds"] >= 6 * 3600


def test_requests_can_be_left_out_and_a_deadline_set(tmp_path):
    actual = steps(
        tmp_path, "light.cpu=null", "light.memory_request=null", "train.deadline_hours=1.5"
    )
    assert having(actual, "resources") == {"prepare", "train", "tune", "decode"}
    assert actual["train-mrt"]["activeDeadlineSeconds"] == "5400"


def environment(step):
    [container] = pod_of("any", step)["spec"]["containers"]
    variables = {item["name"]: item.get("value") or item["valueFrom"] for item in container["env"]}
    assert len(variables) == len(container["env"])
    return variables


def test_every_step_gets_the_user_s_variables_which_go_before_ours(tmp_path):
    plain = ("env.HF_ENDPOINT=https://hub.example", "env.AWS_MAX_ATTEMPTS=2", "s3_secret=s3")
    secret = ("env_secrets.HF_TOKEN=hub/token", "env_secrets.AWS_SECRET_ACCESS_KEY=other/key")
    for variables in map(environment, steps(tmp_path, *plain, *secret).values()):
        assert variables["HF_ENDPOINT"] == "https://hub.example"
        assert variables["AWS_MAX_ATTEMPTS"] == "2"
        assert variables["HF_TOKEN"] == {"secretKeyRef": {"name": "hub", "key": "token"}}
        assert variables["AWS_SECRET_ACCESS_KEY"]["secretKeyRef"]["name"] == "other"
        assert variables["AWS_ACCESS_KEY_ID"]["secretKeyRef"]["name"] == "s3"


def test_the_model_cache_and_temporary_files_lie_on_their_volumes(tmp_path):
    actual = steps(tmp_path, "model_cache=hub", "train.ephemeral_storage=50Gi", "storage_class=ssd")
    pod = pod_of("train-mle", actual["train-mle"])["spec"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    at = {
        volumemount["mountPath"]: volumes[volumemount["name"]]
        for volumemount in pod["containers"][0]["volumeMounts"]
    }
    variables = environment(actual["train-mle"])
    assert at[variables["HF_HOME"]]["persistentVolumeClaim"] == {"claimName": "hub"}
    claim = at[variables["TMPDIR"]]["ephemeral"]["volumeClaimTemplate"]["spec"]
    assert (claim["resources"]["requests"]["storage"], claim["storageClassName"]) == ("50Gi", "ssd")
    assert having(actual, "genericEphemeralVolume") == {"train"}


def test_a_pod_outlasts_a_brief_fault_of_its_bucket(tmp_path, kubeflow, monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    for name, value in environment(steps(tmp_path)["promote"]).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    fault = 500, b"<Error><Code>InternalError</Code></Error>"
    replies = [*[fault] * 8, (200, b"content")]
    kubeflow.handle = lambda *_: replies.pop(0)  # any loopback server will do for a bucket
    store = s3fs.S3FileSystem(anon=True, endpoint_url=kubeflow.url, skip_instance_cache=True)
    store.retries = 1  # so that only botocore retries, and nothing sleeps
    reply = store.call_s3("get_object", Bucket="news", Key="file")
    assert (reply["ContentLength"], replies) == (len(b"content"), [])


def test_a_beam_runner_with_workers_elsewhere_is_refused(tmp_path):
    with pytest.raises(InputError, match="DataflowRunner, whose workers cannot reach"):
        compile_text(tmp_path, "--set", "data.beam_options=[--runner, DataflowRunner]")
    assert not list(tmp_path.iterdir())
    check_beam_runner(["--runner=DirectRunner", "--direct_num_workers=4", "--region=eu"])


def test_selectors_and_tolerations_are_for_training_and_decoding(tmp_path):
    actual = steps(
        tmp_path, f"node_selector.{GKE_LABEL}=l4", "tolerations=a.io/spot=1:NoExecute,ml"
    )
    assert (
        having(actual, "nodeSelector")
        == having(actual, "tolerations")
        == {"train", "tune", "decode"}
    )
    assert actual["train-mrt"]["nodeSelector"]["labels"] == {GKE_LABEL: "l4"}
    assert actual["train-mrt"]["tolerations"] == [
        {"key": "a.io/spot", "operator": "Equal", "value": "1", "effect": "NoExecute"},
        {"key": "ml", "operator": "Exists"},
    ]


def test_labels_with_dots_merge_across_a_file_and_single_keys(tmp_path):
    labels = f"{{{GKE_LABEL}: t4, cloud.google.com/gke-spot: true, pool: ml}}"
    (tmp_path / "c.yaml").write_text(f"cluster:\n  node_selector: {labels}\n")
    changes = [f"cluster.node_selector.{GKE_LABEL}=l4", "cluster.node_selector.pool=null"]
    cluster = load_settings("tiny", str(tmp_path / "c.yaml"), changes).cluster
    assert cluster.node_selector == {GKE_LABEL: "l4", "cloud.google.com/gke-spot": "true"}


def test_a_pod_that_is_pre_empted_after_days_of_training_is_retried(tmp_path):
    for step in steps(tmp_path).values():
        policy, deadline = step["retryPolicy"], int(step["activeDeadlineSeconds"])
        assert policy["maxRetryCount"] == 3
        # At the end of this window Argo stops even an attempt that is running.
        assert int(policy["backoffMaxDuration"].removesuffix("s")) > 4 * deadline + 14 * 24 * 3600
    assert not having(steps(tmp_path, "retries=0"), "retryPolicy")


@pytest.mark.parametrize("format", ["ir", "kubernetes"])
def test_secrets_are_named_and_their_values_stay_out(tmp_path, monkeypatch, format):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-for-the-file")
    text = compile_text(tmp_path, "--format", format, settings=["s3_secret=bucket-keys"])
    assert "bucket-keys" in text
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in text


@pytest.mark.parametrize(
    "options", ["--s3_secret_access_key=hush", "--runner=Direct, --azure_connection_string, hush"]
)
def test_a_key_among_beam_s_options_is_refused_and_not_repeated(tmp_path, options):
    with pytest.raises(InputError, match="Kubernetes Secret") as refusal:
        compile_text(tmp_path, "--set", f"data.beam_options=[{options}]")
    assert "hush" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_every_step_can_pull_its_image_and_reach_the_bucket(tmp_path):
    settings = ["pull_secrets=[a, b]", "s3_secret=s3", "s3_endpoint=http://s:9000", "gcs_secret=g"]
    for name, step in steps(tmp_path, *settings).items():
        pod = pod_of(name, step)["spec"]
        [container] = pod["containers"]
        variables = {
            item["name"]: item.get("value") or item["valueFrom"] for item in container["env"]
        }
        assert pod["imagePullSecrets"] == [{"name": "a"}, {"name": "b"}]
        assert variables["AWS_ENDPOINT_URL"] == "http://s:9000"
        assert variables["AWS_SECRET_ACCESS_KEY"]["secretKeyRef"]["name"] == "s3"
        [mount] = container["volumeMounts"]
        assert variables["GOOGLE_APPLICATION_CREDENTIALS"] == f"{mount['mountPath']}/key.json"


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ("train.memory=16", "16Gi"),
        ("train.memory=16GB", "16Gi"),
        ("decode.cpu=0", "500m"),
        ("accelerator=gpu", "nvidia.com/gpu"),
        ("node_selector=pool=ml", "node_selector.LABEL=VALUE"),
        ("node_selector.pool=two words", "no such value"),
        ("node_selector.a/b/c=ml", "no such label"),
        ("tolerations=spot:noschedule", "KEY[=VALUE][:EFFECT]"),
        ("s3_secret=wJalr/K7MDENG", "name of a Kubernetes Secret"),
        ("s3_endpoint=http://user:password@store", "cluster.s3_secret"),
        ("env.2FAST=yes", "no digit first"),
        ("env.NAME=run-{{workflow.name}}", "placeholder"),
        ("env=A=1", "cluster.env.NAME=VALUE"),
        ("env_secrets.HF_TOKEN=hf_abc", "SECRET/KEY"),
        ("model_cache=/mnt/hub", "no such name"),
        ("train.ephemeral_storage=50", "16Gi"),
        ("train.deadline_hours=0", "greater than 0"),
        ("retries=-1", "greater than or equal to 0"),
    ],
)
def test_a_setting_that_kubernetes_would_refuse_is_refused_now(setting, remedy):
    with pytest.raises(InputError, match=re.escape(remedy)):
        load_settings("tiny", None, [f"cluster.{setting}"])


def test_a_version_s_name_follows_its_content(tmp_path):
    def name(*arguments):
        text = compile_text(tmp_path, "--format", "kubernetes", *arguments)
        return documents(text)[1]["metadata"]["name"]

    assert name() == name("--namespace", "team")
    assert len({name(), name("--set", "seed=5"), name("--set", "cluster.pull_secrets=a")}) == 3


@pytest.mark.parametrize(
    "arguments", [("--namespace", "team"), ("--format", "kubernetes", "--namespace", "My_Team")]
)
def test_a_useless_namespace_is_refused(tmp_path, arguments):
    with pytest.raises(InputError, match="namespace"):
        compile_text(tmp_path, *arguments)
    assert not list(tmp_path.iterdir())


def test_steps_that_load_a_backbone_ask_for_more_memory_unless_it_is_given(tmp_path):
    arguments = ("--format", "kubernetes", "--preset", "news")
    text = compile_text(tmp_path, *arguments, settings=["decode.memory_request=3Gi"])
    asked = {
        name: own["resources"]["resourceMemoryRequest"] for name, own in steps_of(text).items()
    }
    assert asked == {
        **dict.fromkeys(("snapshot", "prepare", "check-data"), "2Gi"),
        **dict.fromkeys(("keep-untrained", "tune-mle", "decode-mle", "decode-untrained"), "3Gi"),
        **{"train-mle": "10Gi", "evaluate": "8Gi", "promote": "8Gi"},
    }
