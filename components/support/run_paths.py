"""Where a run reads and writes, and which of those places would spoil each other."""

from itertools import product
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.registry.config import RetrainConfig
from nhg_core.storage.paths import is_read_with, lies_within

GIVEN = ("validation", "test", "trusted")  # inputs that each give one split
READ = ("data", "duc", *GIVEN)
WRITTEN = ("registry", "out", "checkpoints")


class RunPaths(NamedTuple):
    """Paths or URLs. An empty one stands for none, or for the default corpus."""

    data: str = ""
    duc: str = ""
    registry: str = ""
    out: str = ""
    checkpoints: str = ""
    validation: str = ""
    test: str = ""
    trusted: str = ""

    def splits(self) -> dict[str, str]:
        return {name: place for name, place in self.given().items() if name in GIVEN}

    def given(self) -> dict[str, str]:
        return {name: place for name, place in self._asdict().items() if place}


def check_paths(places: RunPaths, retrain: RetrainConfig, backbone: str | None = None) -> None:
    """Opens nothing, so it serves on a machine that only submits the run, too."""
    if retrain.from_live and not places.registry:
        raise InputError("retrain.from_live needs a registry to find the live model in: --registry")
    if places.trusted and not places.registry:
        raise InputError("--trusted is for the promotion gate, which needs --registry")
    given = places.given()
    for name, place in given.items():
        if places.out and name != "out" and lies_within(place, places.out):
            raise InputError(
                f"--out {places.out} is replaced by each run, so it cannot hold --{name}: "
                "give it a folder of its own"
            )
    if backbone and places.out and not is_hub_name(backbone) and lies_within(backbone, places.out):
        raise InputError(
            f"--out {places.out} is replaced by each run, so it cannot hold model.backbone: "
            "give it a folder of its own"
        )
    for written, read in product(WRITTEN, READ):
        if written in given and read in given and is_read_with(given[written], given[read]):
            raise InputError(
                f"--{written} {given[written]} is inside --{read} {given[read]}, where the next "
                "run would take it for new articles: choose a folder outside"
            )
