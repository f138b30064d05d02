"""The random numbers of a stage. The order of the pairs needs none: see `batches`."""

from typing import Any

import numpy as np
import torch

from nhg_core.training.team import DistributedContext


class RngState:
    """`noise` runs alike in every process. torch's own generators, for dropout, run apart."""

    def __init__(self, seed: int, device: torch.device, team: DistributedContext) -> None:
        self._device, self._team = device, team
        self.noise = torch.Generator().manual_seed(_mixed(seed, 0))
        if not team.is_main:
            torch.manual_seed(_mixed(seed, 1, team.rank))

    def state_dict(self) -> dict[str, Any]:
        mine = {"cpu": torch.get_rng_state()}
        if self._device.type == "cuda":
            mine["cuda"] = torch.cuda.get_rng_state()
        return {"noise": self.noise.get_state(), "processes": self._team.gather(mine)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """A process or a GPU that the earlier run lacked keeps its fresh generator."""
        self.noise.set_state(state["noise"])
        if self._team.rank < len(state["processes"]):
            mine = state["processes"][self._team.rank]
            torch.set_rng_state(mine["cpu"])
            if self._device.type == "cuda" and "cuda" in mine:
                torch.cuda.set_rng_state(mine["cuda"])


def _mixed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])
