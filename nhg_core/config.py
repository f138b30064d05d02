"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """A group of settings: typed and frozen. It refuses unknown keys, so no misspelling passes."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def listed(value: object) -> object:
    """Read `a,b` as a list and null as an empty one, for a setting that takes a list."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return () if value is None else value
