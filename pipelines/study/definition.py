"""What a study's YAML file may say."""

import difflib
import os
from importlib.resources import as_file, files
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from nhg_core.config import Config, listed
from nhg_core.errors import InputError
from nhg_core.studies.design import LEAD, Comparison, Figures, Name, SetName, lead_name
from pipelines.settings import read_mapping, yaml_names

_BUILT_IN = files("pipelines.study") / "builtin"

Changes = Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})]
Seeds = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**63)], ...], BeforeValidator(listed)]


class StudyRow(Config):
    name: Name
    preset: str | None = None  # the system
    objective: Literal["mle", "mrt"] = "mle"
    set: Changes = Field(default_factory=dict)
    bytes: Annotated[int, Field(ge=1, le=1_000_000)] | None = None  # where scoring cuts a headline
    paper: dict[SetName, Figures] = Field(default_factory=dict)


class Study(Config):
    title: Name
    note: str = ""
    preset: str = "survey"  # the scale and the budget
    set: Changes = Field(default_factory=dict)
    seeds: Seeds = ()
    sets: Annotated[tuple[SetName, ...], BeforeValidator(listed), Field(min_length=1)] = (
        "test",
        "duc2004",
    )
    rows: Annotated[tuple[StudyRow, ...], Field(min_length=1)]
    comparisons: tuple[Comparison, ...] = ()

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        leads = list(dict.fromkeys(lead_name(row.bytes) for row in self.rows))
        names = [*leads, *(row.name for row in self.rows)]
        seen = {LEAD.casefold(), *(name.casefold() for name in leads)}
        for row in self.rows:
            if row.name.casefold() in seen:
                raise ValueError(f"the name {row.name!r} is taken: give each row its own")
            seen.add(row.name.casefold())
        for comparison in self.comparisons:
            for name in (comparison.better, comparison.than):
                if name not in names:
                    raise ValueError(f"a comparison names {name!r}: {choices(name, names)}")
        return self


_LISTS: dict[str | int, type[Config]] = {"rows": StudyRow, "comparisons": Comparison}


def study_names() -> list[str]:
    return yaml_names(_BUILT_IN)


def load_study(name: str) -> Study:
    """`name` is that of a built-in study, or a file's path or URL."""
    if name in study_names():
        with as_file(_BUILT_IN / f"{name}.yaml") as file:
            values = read_mapping(str(file))
    elif os.path.exists(name) or "/" in name or "." in name:
        values = read_mapping(name)
    else:
        known = ", ".join(study_names())
        raise InputError(f"there is no study {name!r}: choose {known}, or name a YAML file")
    try:
        return Study.model_validate({"title": os.path.basename(name), **values})
    except ValidationError as error:
        raise InputError(f"{name}: {_fault(error)}") from None


def with_seeds(study: Study, seeds: str | None) -> Study:
    """`seeds` is what `--seeds` says."""
    try:
        chosen = TypeAdapter(Seeds).validate_python(seeds)
    except ValidationError:
        raise InputError(f"--seeds takes whole numbers, as in 1,2,3, not {seeds!r}") from None
    return study.model_copy(update={"seeds": chosen or study.seeds})


def choices(wrong: str, known: list[str]) -> str:
    close = difflib.get_close_matches(wrong, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"


def _fault(error: ValidationError) -> str:
    faults = error.errors()
    # A misspelt key also shows as a missing one, which says less.
    fault = next((it for it in faults if it["type"] == "extra_forbidden"), faults[0])
    path = [part for part in fault["loc"] if part != "[key]"]
    place, schema = "", _LISTS.get(path[0]) if path else None
    if schema and path[1:]:
        place, path = f"{schema.__name__.lower()} {int(path[1]) + 1}: ", path[2:]
    key = ".".join(part for part in path if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        known = list((schema or Study).model_fields)
        return f"{place}there is no key {key!r}: {choices(key, known)}"
    if fault["type"] == "missing":
        return f"{place}{key} is missing"
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("model_type", "dict_type"):
        message = "write `key: value` lines"
    elif fault["type"] == "tuple_type":
        message = "write a list"
    given = "" if isinstance(fault["input"], dict) else f" cannot be {fault['input']!r}"
    return f"{place}{key}{given}: {message}" if key else f"{place}{message}"
