"""How a compiled pipeline reaches the team's tools: MLflow's variables, and the exit handler."""

import inspect
import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from kfp import dsl, kubernetes

from components.notify import notify
from components.support.outcome import STEP_VARIABLE
from nhg_core.credentials import find_credentials
from nhg_core.logs import log
from nhg_core.provenance import RUN_VARIABLE
from nhg_core.tracking.mlflow_run import EXPERIMENT_VARIABLE, URI_VARIABLE
from nhg_core.tracking.webhook import WEBHOOK_VARIABLE
from pipelines.compile.config import ClusterConfig
from pipelines.compile.placement import configure_task

_LOGINS = ("MLFLOW_TRACKING_TOKEN", "MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
_THIS_MACHINE = re.compile(r"(.*\.)?localhost|127[\d.]+|0\.0\.0\.0|::1?")
_RUN_LABEL = "metadata.labels['pipeline/runid']"  # which Kubeflow gives each pod of a run


def with_own_variables(config: ClusterConfig) -> ClusterConfig:
    """The settings with this process's MLflow server and experiment, unless they name their own.

    Anyone in the namespace can read a pipeline, so a secret is never copied, and gets a warning.
    """
    named = config.env.keys() | config.env_secrets.keys()
    unset = {name: own for name, own in os.environ.items() if own and name not in named}
    copied, secrets = {}, [WEBHOOK_VARIABLE]
    if uri := unset.get(URI_VARIABLE):
        if any(find_credentials(uri)):
            secrets.append(URI_VARIABLE)
        elif _is_remote(uri):
            log.info("the pods will log to MLflow at %s", uri)
            copied[URI_VARIABLE] = uri
        else:
            log.warning(
                f"pods cannot reach MLflow at {uri}, so they will log nothing: "
                f"set cluster.env.{URI_VARIABLE} to its address in the cluster"
            )
    if copied or config.gives(URI_VARIABLE):
        secrets += _LOGINS
        copied |= {name: unset[name] for name in [EXPERIMENT_VARIABLE] if name in unset}
    for name in filter(unset.get, secrets):
        log.warning(
            f"{name} is secret, so the pods will not get it from here: put it in a Kubernetes "
            f"Secret, and set cluster.env_secrets.{name}=SECRET/KEY"
        )
    return config.model_copy(update={"env": config.env | copied})


def is_reported(config: ClusterConfig) -> bool:
    """Whether the pods have a webhook or an MLflow server, and so the pipeline an exit handler."""
    return config.gives(WEBHOOK_VARIABLE) or config.gives(URI_VARIABLE)


def with_exit_handler(
    steps: Callable[..., Any], config: ClusterConfig, image: str
) -> Callable[..., None]:
    """A pipeline's function, with all its tasks under the exit handler `notify`.

    kfp lets no output leave an exit handler, so the pipeline itself then has none.
    """
    signature = inspect.signature(steps)

    def pipeline(*values: Any) -> None:
        given = signature.bind(*values).arguments
        paths = {name: given.get(name, "") for name in ("data", "registry", "out", "checkpoints")}
        last = notify(**paths).set_caching_options(False)
        configure_task(last, "light", config, image, gpus=0)
        with dsl.ExitHandler(last) as group:
            steps(*values)
        # As variables, which no cache key holds: the cached steps need them too.
        for task in group.tasks:
            task.set_env_variable(STEP_VARIABLE, task.name)
        for task in (*group.tasks, last):
            kubernetes.use_field_path_as_env(task, RUN_VARIABLE, _RUN_LABEL)

    pipeline.__signature__ = signature.replace(return_annotation=None)  # type: ignore[attr-defined]
    return pipeline


def _is_remote(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    is_web = parts.scheme in ("http", "https") and not _THIS_MACHINE.fullmatch(parts.hostname or "")
    return is_web or uri.partition(":")[0] == "databricks"
