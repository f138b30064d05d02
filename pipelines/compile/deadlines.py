"""How long a step's pod may run before Kubernetes ends it.

A schedule starts no run while another is going, so a pod that hangs would block all later ones.
Each deadline is several times what the step should take: it is there for hangs, and is no budget.
"""

import json
from typing import Literal

from nhg_core.training.config import MrtConfig, TrainingConfig

Role = Literal["light", "prepare", "train", "decode"]

LONGEST_HOURS = 365 * 24
DEFAULT_HOURS: dict[Role, float] = {
    "light": 12,
    # Under a week, and enough for the full Gigaword on a CPU.
    "prepare": 6 * 24,
    "decode": 6 * 24,
    "train": LONGEST_HOURS,  # where the settings are unknown: see `training_hours`
}

_HOURS_AROUND_TRAINING = 6  # to pull the image, unpack the corpus and upload the model
# For each headline that is learnt from, sampled or searched. `paper` takes 0.06 s on two cores.
_CPU_SECONDS, _GPU_SECONDS = 0.25, 0.004
_BACKBONE_FACTOR = 20


def training_hours(step_settings: str, backbone: str | None, gpus: int) -> float:
    """The deadline of a training step, from the JSON settings that it gets."""
    config = TrainingConfig.model_validate_json(step_settings)
    stage = config.mrt if "mrt" in json.loads(step_settings) else config.mle
    if stage.max_minutes:
        hours = 1.25 * stage.max_minutes / 60
    else:
        candidates = stage.samples + 1 if isinstance(stage, MrtConfig) else 1
        searched = stage.validation_size * config.decode.beam / stage.checkpoint_steps
        headlines = stage.max_steps * (stage.batch_size * candidates + searched)
        seconds = (_GPU_SECONDS if gpus else _CPU_SECONDS) * (_BACKBONE_FACTOR if backbone else 1)
        hours = headlines * seconds / 3600
    return min(_HOURS_AROUND_TRAINING + hours, LONGEST_HOURS)
