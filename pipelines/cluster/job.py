"""What a run or a schedule sends to the cluster: the compiled pipeline and its parameters."""

import argparse
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fsspec import available_protocols

from components.support.run_paths import GIVEN, WRITTEN, RunPaths, check_paths
from data_prep.readers.hugging_face import HUB_PREFIX
from nhg_core.credentials import url_credentials
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.tracking.webhook import WEBHOOK_VARIABLE
from pipelines.cluster.versions import FIRST_WITH_RETRY_POLICY, OLDEST, SUPPORTED, ServerVersion
from pipelines.compile.export import check_no_secrets
from pipelines.settings import Settings

_ON_THIS_MACHINE = ("file", "local", "memory")
_RUNNERS_IN_THE_POD = ("direct", "bundlebaseddirect", "switchingdirect", "fnapi", "prism")


@dataclass(frozen=True)
class ClusterJob:
    """A compiled pipeline with its arguments, ready to be sent as a run or a schedule."""

    paths: RunPaths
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
        """The keyword arguments for kfp's client.

        They have no `enable_caching`, since either value would override every task's own.
        """
        return {
            "pipeline_package_path": str(self.specification),
            "params": self.parameters() | ({"no_cache": True} if self.no_cache else {}),
            "service_account": self.service_account,
        }

    def parameters(self) -> dict[str, Any]:
        """The values of the pipeline's parameters."""
        return self.paths._asdict() | ({"accept_data": True} if self.accept_data else {})

    def other_parts(self) -> dict[str, str]:
        """By name, what else tells this job from another, for a schedule to name what changed."""
        return {}


@contextmanager
def compiled_job(
    paths: RunPaths, image: str, gpus: int, settings: Settings, accept_data: bool = False
) -> Iterator[ClusterJob]:
    """Check the paths and settings, and yield the job. Its file lasts as long as this context."""
    check_no_secrets(settings)
    check_beam_runner(settings.data.beam_options)
    check_reachable(paths, settings.model.backbone, settings.model.entailment)
    if start := settings.retrain.from_registry:
        check_url("retrain.from_registry", "registry", start)
    check_webhook(paths, settings)
    # The first step checks these too, but a schedule's first run may be a week away.
    check_paths(paths, settings.retrain, settings.model.backbone, settings.model.entailment)

    from pipelines.headline_pipeline import compile_pipeline  # slow, so after the checks

    with tempfile.TemporaryDirectory() as scratch:
        specification = Path(scratch, "pipeline.yaml")
        compile_pipeline(specification, settings, image, gpus, "ir")
        yield ClusterJob(paths, image, gpus, settings, specification, accept_data)


def check_webhook(paths: RunPaths, settings: Settings) -> None:
    """Refuse a webhook that could not learn how the run ended."""
    if settings.cluster.gives(WEBHOOK_VARIABLE) and not paths.checkpoint_root:
        raise InputError(
            "a webhook needs --registry or --checkpoints, where the steps leave the run's outcome"
        )


def check_reachable(
    paths: RunPaths, backbone: str | None = None, entailment: str | None = None
) -> None:
    """Refuse a path that a cluster's pods cannot reach, and a URL that holds a credential."""
    for name, url in paths.given().items():
        if name not in ("data", *GIVEN) or not url.startswith(HUB_PREFIX):
            check_url(f"--{name}", name, url)
    for key, folder in (("backbone", backbone), ("entailment", entailment)):
        if folder and not is_hub_name(folder):
            check_url(f"model.{key}", key, folder)


def check_beam_runner(beam_options: Sequence[str]) -> None:
    """Refuse a Beam runner whose workers are on other machines, since `prepare` writes to disk."""
    parser = argparse.ArgumentParser(add_help=False)  # as Beam, it takes abbreviations
    parser.add_argument("--runner", nargs="?")
    runner = parser.parse_known_args(beam_options)[0].runner or "direct"
    if runner.lower().rpartition(".")[2].removesuffix("runner") not in _RUNNERS_IN_THE_POD:
        raise InputError(
            f"data.beam_options names the runner {runner}, whose workers cannot reach the disk of "
            "a cluster's pod: use --direct_num_workers=N, or prepare the corpus on that runner "
            "beforehand and give it as --data"
        )


def check_url(option: str, name: str, url: str) -> None:
    """Refuse one such URL. Messages call it `option`, and suggest a bucket's folder `name`."""
    if credential := next(url_credentials(url), None):
        raise InputError(
            f"{option} holds {credential.name}, which the cluster would store for anyone to read: "
            "use a bucket, put its keys in a Kubernetes Secret, and name that in "
            "cluster.s3_secret or cluster.gcs_secret"
        )
    # In a chain such as zip://a.csv::s3://b/c.zip, the last link says where the bytes are.
    match = re.fullmatch(r"(\w+)://(.*)", re.split(r"::(?![^\[\]]{0,99}\])", url)[-1])
    if not match or match[1].lower() in _ON_THIS_MACHINE:
        remedy = "use a bucket" if name in WRITTEN else "copy it to a bucket"
        raise InputError(
            f"{option} {url} is a local path, which the cluster's pods cannot see: "
            f"{remedy} and give its URL, as in s3://BUCKET/{name} or gs://BUCKET/{name}"
        )
    scheme, rest = match.groups()
    if scheme not in available_protocols():
        raise InputError(f"{option} {url} has the unknown scheme {scheme}: use s3:// or gs://")
    if not rest.strip("/"):
        raise InputError(f"{option} {url} names no bucket: write {scheme}://BUCKET/{name}")
    if name in WRITTEN and scheme in ("http", "https"):
        raise InputError(f"{option} {url} cannot be written to: give an s3:// or gs:// URL")
