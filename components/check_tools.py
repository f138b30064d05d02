"""Before a study prepares a further corpus: which of its tools are there. Never cached."""

from typing import NamedTuple

from components.base import component


@component
def check_tools(data: str, duc: str, wanted: str) -> NamedTuple("Tools", settings=str, lack=str):  # type: ignore[valid-type]
    """`wanted` holds `data.` settings."""
    from components.support.step import step
    from components.support.tool_check import find_missing_tools
    from data_prep.config import DataConfig

    with step():
        return find_missing_tools(DataConfig.from_parameter(wanted), data, duc)
