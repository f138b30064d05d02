"""Writing a compiled pipeline for use elsewhere, and keeping credentials out of it."""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import fsspec
import yaml
from pydantic import BaseModel

from nhg_core.credentials import find_credentials
from nhg_core.errors import InputError
from nhg_core.storage.folders import reaching
from nhg_core.tracking.webhook import WEBHOOK_VARIABLE


def export_specification(
    compile: Callable[[Path], None], out: str, format: str = "ir", namespace: str | None = None
) -> None:
    """Write a pipeline's specification to the path or URL `out`.

    `compile` writes the specification, in `format`, to the file that it is given.
    """
    if namespace and format != "kubernetes":
        raise InputError("pipeline IR has no namespace: add --format kubernetes")
    if namespace and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise InputError(f"--namespace takes lower-case letters, digits and -, not {namespace!r}")
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch, "pipeline.yaml")
        compile(compiled)
        text = compiled.read_text(encoding="utf-8")
    if format == "kubernetes":
        text = named_by_content(text, namespace)
    with reaching("write", out), fsspec.open(out, "wb", expand=False) as file:
        file.write(text.encode("utf-8"))


def named_by_content(manifests: str, namespace: str | None) -> str:
    """Kubernetes manifests in which the PipelineVersion is named by a digest of its content.

    Kubeflow never lets a version change, so one with other content needs another name.
    """
    pipeline, version = yaml.load_all(manifests, yaml.CSafeLoader)
    digest = hashlib.sha256(json.dumps(version["spec"], sort_keys=True).encode()).hexdigest()
    name = f"{pipeline['metadata']['name']}-{digest[:12]}"
    version["metadata"]["name"] = version["spec"]["displayName"] = name
    if namespace:
        pipeline["metadata"]["namespace"] = version["metadata"]["namespace"] = namespace
    return yaml.dump_all([pipeline, version], Dumper=yaml.CSafeDumper)


def check_no_secrets(settings: BaseModel | Mapping[str, Any]) -> None:
    """Refuse a credential in the value of any setting, without repeating it."""
    values = settings.model_dump(mode="json") if isinstance(settings, BaseModel) else settings
    for key, value in _leaves(values):
        if key.startswith("cluster.env."):
            _check_variable(key.removeprefix("cluster.env."), value)
        elif credential := next(find_credentials(value), None):
            raise InputError(
                f"{credential.name} in {key} would be written into the pipeline, for anyone to "
                "read: put it in a Kubernetes Secret, and name that in cluster.s3_secret or "
                "cluster.gcs_secret"
            )


def _check_variable(name: str, value: str) -> None:
    is_switch = value in ("", "0", "1")  # as in HF_HUB_DISABLE_IMPLICIT_TOKEN=1
    if not is_switch and (name == WEBHOOK_VARIABLE or any(find_credentials({name: value}))):
        raise InputError(
            f"a credential in cluster.env.{name} would be written into the pipeline, for anyone "
            f"to read: put it in a Kubernetes Secret, and set cluster.env_secrets.{name}=SECRET/KEY"
        )


def _leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
