"""The base of every group of settings."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """A group of settings: typed and frozen. It refuses unknown keys, so no misspelling passes."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def dotted_keys(groups: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by the keys that `--set` takes."""
    dotted: dict[str, Any] = {}
    for group, own in groups.items():
        is_group = isinstance(own, dict)
        dotted |= {f"{group}.{key}": own[key] for key in own} if is_group else {group: own}
    return dotted


def listed(value: object) -> object:
    """Read `a,b` as a list and null as an empty one, for a setting that takes a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return () if value is None else value
