"""A row's settings: the scale, then its system, its own keys, and the user's for all rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nhg_core.errors import InputError
from pipelines.settings import Settings, merged, preset_values, settings_from
from pipelines.study.definition import StudyRow, Study

_SIZES = ("vocabulary_size", "embedding_size", "hidden_size", "encoder_size", "tie_embeddings")
_SHARED_BY_SYSTEMS = ("survey", "survey-zh")
_OF_A_SYSTEM = ("model", "mle", "mrt", "decode", "tune")


class RowSettings(NamedTuple):
    training: Settings
    decoding: dict[str, Any]  # the row's own `decode.` keys, which steer no training


def scale_of(study: Study, preset: str | None) -> dict[str, Any]:
    """Of another preset's network only the sizes count, so that each row stays its own system."""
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
    own = merged({}, row.set)
    seeded = {} if seed is None else {"seed": seed}
    try:
        _check_heeded(own, row)
        base = _base(scale, row.preset)
        whole = settings_from(base, [study.set, own, seeded, *given])
        if whole.decode.length_control != "limit" and not whole.decode.max_bytes:
            raise InputError(f"{whole.decode.length_control} needs decode.max_bytes")
        at_decoding = own.pop("decode", None) or {}
        training = settings_from(base, [study.set, own, seeded, *given])
    except InputError as error:
        raise InputError(f"the row {row.name}: {error}") from None
    return RowSettings(training, whole.decode.model_dump(mode="json", include=set(at_decoding)))


def _base(scale: Mapping[str, Any], preset: str | None) -> Mapping[str, Any]:
    """A preset outside the survey relies on defaults, which the scale's keys must not replace."""
    if not preset:
        return scale
    system = preset_values(preset, _SHARED_BY_SYSTEMS)
    if system == preset_values(preset):
        scale = {group: keys for group, keys in scale.items() if group not in _OF_A_SYSTEM}
    return merged(scale, system)


def _check_heeded(own: Mapping[str, Any], row: StudyRow) -> None:
    """A key without effect would give two names to one system."""
    if "seed" in own:
        raise InputError("a row cannot set seed: list the study's `seeds`")
    if "mrt" in own and row.objective != "mrt":
        raise InputError("its mrt. keys need `objective: mrt`")
    for group in ("cluster", "evaluate", "retrain", "gate"):
        if group in own:
            raise InputError(f"{group}. keys cannot differ from row to row")
