"""The manifests that run `nhg serve`: a Deployment and a Service, or an InferenceService."""

import os
import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from components.support.run_paths import RunPaths
from nhg_core.config import Config
from nhg_core.errors import InputError
from pipelines.cluster.job import check_reachable
from pipelines.compile.config import TAINT, ClusterConfig, Cores, Name, SecretKey, Size
from pipelines.compile.export import check_no_secrets

Manifest = dict[str, Any]

_PORT = 8080  # which KServe expects
_USER = 10001  # the image's
_HOME, _TEMPORARY = "/home/nhg", "/tmp"
_MODEL_CACHE, _GCS_FOLDER = "/model-cache", "/var/run/secrets/nhg-gcs"
_IN_USE = (_HOME, _TEMPORARY, _MODEL_CACHE, _GCS_FOLDER, "/opt/nhg", "/usr/local", "/etc", "/bin")
# Preset `news` takes 6.7 GB, and a promotion loads the new version beside the old.
_MEMORY_REQUEST, _MEMORY_LIMIT = "8Gi", "16Gi"
_PROBE_SECONDS = 10
_START_SECONDS = 1800  # to download and load the live version, before which no port is open
_DRAIN_SECONDS = 5  # for the Service to stop sending requests to a pod that is ending
_STOP_SECONDS = 30  # within which `nhg serve` ends after SIGTERM

# KServe adds a suffix to the name, which must then still be a DNS label.
_Label = Annotated[str, Field(pattern=r"^[a-z]([-a-z0-9]*[a-z0-9])?$", max_length=50)]
_Namespace = Annotated[str, Field(pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", max_length=63)]


class Deployment(Config):
    """What `nhg deploy` was asked for. Each field but the last two is a flag of that name."""

    registry: str
    image: Annotated[str, Field(pattern=r"^\w[-\w.:/@\[\]]*$")]
    format: Literal["deployment", "kserve"] = "deployment"
    name: _Label = "nhg"
    namespace: _Namespace | None = None
    token_secret: SecretKey | None = None
    volume: str | None = None
    replicas: int = 1
    cpu: Cores = "2"
    memory: Size | None = None
    gpus: int = 0
    service_account: Name | None = None
    serve_flags: tuple[str, ...] = ()
    cluster: ClusterConfig = ClusterConfig()

    @model_validator(mode="after")
    def _can_run_in_a_pod(self) -> Self:
        check_no_secrets({"cluster": self.cluster.model_dump(mode="json")})
        if not (folder := self.registry_folder):
            check_reachable(RunPaths(registry=self.registry))
            if self.volume:
                raise InputError("--volume is for a --registry that is a folder, and not a URL")
        elif any(PurePosixPath(path).is_relative_to(folder) for path in _IN_USE):
            raise InputError(
                f"a volume at {folder} would hide the container's own files: "
                "give --registry another folder, such as /registry"
            )
        elif not re.fullmatch(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?(/(?!\.\.(/|$))[^/]+)*", self.claim):
            raise InputError(f"--volume takes CLAIM or CLAIM/FOLDER, not {self.claim!r}")
        return self

    @property
    def registry_folder(self) -> str | None:
        """Where the pod mounts the registry's volume. None for a registry in a bucket."""
        path = self.registry.removeprefix("file://")
        return None if "://" in path else os.path.abspath(path)

    @property
    def claim(self) -> str:
        """The PersistentVolumeClaim of a registry that is a folder, and any folder in it."""
        return (self.volume or f"{self.name}-registry").rstrip("/")

    @property
    def token_source(self) -> str:
        """The Secret and the key that hold the server's token, as SECRET/KEY."""
        return self.token_secret or f"{self.name}-token/token"


def manifests(deployment: Deployment) -> str:
    """The YAML for `kubectl apply`. It names Secrets, and holds none."""
    make = _inference_service if deployment.format == "kserve" else _deployment_and_service
    return yaml.dump_all(
        make(deployment), Dumper=_KubectlDumper, sort_keys=False, allow_unicode=True
    )


def _deployment_and_service(deployment: Deployment) -> list[Manifest]:
    labels = _labels(deployment)
    container = _container(deployment, "server")
    container["lifecycle"] = {"preStop": {"exec": {"command": ["sleep", str(_DRAIN_SECONDS)]}}}
    workload = {
        "replicas": deployment.replicas,
        "progressDeadlineSeconds": _START_SECONDS + 600,
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0}},
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": _pod(deployment, container)},
    }
    service = {"selector": labels, "ports": [{"name": "http", "port": 80, "targetPort": _PORT}]}
    metadata = _metadata(deployment)
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": workload},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service},
    ]


def _inference_service(deployment: Deployment) -> list[Manifest]:
    """It has no STORAGE_URI, which KServe would copy once: the server follows the registry."""
    # Knative, the other mode, refuses volumes and a pod's user unless an administrator allows them.
    mode = {"serving.kserve.io/deploymentMode": "RawDeployment"}
    replicas = dict.fromkeys(("minReplicas", "maxReplicas"), deployment.replicas)
    predictor = replicas | _pod(deployment, _container(deployment, "kserve-container"))
    service = {
        "apiVersion": "serving.kserve.io/v1beta1",
        "kind": "InferenceService",
        "metadata": _metadata(deployment) | {"annotations": mode},
        "spec": {"predictor": predictor},
    }
    return [service]


def _labels(deployment: Deployment) -> dict[str, str]:
    return {"app.kubernetes.io/name": "nhg", "app.kubernetes.io/instance": deployment.name}


def _metadata(deployment: Deployment) -> Manifest:
    names = {"name": deployment.name, "namespace": deployment.namespace}
    return _given(names | {"labels": _labels(deployment)})


