"""The MLflow run of `nhg train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nhg_core.config import dotted_keys
from nhg_core.models.format import TENSORBOARD
from nhg_core.storage.digests import digest
from nhg_core.storage.folders import file_system
from nhg_core.tracking.mlflow_run import (
    TrackedResults,
    TrackedRun,
    finish_tracking,
    start_tracking,
)
from nhg_core.training.config import TrainingConfig, result_keys
from pipelines.local.reporting import named_run


@contextmanager
def tracked_training(settings: TrainingConfig, out: str, **options: str | None) -> Iterator[None]:
    """Give the training of the model folder `out`, outside the pipeline, an MLflow run."""
    groups = settings.model_dump(mode="json", include=set(TrainingConfig.model_fields))
    given, folder = {key: own for key, own in options.items() if own}, file_system(out)[1]
    key = digest([folder, given, result_keys(groups)])
    run = TrackedRun(key, given | {"out": out} | dotted_keys(groups), {})
    with named_run():
        start_tracking(run)
        yield
        finish_tracking(run, TrackedResults(Path(folder, TENSORBOARD), {}, {}, {}))
