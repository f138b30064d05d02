"""What a run or a schedule sends to the cluster: the compiled pipeline and its parameters."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from components.places import Places, check_places
from pipelines.cluster.locations import check_reachable
from pipelines.cluster.secrets import check_no_secrets
from pipelines.settings import Settings


@dataclass(frozen=True)
class Job:
    places: Places
    image: str
    gpus: int
    settings: Settings
    specification: Path
    accept_data: bool = False

    def arguments(self) -> dict[str, Any]:
        """For kfp's client. No `enable_caching`: either value would override every task's own."""
        return {"pipeline_package_path": str(self.specification), "params": self.parameters()}

    def parameters(self) -> dict[str, Any]:
        return self.places._asdict() | ({"accept_data": True} if self.accept_data else {})


@contextmanager
def compiled_job(
    places: Places, image: str, gpus: int, settings: Settings, accept_data: bool = False
) -> Iterator[Job]:
    check_no_secrets(settings)
    check_reachable(places, settings.model.backbone)
    # As the first step does, which may be a week away.
    check_places(places, settings.retrain, settings.model.backbone)

    from pipelines.headline_pipeline import compile_pipeline  # slow, so after the checks

    with tempfile.TemporaryDirectory() as scratch:
        specification = Path(scratch, "pipeline.yaml")
        compile_pipeline(specification, settings, image, gpus, "ir")
        yield Job(places, image, gpus, settings, specification, accept_data)
