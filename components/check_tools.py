"""A study's step, never cached, that checks for the tools which a further corpus needs."""

from typing import NamedTuple

from components.base import component


@component
def check_tools(data: str, duc: str, wanted: str) -> NamedTuple(  # type: ignore[valid-type]
    "ToolCheck", settings=str, missing=str
):
    """Report which of the `data.` settings in `wanted` can be met, and what is missing."""
    from components.support.step import step
    from components.support.tool_check import find_missing_tools
    from data_prep.config import DataConfig

    with step():
        return find_missing_tools(DataConfig.from_parameter(wanted), data, duc)
