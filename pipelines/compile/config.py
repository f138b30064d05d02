"""Where a cluster runs the steps: the `cluster.` settings.

They are checked here as Kubernetes would check them, because Kubeflow accepts anything and fails
only when it comes to make the pod, which may be a week later.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, model_validator

from nhg_core.config import Config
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


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return () if value is None else value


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
    memory_request: Size | None = "2Gi"
    memory: Size | None = None  # a limit, and the request in place of `memory_request`
    ephemeral_storage: Size | None = None  # a volume of the pod's own, for temporary files
    deadline_hours: Annotated[float, Field(gt=0, le=LONGEST_HOURS)] | None = None  # of an attempt


class TrainingResources(Resources):
    memory_request: Size | None = "4Gi"  # MRT of `paper` peaks at 3.4 GB


class ClusterConfig(Config):
    light: Resources = Resources()
    prepare: Resources = Resources()
    train: TrainingResources = TrainingResources()
    decode: Resources = Resources()

    # For training and decoding. The other steps keep off the costly nodes.
    accelerator: Resource = "nvidia.com/gpu"
    node_selector: Annotated[dict[Label, LabelValue], BeforeValidator(_labels)] = {}  # noqa: RUF012
    tolerations: Annotated[tuple[Taint, ...], BeforeValidator(_listed)] = ()
    shared_memory: Size | None = "2Gi"  # of training on GPUs; a pod's own 64 MB starves NCCL

    # For every step.
    retries: NonNegativeInt = 3
    retry_policy: Literal["Always", "OnError", "OnFailure"] | None = None  # needs Kubeflow 2.18
    pull_secrets: Annotated[tuple[SecretName, ...], BeforeValidator(_listed)] = ()
    s3_secret: SecretName | None = None
    s3_endpoint: Endpoint | None = None
    gcs_secret: SecretName | None = None
    env: Annotated[dict[Variable, Value], BeforeValidator(_variables)] = {}  # noqa: RUF012
    env_secrets: Annotated[dict[Variable, SecretKey], BeforeValidator(_variables)] = {}  # noqa: RUF012
    model_cache: Name | None = None  # a PersistentVolumeClaim for Hugging Face's downloads
    storage_class: Name | None = None  # of `ephemeral_storage`

    @model_validator(mode="after")
    def _gives_each_variable_once(self) -> Self:
        if twice := sorted(self.env.keys() & self.env_secrets.keys()):
            raise ValueError(f"{twice[0]} is in both env and env_secrets: remove one")
        return self
