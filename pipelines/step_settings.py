"""Each step's share of the settings. A step that sees no other is not repeated for its sake."""

from typing import NamedTuple

from nhg_core.errors import InputError
from pipelines.settings import Settings

_BOTH_STAGES = {"seed", "runtime", "decode", "tune"}


class StepSettings(NamedTuple):
    """As JSON text."""

    data: str
    mle: str
    mrt: str
    runtime: str  # of decoding


def step_settings(settings: Settings, gpus: int = 0) -> StepSettings:
    if gpus:
        if settings.runtime.device == "cpu":
            raise InputError("--gpus asks for a GPU, but runtime.device is cpu")
        runtime = settings.runtime.model_copy(update={"device": "cuda", "processes": gpus})
        settings = settings.model_copy(update={"runtime": runtime})
    return StepSettings(
        data=settings.data.to_parameter(),
        mle=settings.model_dump_json(include={*_BOTH_STAGES, "model", "mle"}),
        mrt=settings.model_dump_json(include={*_BOTH_STAGES, "mrt"}),
        runtime=settings.runtime.model_dump_json(exclude={"processes"}),
    )
