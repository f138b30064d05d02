"""Keeps credentials out of a specification that leaves this machine."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from nhg_core.credentials import find_credentials
from nhg_core.errors import InputError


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
    if not is_switch and any(find_credentials({name: value})):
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
