"""A study's definition: what its YAML file may say, and the settings that it gives each row."""

import difflib
import os
from collections.abc import Mapping, Sequence
from importlib.resources import as_file, files
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from nhg_core.config import Config, listed
from nhg_core.errors import InputError
from nhg_core.evaluation.study_spec import LEAD, Comparison, Figures, Name, SetName, lead_name
from nhg_core.storage.yaml_files import read_mapping
from pipelines.settings import (
    Settings,
    merged,
    preset_values,
    settings_from,
    yaml_names,
)

_BUILT_IN = files("pipelines.study") / "builtin"

_SIZES = ("vocabulary_size", "embedding_size", "hidden_size", "encoder_size", "tie_embeddings")
_SHARED_BY_SYSTEMS = ("survey", "survey-zh")
_OF_A_SYSTEM = ("model", "mle", "mrt", "decode", "tune")
_BUDGET = ("max_steps", "checkpoint_steps", "patience", "validation_size")  # of `mle.`

Changes = Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})]
Seeds = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**63)], ...], BeforeValidator(listed)]


class StudyRow(Config):
    """One row of a study's table: a system, and the keys in which it differs."""

    name: Name
    preset: str | None = None  # the system
    objective: Literal["mle", "mrt"] = "mle"
    set: Changes = Field(default_factory=dict)
    bytes: Annotated[int, Field(ge=1, le=1_000_000)] | None = None  # where scoring cuts a headline
    paper: dict[SetName, Figures] = Field(default_factory=dict)


class Study(Config):
    """The content of a study's YAML file."""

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
    """The names of the built-in studies."""
    return yaml_names(_BUILT_IN)


def load_study(name: str) -> Study:
    """Load a built-in study by its name, or a YAML file by its path or URL."""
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
    """The study with the seeds that `--seeds` gives, if it gives any."""
    try:
        chosen = TypeAdapter(Seeds).validate_python(seeds)
    except ValidationError:
        raise InputError(f"--seeds takes whole numbers, as in 1,2,3, not {seeds!r}") from None
    return study.model_copy(update={"seeds": chosen or study.seeds})


def choices(wrong: str, known: list[str]) -> str:
    """The advice for an unknown name: the closest known one, or else all of them."""
    close = difflib.get_close_matches(wrong, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"


def _fault(error: ValidationError) -> str:
    faults = error.errors()
    # A misspelt key also shows as a missing one, which says less.
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    path = [part for part in fault["loc"] if part != "[key]"]
    where, schema = "", _LISTS.get(path[0]) if path else None
    if schema and path[1:]:
        where, path = (
            f"{schema.__name__.lower().removeprefix('study')} {int(path[1]) + 1}: ",
            path[2:],
        )
    key = ".".join(part for part in path if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        known = list((schema or Study).model_fields)
        return f"{where}there is no key {key!r}: {choices(key, known)}"
    if fault["type"] == "missing":
        return f"{where}{key} is missing"
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] in ("model_type", "dict_type"):
        message = "write `key: value` lines"
    elif fault["type"] == "tuple_type":
        message = "write a list"
    given = "" if isinstance(fault["input"], dict) else f" cannot be {fault['input']!r}"
    return f"{where}{key}{given}: {message}" if key else f"{where}{message}"


class RowSettings(NamedTuple):
    """A row's settings, split into those for training and those for decoding alone."""

    training: Settings
    decoding: dict[str, Any]  # the row's own `decode.` keys, which steer no training


def scale_of(study: Study, preset: str | None) -> dict[str, Any]:
    """The values that all rows start from: the study's own preset, or the user's `preset`.

    Of another preset's network only the sizes count, so that each row stays its own system.
    """
    own = preset_values(study.preset)
    if preset in (None, study.preset):
        return own
    scale = preset_values(str(preset))
    if scale.get("model", {}).get("backbone"):
        raise InputError(
            f"--preset gives a study its scale, and {preset} has a pretrained network instead: "
            "name it as a row's `preset`"
        )
    shape = {key: value for key, value in own.get("model", {}).items() if key not in _SIZES}
    sizes = {key: value for key, value in scale.get("model", {}).items() if key in _SIZES}
    return scale | {"model": shape | sizes}


def row_settings(
    study: Study,
    row: StudyRow,
    scale: Mapping[str, Any],
    seed: int | None,
    given: Sequence[Mapping[str, Any]],
) -> RowSettings:
    """A row's settings: the scale, then its system, its own keys, and the user's for all rows."""
    own = merged({}, row.set)
    seeded = {} if seed is None else {"seed": seed}
    try:
        _check_effective(own, row)
        base = _base(scale, row.preset)
        whole = settings_from(base, [study.set, own, seeded, *given])
        if whole.decode.length_control != "limit" and not whole.decode.max_bytes:
            raise InputError(f"{whole.decode.length_control} needs decode.max_bytes")
        at_decoding = own.pop("decode", None) or {}
        training = settings_from(base, [study.set, own, seeded, *given])
    except InputError as error:
        raise InputError(f"the row {row.name}: {error}") from None
    keys = set(at_decoding)
    if "extractive" in keys:  # or else tuned weights would stand on DUC
        keys.add("duc_extractive")
    return RowSettings(training, whole.decode.model_dump(mode="json", include=keys))


def _base(scale: Mapping[str, Any], preset: str | None) -> Mapping[str, Any]:
    """A preset outside the survey relies on defaults, which the scale's keys must not replace.

    A surveyed system's own budget suits the survey's scale, and gives way to any other scale's.
    """
    if not preset:
        return scale
    system = preset_values(preset, _SHARED_BY_SYSTEMS)
    if system == preset_values(preset):
        scale = {group: keys for group, keys in scale.items() if group not in _OF_A_SYSTEM}
    elif all(scale != preset_values(name) for name in _SHARED_BY_SYSTEMS):
        own = system.get("mle", {})
        system["mle"] = {key: value for key, value in own.items() if key not in _BUDGET}
    return merged(scale, system)


def _check_effective(own: Mapping[str, Any], row: StudyRow) -> None:
    """Refuse a row's key that has no effect, which would give two names to one system."""
    if "seed" in own:
        raise InputError("a row cannot set seed: list the study's `seeds`")
    if "mrt" in own and row.objective != "mrt":
        raise InputError("its mrt. keys need `objective: mrt`")
    for group in ("cluster", "evaluate", "retrain", "gate"):
        if group in own:
            raise InputError(f"{group}. keys cannot differ from row to row")
