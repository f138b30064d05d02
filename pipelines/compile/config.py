"""Where a cluster runs the steps: the `cluster.` settings.

They are checked here as Kubernetes would check them, because Kubeflow accepts anything and fails
only when it comes to make the pod, which may be a week later.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from nhg_core.config import Config, listed
from nhg_core.errors import InputError
from pipelines.compile.deadlines import LONGEST_HOURS

_DOMAIN = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL = rf"({_DOMAIN}/)?{_WORD}"
TAINT = rf"(?P<key>{_LABEL})(=(?P<value>{_WORD}))?(:(?P<effect>(Prefer)?NoSchedule|NoExecute))?"


def _like(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(remedy)
        return text

    return AfterValidator(check)


def _labels(value: Any) -> dict[str, Any]:
    """Settings are split into groups at every dot, and labels hold dots: join them again."""
    if value is not None and not isinstance(value, dict):
        raise ValueError("give each label as a key, as in cluster.node_selector.LABEL=VALUE")
    return dict(_dotted(value or {}))


def _variables(value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        # A ValueError would be shown with the value, which may be a secret.
        raise InputError(
            "give each variable as a key, as in cluster.env.NAME=VALUE "
            "or cluster.env_secrets.NAME=SECRET/KEY"
        )
    return dict(_dotted(value or {}))


def _dotted(groups: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in groups.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


Cores = Annotated[str, _like(r"[1-9]\d*m|(?=.*[1-9])\d+(\.\d{1,3})?", "give cores, as 4 or 500m")]
Size = Annotated[str, _like(r"[1-9]\d*[MGT]i?", "give a whole number and a unit, as in 16Gi")]
Label = Annotated[str, _like(_LABEL, "Kubernetes allows no such label")]
LabelValue = Annotated[str, _like(f"({_WORD})?", "Kubernetes allows no such value for a label")]
Taint = Annotated[str, _like(TAINT, "write KEY[=VALUE][:EFFECT], as in spot=true:NoSchedule")]
Resource = Annotated[str, _like(f"{_DOMAIN}/{_WORD}", "name a resource, such as nvidia.com/gpu")]
SecretName = Annotated[str, _like(_DOMAIN, "give the name of a Kubernetes Secret, not its content")]
SecretKey = Annotated[
    str, _like(rf"{_DOMAIN}/[-\w.]+", "write SECRET/KEY: a Kubernetes Secret, and a key in it")
]
Name = Annotated[str, _like(_DOMAIN, "Kubernetes allows no such name")]
Variable = Annotated[
    str, _like(r"[A-Za-z_]\w*", "a variable's name has letters, digits and _, and no digit first")
]
Value = Annotated[str, _like(r"(?s)(?!.*\{\{).*", "Argo would take {{ for a placeholder")]
Endpoint = Annotated[
    str, _like(r"https?://[^\s@?]+", "give an http(s) URL, and put keys in cluster.s3_secret")
]


class Resources(Config):
    """What the pod of one kind of step asks for. None leaves it to the namespace's defaults.

    By default there are requests, since a pod without any is the first to be evicted, and no
    limits. The requests fit a small node: a pod that fits none would wait for ever.
    """

    cpu: Cores | None = "1"
    """The pod's CPU request, with no limit. `null` leaves it out. A request that you set also caps
    the step's [threads](pipeline.md#threads) and Beam workers. `prepare` has one Beam worker unless
    you raise its request."""
    memory_request: Size | None = "2Gi"
    """The pod's memory request, with no limit. `null` leaves it out. The default fits a small node.
    With a backbone it is 8Gi for `decode`, and for the steps `evaluate` and `promote`."""
    memory: Size | None = None
    """The pod's memory limit. It is also the request, and then overrides `memory_request`."""
    ephemeral_storage: Size | None = None
    """The size of a [volume for temporary files](cluster.md#variables-and-volumes), which is made
    for the pod and deleted with it."""
    deadline_hours: Annotated[float, Field(gt=0, le=LONGEST_HOURS)] | None = None
    """How many hours one attempt at the step may run. By default the
    [deadline](cluster.md#deadlines) depends on the step."""