def _pod(deployment: Deployment, container: Manifest) -> Manifest:
    cluster = deployment.cluster
    pod: Manifest = {
        "serviceAccountName": deployment.service_account,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,  # a Service named nhg would set variables that start NHG_
        "terminationGracePeriodSeconds": _DRAIN_SECONDS + _STOP_SECONDS,
        "securityContext": {
            "runAsNonRoot": True,
            **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), _USER),
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "imagePullSecrets": [{"name": name} for name in cluster.pull_secrets],
        "containers": [container],
        "volumes": [{"name": mount["name"], **source} for mount, source in _volumes(deployment)],
    }
    if deployment.gpus:  # without one, the server keeps off the nodes that training uses
        taints = (*cluster.tolerations, f"{cluster.accelerator}:NoSchedule")
        pod |= {"nodeSelector": cluster.node_selector, "tolerations": [*map(_toleration, taints)]}
    return _given(pod)


def _toleration(taint: str) -> Manifest:
    parts = re.fullmatch(TAINT, taint)
    assert parts, "the settings were validated"
    return _given({**parts.groupdict(), "operator": "Equal" if parts["value"] else "Exists"})


def _container(deployment: Deployment, name: str) -> Manifest:
    arguments = [
        *("--registry", deployment.registry_folder or deployment.registry),
        *("--host", "0.0.0.0", "--port", str(_PORT)),
        *(("--device", "cuda") if deployment.gpus else ()),
        *deployment.serve_flags,
    ]
    return {
        "name": name,
        "image": deployment.image,
        "command": ["nhg", "serve"],
        "args": list(map(_literal, arguments)),
        "ports": [{"name": "http", "containerPort": _PORT}],
        "env": _variables(deployment),
        "resources": _resources(deployment),
        "startupProbe": _probe("live", failures=_START_SECONDS // _PROBE_SECONDS),
        "livenessProbe": _probe("live", failures=6),
        "readinessProbe": _probe("ready", failures=3),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [mount for mount, _ in _volumes(deployment)],
    }


def _probe(state: str, failures: int) -> Manifest:
    return {
        "httpGet": {"path": f"/v2/health/{state}", "port": _PORT},
        "periodSeconds": _PROBE_SECONDS,
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }


def _resources(deployment: Deployment) -> Manifest:
    """The server takes its number of threads from the CPU limit."""
    cpu, memory = deployment.cpu, deployment.memory
    gpus = {deployment.cluster.accelerator: deployment.gpus} if deployment.gpus else {}
    return {
        "requests": {"cpu": cpu, "memory": memory or _MEMORY_REQUEST},
        "limits": {"cpu": cpu, "memory": memory or _MEMORY_LIMIT, **gpus},
    }


def _variables(deployment: Deployment) -> list[Manifest]:
    cluster = deployment.cluster
    ours = {
        "HOME": _HOME,
        "AWS_ENDPOINT_URL": cluster.s3_endpoint,
        "GOOGLE_APPLICATION_CREDENTIALS": cluster.gcs_secret and f"{_GCS_FOLDER}/key.json",
        "HF_HOME": cluster.model_cache and _MODEL_CACHE,
    }
    keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY") if cluster.s3_secret else ()
    secrets = {key: f"{cluster.s3_secret}/{key}" for key in keys} | cluster.env_secrets
    secrets["NHG_SERVE_TOKEN"] = deployment.token_source
    entries: dict[str, Manifest] = {
        name: {"value": _literal(value)} for name, value in (_given(ours) | cluster.env).items()
    }
    for name, source in secrets.items():
        secret, _, key = source.partition("/")
        entries[name] = {"valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
    return [{"name": name, **entry} for name, entry in entries.items()]


def _volumes(deployment: Deployment) -> list[tuple[Manifest, Manifest]]:
    """Each volume's mount and source. The first two take downloads and compiled kernels."""
    cluster = deployment.cluster
    volumes: list[tuple[Manifest, Manifest]] = [
        ({"name": "home", "mountPath": _HOME}, {"emptyDir": {}}),
        ({"name": "tmp", "mountPath": _TEMPORARY}, {"emptyDir": {}}),
    ]
    if folder := deployment.registry_folder:
        claim, _, inside = deployment.claim.partition("/")
        mount = {"name": "registry", "mountPath": folder, "subPath": inside, "readOnly": True}
        source = {"claimName": claim, "readOnly": True}  # so that fsGroup changes no file's owner
        volumes.append((_given(mount), {"persistentVolumeClaim": source}))
    if cluster.model_cache:
        mount = {"name": "model-cache", "mountPath": _MODEL_CACHE}
        volumes.append((mount, {"persistentVolumeClaim": {"claimName": cluster.model_cache}}))
    if cluster.gcs_secret:
        mount = {"name": "gcs-key", "mountPath": _GCS_FOLDER, "readOnly": True}
        volumes.append((mount, {"secret": {"secretName": cluster.gcs_secret}}))
    return volumes


def _given(fields: Manifest) -> Manifest:
    return {key: value for key, value in fields.items() if value or value is False}


def _literal(text: str) -> str:
    """Kubernetes expands $(NAME) in arguments and variables, and reads $$ as $."""
    return text.replace("$", "$$")


class _KubectlDumper(yaml.SafeDumper):
    """Writes no anchors, and quotes what kubectl's YAML alone takes for a number or a boolean."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        is_doubtful = re.fullmatch(r"[yYnN]|[-+.]{0,2}\d[-+.\w]*", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_doubtful else None)


_KubectlDumper.add_representer(str, _KubectlDumper.represent_text)
