"""Which places a cluster's pods can reach, and may be told of."""

import argparse
import re
from collections.abc import Sequence

from fsspec import available_protocols

from components.places import GIVEN, WRITTEN, RunPaths
from data_prep.archives.hugging_face import HUB_PREFIX
from nhg_core.credentials import url_credentials
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import is_hub_name

_ON_THIS_MACHINE = ("file", "local", "memory")
_RUNNERS_IN_THE_POD = ("direct", "bundlebaseddirect", "switchingdirect", "fnapi", "prism")


def check_reachable(places: RunPaths, backbone: str | None = None) -> None:
    for name, url in places.given().items():
        if name not in ("data", *GIVEN) or not url.startswith(HUB_PREFIX):
            _check_url(f"--{name}", name, url)
    if backbone and not is_hub_name(backbone):
        _check_url("model.backbone", "backbone", backbone)


def check_beam_runner(beam_options: Sequence[str]) -> None:
    """`prepare` writes to its pod's disk, which a worker on another machine cannot reach."""
    parser = argparse.ArgumentParser(add_help=False)  # as Beam, it takes abbreviations
    parser.add_argument("--runner", nargs="?")
    runner = parser.parse_known_args(beam_options)[0].runner or "direct"
    if runner.lower().rpartition(".")[2].removesuffix("runner") not in _RUNNERS_IN_THE_POD:
        raise InputError(
            f"data.beam_options names the runner {runner}, whose workers cannot reach the disk of "
            "a cluster's pod: use --direct_num_workers=N, or prepare the corpus on that runner "
            "beforehand and give it as --data"
        )


def _check_url(option: str, name: str, url: str) -> None:
    if credential := next(url_credentials(url), None):
        raise InputError(
            f"{option} holds {credential.name}, which the cluster would store for anyone to read: "
            "use a bucket, put its keys in a Kubernetes Secret, and name that in "
            "cluster.s3_secret or cluster.gcs_secret"
        )
    # In a chain such as zip://a.csv::s3://b/c.zip, the last link says where the bytes are.
    match = re.fullmatch(r"(\w+)://(.*)", re.split(r"::(?![^\[\]]*\])", url)[-1])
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