class TrainingResources(Resources):
    """What the pod of a training step asks for."""

    memory_request: Size | None = "4Gi"
    """The pod's memory request, with no limit. `null` leaves it out. MRT of preset `paper` peaks at
    3.4 GB. With a backbone the default is 10Gi."""


class ClusterConfig(Config):
    """How a cluster runs the steps' pods. A local run ignores these settings."""

    light: Resources = Resources()
    """The resources of the steps that neither prepare the corpus, train nor decode."""
    prepare: Resources = Resources()
    """The resources of the step that prepares the corpus."""
    train: TrainingResources = TrainingResources()
    """The resources of the training steps."""
    decode: Resources = Resources()
    """The resources of the steps that tune the search and decode."""

    # For training and decoding. The other steps keep off the costly nodes.
    accelerator: Resource = "nvidia.com/gpu"
    """The Kubernetes resource that `--gpus` asks for."""
    node_selector: Annotated[dict[Label, LabelValue], BeforeValidator(_labels)] = {}  # noqa: RUF012
    """The labels that a node must have to run training and decoding. Give each as
    `--set cluster.node_selector.LABEL=VALUE`."""
    tolerations: Annotated[tuple[Taint, ...], BeforeValidator(listed)] = ()
    """The taints that training and decoding tolerate, each as `KEY[=VALUE][:EFFECT]`, in a list or
    joined by commas."""
    shared_memory: Size | None = "2Gi"
    """The size of `/dev/shm` for training on GPUs, since a pod's own 64 MB starves NCCL. What is
    used counts towards `cluster.train.memory`."""

    # For every step.
    retries: NonNegativeInt = 3
    """How many further attempts a step gets. [Which failures get them](cluster.md#retries) depends
    on Kubeflow's version."""
    retry_policy: Literal["Always", "OnError", "OnFailure"] | None = None
    """Which failures are retried: `OnError` for lost pods, `OnFailure` for steps that exit, or
    `Always`. Kubeflow up to 2.17 has no such field."""
    pull_secrets: Annotated[tuple[SecretName, ...], BeforeValidator(listed)] = ()
    """The names of the Secrets with which the image is pulled."""
    s3_secret: SecretName | None = None
    """The name of a Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`."""
    s3_endpoint: Endpoint | None = None
    """The URL of an S3 store other than AWS."""
    gcs_secret: SecretName | None = None
    """The name of a Secret with a Google service account's `key.json`."""
    env: Annotated[dict[Variable, Value], BeforeValidator(_variables)] = {}  # noqa: RUF012
    """Environment variables for every step. Give each as `--set cluster.env.NAME=VALUE`."""
    env_secrets: Annotated[dict[Variable, SecretKey], BeforeValidator(_variables)] = {}  # noqa: RUF012
    """Environment variables for every step, read from Secrets. Give each as
    `--set cluster.env_secrets.NAME=SECRET/KEY`."""
    model_cache: Name | None = None
    """The name of a PersistentVolumeClaim that keeps Hugging Face's downloads. Steps run side by
    side, so on several nodes the claim should be `ReadWriteMany`."""
    storage_class: Name | None = None
    """The storage class of the `ephemeral_storage` volumes. By default it is the cluster's own."""

    def gives(self, variable: str) -> bool:
        """Whether the pods get this environment variable."""
        return bool(self.env.get(variable)) or variable in self.env_secrets

    @model_validator(mode="after")
    def _gives_each_variable_once(self) -> Self:
        if twice := sorted(self.env.keys() & self.env_secrets.keys()):
            raise ValueError(f"{twice[0]} is in both env and env_secrets: remove one")
        return self
