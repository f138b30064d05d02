"""The releases of Kubeflow Pipelines that NHG supports, and how they differ."""

import re
from typing import NamedTuple


class ServerVersion(NamedTuple):
    """A release of Kubeflow Pipelines, without its patch number."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


OLDEST, NEWEST = ServerVersion(2, 5), ServerVersion(2, 17)
SUPPORTED = f"{OLDEST} to {NEWEST}"
FIRST_WITH_RETRY_POLICY = ServerVersion(2, 18)


def parse_version(tag: object) -> ServerVersion | None:
    """The release in a tag such as `2.14.3` or `v2.15.0-rc.1`. A custom build may name none."""
    match = re.match(r"v?(\d+)\.(\d+)", str(tag))
    return ServerVersion(int(match[1]), int(match[2])) if match else None


def what_is_retried(version: ServerVersion) -> str:
    """In words, what a stock installation of this release retries, by its Argo's own policy."""
    if version < ServerVersion(2, 17):
        return "a step that fails is retried, and a lost pod is not"
    return "a lost pod is retried, and a step that fails or is evicted is not"
