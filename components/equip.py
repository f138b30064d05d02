"""Before a study prepares a further corpus: which of its tools are there. Never cached."""

from typing import NamedTuple

from components.base import component


@component
def check_tools(data: str, duc: str, wanted: str) -> NamedTuple(
    "Equipment", settings=str, lack=str
):  # type: ignore[valid-type]
    """`wanted` holds `data.` settings."""
    from components.equipment import find_missing_tools
    from components.step import step
    from data_prep.config import DataConfig

    with step():
        return find_missing_tools(DataConfig.from_parameter(wanted), data, duc)
