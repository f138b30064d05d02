"""The manifests and the placement, against a real API server and scheduler."""

import json
import shutil
from functools import partial

import pytest
import yaml

from tests.pipelines.cluster.compiled import compile_text, documents, pod_of, steps_of
from tests.pipelines.cluster.control_plane import PROGRAMS, control_plane, eventually
from tests.pipelines.cluster.crds import definitions
from tests.pipelines.cluster.deployments import IN_A_BUCKET, ON_A_VOLUME, deploy

MISSING = [name for name in PROGRAMS if not shutil.which(name)]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(MISSING), reason=f"needs {', '.join(MISSING)}: see .ci/run"),
]

LABEL = "cloud.google.com/gke-accelerator"
SETTINGS = [
    *(f"node_selector.{LABEL}=nvidia-l4", "tolerations=spot=true:NoSchedule"),
    *("train.cpu=3500m", "train.memory=16Gi", "light.cpu=0.5", "pull_secrets=registry"),
    *("s3_secret=s3", "s3_endpoint=http://store:9000", "gcs_secret=gcs"),
    *("env.HF_HUB_OFFLINE=1", "env_secrets.HF_TOKEN=hub/token"),
]


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as kubectl:
        yield kubectl


def manifests(folder, *arguments):
    options = ("--format", "kubernetes", "--gpus", "2", *arguments)
    return compile_text(folder, *options, settings=SETTINGS)


def node(name, gpu=None):
    room = {"cpu": "32", "memory": "128Gi", "pods": "50", "nvidia.com/gpu": "16" if gpu else "0"}
    taints = [{"key": "nvidia.com/gpu", "value": "present"}, {"key": "spot", "value": "true"}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {LABEL: gpu} if gpu else {}},
        "spec": {"taints": [taint | {"effect": "NoSchedule"} for taint in taints if gpu]},
        "status": {"capacity": room, "allocatable": room},
    }


def test_manifests_are_stored_whole_and_a_change_adds_a_version(kubectl, tmp_path):
    kubectl("create", "--filename=-", stdin=yaml.safe_dump_all(definitions(tmp_path)))
    established = ("wait", "--for=condition=Established", "crd", "--all")
    eventually(lambda: kubectl(*established, check=False).count("condition met") == 2)
    kubectl("create", "namespace", "team")
    sent = {}
    for seed in (1, 2, 1):
        text = manifests(tmp_path, "--namespace", "team", "--set", f"seed={seed}")
        kubectl("apply", "--validate=strict", "--filename=-", stdin=text)
        version = documents(text)[1]
        sent[version["metadata"]["name"]] = version["spec"]
    stored = json.loads(kubectl("get", "pipelineversions", "--namespace=team", "--output=json"))
    assert {item["metadata"]["name"]: item["spec"] for item in stored["items"]} == sent
    assert len(sent) == 2
    assert kubectl("get", "pipelines", "--namespace=team", "--output=name").endswith("/nhg\n")


def test_training_lands_on_the_tainted_gpu_node_and_other_steps_keep_off(kubectl, tmp_path):
    nodes = [node("plain"), node("t4", "nvidia-t4"), node("l4", "nvidia-l4")]
    steps = steps_of(manifests(tmp_path))
    pods = [pod_of(name, step) for name, step in steps.items()]
    pods.append(pod_of("intolerant", steps["train-mle"] | {"tolerations": []}))
    kubectl("create", "--validate=strict", "--filename=-", stdin=yaml.safe_dump_all(nodes + pods))

    expected = {
        name: "l4" if name.startswith(("train", "tune", "decode")) else "plain" for name in steps
    }

    def nodes_by_pod():
        listed = json.loads(kubectl("get", "pods", "--output=json"))["items"]
        placed = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in listed}
        tried = all(pod["status"].get("conditions") for pod in listed)
        return placed if tried and all(map(placed.get, steps)) else None

    assert eventually(nodes_by_pod) == expected | {"intolerant": None}


def deployed(*arguments):
    return deploy("--namespace", "restricted", *arguments)


@pytest.fixture(scope="module")
def restricted(kubectl):
    """kubectl, in a namespace that admits only pods of the restricted Pod Security level."""
    kubectl("create", "namespace", "restricted")
    kubectl("label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=restricted")
    own = partial(kubectl, "--namespace=restricted")
    plain = ("run", "plain", "--image=nhg", "--dry-run=server")
    eventually(lambda: not own(*plain, check=False))
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        own(*plain)
    return own


def admitted(kubectl, spec):
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": spec}
    options = ("--validate=strict", "--dry-run=server", "--output=json", "--filename=-")
    return json.loads(kubectl("create", *options, stdin=json.dumps(pod)))["spec"]


@pytest.mark.parametrize("arguments", [IN_A_BUCKET, ON_A_VOLUME], ids=["bucket", "volume"])
def test_a_deployment_is_stored_and_its_pod_is_admitted_as_restricted(restricted, arguments):
    text = deployed(*arguments)
    options = ("--validate=strict", "--warnings-as-errors", "--filename=-")
    restricted("apply", *options, stdin=text)
    stored = json.loads(restricted("get", "--output=json", "--filename=-", stdin=text))
    deployment, service = (item["spec"] for item in stored["items"])
    assert service["selector"].items() <= deployment["template"]["metadata"]["labels"].items()
    [container] = admitted(restricted, deployment["template"]["spec"])["containers"]
    assert container["ports"][0]["containerPort"] == service["ports"][0]["targetPort"]
    sent = next(yaml.safe_load_all(text))["spec"]["template"]["spec"]["containers"][0]
    assert (container["args"], container["env"]) == (sent["args"], sent["env"])


def test_the_predictor_of_an_inference_service_is_a_restricted_pod(restricted):
    predictor = yaml.safe_load(deployed(*IN_A_BUCKET, "--format", "kserve"))["spec"]["predictor"]
    assert (predictor.pop("minReplicas"), predictor.pop("maxReplicas")) == (2, 2)
    assert admitted(restricted, predictor)["containers"][0]["name"] == "kserve-container"
