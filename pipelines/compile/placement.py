"""Gives a task its image, its resources, and the nodes that it may run on."""

import re
from math import ceil

from kfp import kubernetes
from kfp.dsl import PipelineTask

from components.base import DEFAULT_IMAGE
from nhg_core.cpus import CPUS_VARIABLE
from pipelines.compile.config import TAINT, ClusterConfig, Resources
from pipelines.compile.deadlines import DEFAULT_HOURS, Role

_S3_ENDPOINT = "AWS_ENDPOINT_URL"
_GCS_KEY = "GOOGLE_APPLICATION_CREDENTIALS"

_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_GCS_FOLDER = "/var/run/secrets/nhg-gcs"
_MODEL_CACHE_FOLDER = "/model-cache"
_SCRATCH_FOLDER = "/scratch"

# Kubeflow 2.17 does not retry a step that exits, so a step must outlast a brief fault of its
# bucket. botocore's own default is five attempts, within about eight seconds.
_S3_RETRIES = {"AWS_RETRY_MODE": "standard", "AWS_MAX_ATTEMPTS": "10"}

# For a backbone of flan-t5-large's size with its entailment model.
_BACKBONE_MEMORY: dict[Role, str] = {"train": "10Gi", "decode": "8Gi", "light": "8Gi"}

_DAY = 24 * 3600
_LONGEST_RETRY_WINDOW = 3650 * _DAY


def default_image(gpus: int) -> str:
    """The tag that `make image` gives this version's image, for CPUs or for GPUs."""
    return f"{DEFAULT_IMAGE}-cuda" if gpus else DEFAULT_IMAGE


def configure_task(
    task: PipelineTask,
    role: Role,
    config: ClusterConfig,
    image: str,
    gpus: int,
    hours: float | None = None,
    *,
    loads_backbone: bool = False,
) -> None:
    """Give a task the image, resources, variables, deadline and nodes that its role calls for.

    `hours` is the task's deadline, unless the settings give one.
    """
    resources: Resources = getattr(config, role)
    if loads_backbone and "memory_request" not in resources.model_fields_set:
        resources = resources.model_copy(update={"memory_request": _BACKBONE_MEMORY[role]})
    task.set_container_image(image)
    if config.pull_secrets:
        kubernetes.set_image_pull_secrets(task, list(config.pull_secrets))
    _request(task, resources)
    _set_variables(task, config, _mount_volumes(task, config, resources) | _cpus(role, resources))
    _limit_time(task, config, resources.deadline_hours or hours or DEFAULT_HOURS[role])
    if role in ("train", "decode"):
        _choose_nodes(task, config)
        if gpus:
            _give_gpus(task, role, config, gpus)


def _request(task: PipelineTask, resources: Resources) -> None:
    if resources.cpu:  # a limit would only throttle the step while cores are idle
        task.set_cpu_request(resources.cpu)
    if request := resources.memory or resources.memory_request:
        task.set_memory_request(request)
    if resources.memory:
        task.set_memory_limit(resources.memory)


def _cpus(role: Role, resources: Resources) -> dict[str, str]:
    """The variable that tells a step its CPU request, which no quota would show it.

    The default request is only a floor, except for Beam, whose workers each take memory.
    """
    if not (cpu := resources.cpu) or not (role == "prepare" or "cpu" in resources.model_fields_set):
        return {}
    cores = float(cpu.removesuffix("m")) / (1000 if cpu.endswith("m") else 1)
    return {CPUS_VARIABLE: str(max(1, int(cores)))}


def _mount_volumes(
    task: PipelineTask, config: ClusterConfig, resources: Resources
) -> dict[str, str]:
    """Mount the task's volumes, and return the variables that lead the step to them."""
    variables = {}
    if config.gcs_secret:
        kubernetes.use_secret_as_volume(task, config.gcs_secret, _GCS_FOLDER)
        variables[_GCS_KEY] = f"{_GCS_FOLDER}/key.json"
    if config.model_cache:
        kubernetes.mount_pvc(task, config.model_cache, _MODEL_CACHE_FOLDER)
        variables["HF_HOME"] = _MODEL_CACHE_FOLDER
    if size := resources.ephemeral_storage:  # no specification can request room on the node
        kubernetes.add_ephemeral_volume(
            task, "nhg-scratch", _SCRATCH_FOLDER, ["ReadWriteOnce"], size, config.storage_class
        )
        variables["TMPDIR"] = _SCRATCH_FOLDER
    return variables


def _set_variables(task: PipelineTask, config: ClusterConfig, ours: dict[str, str]) -> None:
    """Set the variables, of which the user's override ours. Secrets are only named."""
    endpoint = {_S3_ENDPOINT: config.s3_endpoint} if config.s3_endpoint else {}
    values = _S3_RETRIES | endpoint | ours | config.env
    for variable, value in values.items():
        if variable not in config.env_secrets:
            task.set_env_variable(variable, value)
    keys = {key: f"{config.s3_secret}/{key}" for key in _S3_KEYS if config.s3_secret}
    for variable, source in (keys | config.env_secrets).items():
        secret, _, key = source.partition("/")
        # Kubeflow 2.14 refuses the field `optional`, which only None leaves out.
        kubernetes.use_secret_as_env(task, secret, {key: variable}, optional=None)


def _limit_time(task: PipelineTask, config: ClusterConfig, hours: float) -> None:
    seconds = ceil(hours * 3600)
    kubernetes.set_timeout(task, seconds)  # the pod's activeDeadlineSeconds, so for each attempt
    if config.retries:  # any node may be pre-empted, and the next run may be a week away
        # Argo counts this window from the start of the first attempt, and at its end stops even
        # one that is running. So it has room for them all, and for their wait for a node.
        window = min((config.retries + 1) * seconds + 30 * _DAY, _LONGEST_RETRY_WINDOW)
        task.set_retry(
            config.retries,
            backoff_duration="30s",
            backoff_max_duration=f"{window}s",
            policy=config.retry_policy,
        )


def _choose_nodes(task: PipelineTask, config: ClusterConfig) -> None:
    for label, value in config.node_selector.items():
        kubernetes.add_node_selector(task, label, value)
    for taint in config.tolerations:
        parts = re.fullmatch(TAINT, taint)
        assert parts, "the settings were validated"
        operator = "Equal" if parts["value"] else "Exists"
        kubernetes.add_toleration(task, operator=operator, **parts.groupdict())


def _give_gpus(task: PipelineTask, role: Role, config: ClusterConfig, gpus: int) -> None:
    task.set_accelerator_type(config.accelerator)
    task.set_accelerator_limit(gpus if role == "train" else 1)
    # GPU nodes are commonly tainted with the resource's name; only some clusters add this alone.
    kubernetes.add_toleration(task, config.accelerator, "Exists", effect="NoSchedule")
    if role == "train" and config.shared_memory:
        kubernetes.empty_dir_mount(task, "shm", "/dev/shm", "Memory", config.shared_memory)
