"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """Typed, frozen, and strict about unknown keys, so that a misspelt setting never passes."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def listed(value: object) -> object:
    """A setting that takes a list also takes `a,b`, and null for none."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return () if value is None else value
