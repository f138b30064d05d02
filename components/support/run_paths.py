"""The paths that a run reads and writes, and a check that none would spoil another."""

import uuid
from itertools import product
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.registry.config import RetrainConfig
from nhg_core.registry.format import CHECKPOINTS
from nhg_core.storage.folders import file_system
from nhg_core.storage.paths import is_read_with, lies_within

GIVEN = ("validation", "test", "trusted")  # inputs that each give one split
READ = ("data", "duc", *GIVEN)
WRITTEN = ("registry", "out", "checkpoints")


class RunPaths(NamedTuple):
    """A run's paths or URLs. An empty one stands for none, or for the default corpus."""

    data: str = ""
    duc: str = ""
    registry: str = ""
    out: str = ""
    checkpoints: str = ""
    validation: str = ""
    test: str = ""
    trusted: str = ""

    @property
    def checkpoint_root(self) -> str:
        """The folder that steps share from one attempt to the next, or empty if there is none."""
        return self.checkpoints or (self.registry and f"{self.registry.rstrip('/')}/{CHECKPOINTS}")

    def splits(self) -> dict[str, str]:
        """The given inputs that each hold one split, by its name."""
        return {name: url for name, url in self.given().items() if name in GIVEN}

    def given(self) -> dict[str, str]:
        """The paths that are not empty, by name."""
        return {name: url for name, url in self._asdict().items() if url}


def check_paths(
    paths: RunPaths,
    retrain: RetrainConfig,
    backbone: str | None = None,
    entailment: str | None = None,
) -> None:
    """Refuse paths that conflict. This opens nothing, so it also serves before submitting."""
    if retrain.from_live and not paths.registry:
        raise InputError("retrain.from_live needs a registry to find the live model in: --registry")
    if retrain.from_version and not (paths.registry or retrain.from_registry):
        raise InputError("retrain.from_version needs a registry to find it in: --registry")
    if paths.trusted and not (paths.registry or retrain.hold_out_gate):
        raise InputError("--trusted is for the promotion gate, which needs --registry")
    given = paths.given()
    for name, url in given.items():
        if paths.out and name != "out" and lies_within(url, paths.out):
            raise InputError(
                f"--out {paths.out} is replaced by each run, so it cannot hold --{name}: "
                "give it a folder of its own"
            )
    for key, folder in (("backbone", backbone), ("entailment", entailment)):
        if folder and paths.out and not is_hub_name(folder) and lies_within(folder, paths.out):
            raise InputError(
                f"--out {paths.out} is replaced by each run, so it cannot hold model.{key}: "
                "give it a folder of its own"
            )
    for written, read in product(WRITTEN, READ):
        if written in given and read in given and is_read_with(given[written], given[read]):
            raise InputError(
                f"--{written} {given[written]} is inside --{read} {given[read]}, where the next "
                "run would take it for new articles: choose a folder outside"
            )


def in_bucket_of(uri: str) -> str:
    """A checkpoint folder in an artifact's bucket, or "" with a warning if that is unusable."""
    scheme, _, path = uri.partition("://")
    # Not beside the artifact, whose address is new in each run.
    root = f"{scheme}://{path.partition('/')[0]}/nhg-checkpoints"
    try:
        if scheme not in ("s3", "gs"):  # minio://, Kubeflow's default, is for its launcher alone
            raise InputError("only s3:// and gs:// can hold checkpoints")
        fs, probe = file_system(f"{root}/.probe-{uuid.uuid4().hex}")
        fs.pipe_file(probe, b"")
        fs.rm_file(probe)
    except Exception as error:  # Kubeflow's launcher may hold keys that this step lacks
        log.warning(
            f"a retry would start afresh, since the store of {uri} cannot be used ({error}): "
            "give --checkpoints or --registry"
        )
        return ""
    return root
