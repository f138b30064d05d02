"""The checks that `nhg doctor --host` makes of a Kubeflow Pipelines server. They change nothing."""

from nhg_core.errors import InputError
from pipelines.cluster.client import STANDALONE_NAMESPACE, Server, ServerError
from pipelines.cluster.versions import NEWEST, OLDEST, SUPPORTED, ServerVersion, what_is_retried

ServerCheck = tuple[str, bool, str]  # its name, whether it passed, and the finding or the remedy


def check_server(
    host: str, token: str | None, token_file: str | None, namespace: str | None
) -> list[ServerCheck]:
    """Check the server's version, the token and the namespace, as far as each can be checked."""
    try:
        server = Server(host, token, namespace or STANDALONE_NAMESPACE, token_file)
    except InputError as error:
        return [("token" if "token" in str(error) else "server", False, str(error))]
    checks = [("server", *_check_version(server.version))]
    if server.is_multi_user and not namespace:  # the token can be tried only within one
        remedy = f"{server.host} has several users: name your profile with --namespace"
        return [*checks, ("namespace", False, remedy)]
    accepted = ("token", True, "accepted" if token or token_file else "none is needed")
    try:
        server.call("list the experiments", server.client.list_experiments, page_size=1)
    except ServerError as error:
        if error.status == 403:
            return [*checks, ("namespace", False, str(error))]
        return [*checks, ("token" if "token" in str(error) else "server", False, str(error))]
    access = f"{namespace} can be read" if server.is_multi_user else "none is needed"
    return [*checks, accepted, ("namespace", True, access)]


def _check_version(version: ServerVersion | None) -> tuple[bool, str]:
    if version is None:
        return True, f"Kubeflow Pipelines that names no version; NHG supports {SUPPORTED}"
    name = f"Kubeflow Pipelines {version}"
    if version < OLDEST:
        return False, f"{name} is too old: upgrade it to one of {SUPPORTED}"
    if version > NEWEST:
        return True, f"{name}, which is newer than the {SUPPORTED} that NHG is checked against"
    return True, f"{name}: as it comes, {what_is_retried(version)}"
