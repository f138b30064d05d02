"""What a run or a schedule sends to the cluster: the compiled pipeline and its parameters."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from components.places import RunPaths, check_paths
from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cluster.locations import check_beam_runner, check_reachable
from pipelines.cluster.secrets import check_no_secrets
from pipelines.cluster.versions import FIRST_WITH_RETRY_POLICY, OLDEST, SUPPORTED, ServerVersion
from pipelines.settings import Settings


@dataclass(frozen=True)
class ClusterJob:
    places: RunPaths
    image: str
    gpus: int
    settings: Settings
    specification: Path
    accept_data: bool = False
    no_cache: bool = False
    service_account: str | None = None

    def check_version(self, version: ServerVersion | None) -> None:
        """Refuse by name what a server of this version would refuse without saying why."""
        if version and version < FIRST_WITH_RETRY_POLICY and self.settings.cluster.retry_policy:
            raise InputError(
                f"cluster.retry_policy needs Kubeflow Pipelines {FIRST_WITH_RETRY_POLICY}, and "
                f"this server is {version}: leave it unset, and see Retries in docs/cluster.md"
            )
        if version and version < OLDEST:
            log.warning("this is Kubeflow Pipelines %s, and NHG supports %s", version, SUPPORTED)

    def arguments(self) -> dict[str, Any]:
        """For kfp's client. No `enable_caching`: either value would override every task's own."""
        return {
            "pipeline_package_path": str(self.specification),
            "params": self.parameters() | ({"no_cache": True} if self.no_cache else {}),
            "service_account": self.service_account,
        }

    def parameters(self) -> dict[str, Any]:
        return self.places._asdict() | ({"accept_data": True} if self.accept_data else {})


@contextmanager
def compiled_job(
    places: RunPaths, image: str, gpus: int, settings: Settings, accept_data: bool = False
) -> Iterator[ClusterJob]:
    check_no_secrets(settings)
    check_beam_runner(settings.data.beam_options)
    check_reachable(places, settings.model.backbone)
    # As the first step does, which may be a week away.
    check_paths(places, settings.retrain, settings.model.backbone)

    from pipelines.headline_pipeline import compile_pipeline  # slow, so after the checks

    with tempfile.TemporaryDirectory() as scratch:
        specification = Path(scratch, "pipeline.yaml")
        compile_pipeline(specification, settings, image, gpus, "ir")
        yield ClusterJob(places, image, gpus, settings, specification, accept_data)
