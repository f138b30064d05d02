"""The server's settings."""

from pydantic import PositiveFloat, PositiveInt

from nhg_core.config import Config


class ServeConfig(Config):
    """The server's prefix, and its limits on size and time. `nhg serve` has flags for some."""

    path_prefix: str = ""  # that a proxy leaves before each path
    max_body_bytes: PositiveInt = 4 << 20
    max_articles: PositiveInt = 256  # of one request
    max_characters: PositiveInt = 100_000  # of one article
    max_queue: PositiveInt = 1_024  # articles that wait for the model
    header_seconds: PositiveFloat = 10  # within which a request's headers must arrive
    body_seconds: PositiveFloat = 30  # within which a request's body must arrive
    poll_seconds: PositiveFloat = 2  # between polls of a registry
    stale_seconds: PositiveFloat = 10  # for a poll or a load, before the status is `degraded`
    # A stop takes three stages, all inside the 30 seconds that Kubernetes gives a pod.
    finish_seconds: PositiveFloat = 25  # from the signal, to answer accepted requests
    exit_seconds: PositiveFloat = 2  # after that, for threads to end
    kill_seconds: PositiveFloat = 28.5  # from the signal, until the process is killed
