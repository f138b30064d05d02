"""All that NHG patches in kfp or takes from its private parts, each with its reason.

These parts change between minor releases, so pyproject.toml allows only one. Before raising it, run
tests/pipelines/test_kfp_internals.py, which holds each of them to the installed kfp. The sections
are: launching a step, running a task, walking a pipeline, reading the log, and the HTTP client.
"""

import re
import shlex
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import replace
from enum import Enum, auto
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import kfp
import urllib3
from kfp import dsl
from kfp.components import load_component_from_file
from kfp.dsl.executor import create_artifact_instance
from kfp.local import executor_output_utils, subprocess_task_handler
from kfp.local.io import IOStore
from kfp.local.orchestrator import enhanced_dag_orchestrator, task_executor
from kfp.local.orchestrator.orchestrator_utils import OrchestratorUtils
from kfp.local.status import Status
from kfp.local.utils import struct_to_executor_spec
from kfp_server_api import ApiClient, Configuration

# Launching a step


@contextmanager
def launching_steps(launch: Callable[[list[str]], int], python: str) -> Iterator[None]:
    """Make the local runner hand each step's command to `launch`, which returns its exit status.

    kfp's own launcher leaves a step running when the run is stopped, and has no way to mount
    folders in a container. The command starts the interpreter `python`.
    """
    execute = task_executor.execute_single_task
    load_outputs = executor_output_utils.load_executor_output

    def execute_once(*, task_spec: Any, **others: Any) -> Any:
        # Retries are for pre-empted pods. Here they would only repeat a user's mistake.
        task_spec.ClearField("retry_policy")
        return execute(task_spec=task_spec, **others)

    def with_python(full_command: list[str], new_executable: str) -> list[str]:
        return with_this_python(full_command, python)

    def run(full_command: list[str], env_vars: dict[str, str] | None = None) -> int:
        return launch(full_command)  # the specification's variables describe a pod

    def load_and_remove(executor_output_path: str) -> Any:
        # A step may hand on a URL or a setting, credentials and all.
        outputs = load_outputs(executor_output_path)
        Path(executor_output_path).unlink(missing_ok=True)
        return outputs

    with (
        patch.object(task_executor, "execute_single_task", execute_once),
        patch.object(subprocess_task_handler, "replace_python_executable", with_python),
        patch.object(subprocess_task_handler, "run_local_subprocess", run),
        patch.object(executor_output_utils, "load_executor_output", load_and_remove),
    ):
        yield


def with_this_python(command: list[str], executable: str) -> list[str]:
    """Name the interpreter in the launch script alone, and let it replace the shell.

    kfp's own version rewrites "python3" in every argument, which corrupts users' paths.
    """
    python = f"exec {shlex.quote(executable)} -m"
    return [part.replace("python3 -m", python) if '"$@"' in part else part for part in command]


def component_function(command: Sequence[str]) -> str:
    """The name of the component's function that a step's command calls."""
    return command[command.index("--function_to_execute") + 1]


def renamed(original: Any, name: str) -> Any:
    """The same component under another name, which becomes its task's key and display name.

    `set_display_name` changes only the latter, and Kubeflow 2.5 then loses the task's outputs.
    """
    other = copy(original)
    other.component_spec = replace(original.component_spec, name=name)
    return other


# Running a task

Artifacts = dict[str, dsl.Artifact]
RunTask = Callable[[Path], Artifacts | None]  # takes the folder for the outputs; None is a failure


class LocalTask(NamedTuple):
    """A task of a pipeline, with all that decides its result."""

    step: str  # see `step_name`
    image: str
    command: list[str]
    arguments: dict[str, Any]  # parameters and artifacts, by name


@contextmanager
def caching_tasks(reuse_or_run: Callable[[LocalTask, RunTask], Artifacts | None]) -> Iterator[None]:
    """Send through `reuse_or_run` each task that may be cached. kfp has no hook for a cache."""
    execute = task_executor.execute_single_task

    def execute_cached(**call: Any) -> tuple[Artifacts, Status]:
        spec = call["task_spec"]
        if not spec.caching_options.enable_cache:
            return execute(**call)

        def run(folder: Path) -> Artifacts | None:
            outputs, status = execute(**call | {"pipeline_root": str(folder)})
            return outputs if status == Status.SUCCESS else None

        task = _task(spec, call["components"], call["executors"], call["io_store"])
        outputs = reuse_or_run(task, run)
        return ({}, Status.FAILURE) if outputs is None else (outputs, Status.SUCCESS)

    with patch.object(task_executor, "execute_single_task", execute_cached):
        yield


@contextmanager
def around_tasks(context_of: Callable[[str], AbstractContextManager[Any]]) -> Iterator[None]:
    """Run each task and sub-DAG inside `context_of(its name)`. kfp has no hook at their start.

    Only a pipeline with sub-DAGs is affected, since kfp runs a flat one by other code.
    """
    execute = enhanced_dag_orchestrator.execute_task

    def execute_inside(*, task_name: str, **others: Any) -> Any:
        with context_of(task_name):
            return execute(task_name=task_name, **others)

    with patch.object(enhanced_dag_orchestrator, "execute_task", execute_inside):
        yield


def restored_artifact(name: str, schema_title: str, uri: str, metadata: Any) -> dsl.Artifact:
    """An artifact of the class that `schema_title` names, which no public function looks up."""
    record = {"name": name, "type": {"schemaTitle": schema_title}, "uri": uri, "metadata": metadata}
    return create_artifact_instance(record)


def step_name(task_name: str) -> str:
    """A task's name without the number that kfp adds to a component's later uses."""
    return re.sub(r"-\d+$", "", task_name)


def _task(spec: Any, components: Any, executors: Any, values: IOStore) -> LocalTask:
    container = executors[components[spec.component_ref.name].executor_label].container
    arguments = OrchestratorUtils.make_task_arguments(spec.inputs, values)
    command = [*container.command, *container.args]
    return LocalTask(step_name(spec.task_info.name), container.image, command, arguments)


# Walking a pipeline


class PipelineWalk:
    """Follows a compiled pipeline's values from task to task, as the local runner would.

    kfp has no dry run, and only its runner's own functions give a task the very same arguments.
    """

    def __init__(self, specification: Path, arguments: Mapping[str, Any]) -> None:
        self._spec = load_component_from_file(str(specification)).pipeline_spec
        self._tasks, inputs = self._spec.root.dag.tasks, self._spec.root.input_definitions
        executors = self._spec.deployment_spec["executors"].items()
        self._executors = {label: struct_to_executor_spec(struct) for label, struct in executors}
        self._values, self._finished = IOStore(), set[str]()
        parameters = OrchestratorUtils.join_user_inputs_and_defaults(arguments, inputs)
        for name, value in parameters.items():
            self._values.put_parent_input(name, value)

    def task_names(self) -> list[str]:
        """In an order in which the tasks can run."""
        graph = {name: self._tasks[name].dependent_tasks for name in sorted(self._tasks)}
        return list(TopologicalSorter(graph).static_order())

    def may_be_cached(self, name: str) -> bool:
        return bool(self._tasks[name].caching_options.enable_cache)

    def task(self, name: str) -> LocalTask | None:
        """The task with its arguments, or None until all that it depends on are finished."""
        if not self._finished.issuperset(self._tasks[name].dependent_tasks):
            return None
        return _task(self._tasks[name], self._spec.components, self._executors, self._values)

    def finish(self, name: str, outputs: Mapping[str, Any]) -> None:
        """Hand a task's outputs on to the tasks that depend on it."""
        self._finished.add(name)
        for key, value in outputs.items():
            self._values.put_task_output(name, key, value)


# Reading the log. The local runner tells nowhere else which task a line of output is from.

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_STARTED = re.compile(r"[\d:.]+ - INFO - Executing task '(.+)'")
_FAILED = re.compile(r"[\d:.]+ - ERROR - Task '.+' finished with status FAILURE")
_CHATTER = re.compile(r"[\d:.]+ - (INFO|ERROR) - |\[KFP Executor .* INFO\]|-+$")
_ARGUMENTS_START, _ARGUMENTS_END = "Got executor_input:", "    }"  # indented JSON lies between


class LineKind(Enum):
    """What a line of the local runner's output is."""

    TASK_STARTED = auto()
    TASK_FAILED = auto()
    CHATTER = auto()  # kfp's other lines, and blank ones
    STEP_OUTPUT = auto()  # what the step itself printed


class LogReader:
    """Tells apart the lines that the local runner prints. Give it every line, in order."""

    def __init__(self) -> None:
        self.step = ""  # the one that started last
        self._in_arguments = False

    def read(self, line: str) -> tuple[LineKind, str]:
        """The line's kind, and its text without colours."""
        line = _COLOUR.sub("", line)
        text = line.strip()
        if started := _STARTED.match(text):
            self.step = step_name(started[1])
            return LineKind.TASK_STARTED, line
        if _FAILED.match(text):
            return LineKind.TASK_FAILED, line
        if self._in_arguments or text.endswith(_ARGUMENTS_START):
            self._in_arguments = line != _ARGUMENTS_END
            return LineKind.CHATTER, line
        return LineKind.STEP_OUTPUT if text and not _CHATTER.match(text) else LineKind.CHATTER, line


# The HTTP client

ListCheck = Callable[[str, Collection[str]], None]


class SingleHostClient(kfp.Client):
    """A `kfp.Client` that speaks to one host, through a connection pool of the caller's.

    As it comes, the client has no timeouts and follows redirects. It may look for credentials in
    Google's services, a service account's files and `~/.config/kfp`, to which it also writes.
    """

    def __init__(
        self,
        host: str,
        token: Callable[[], str] | None,
        namespace: str | None,
        pool: urllib3.PoolManager,
        check_list: ListCheck,
    ) -> None:
        """`token` is called for each request.

        `check_list` gets the text of each reply that should be a list, and the keys that such a
        reply has. kfp would read any other program's JSON as an empty list of runs or schedules.
        """
        self._host, self._token = host, token
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # that it needs a version 2 backend
            super().__init__(host)
        self._context_setting["namespace"] = namespace
        api = _CheckingApiClient(self._existing_config, pool, check_list)
        services = (self._healthz_api, self._experiment_api, self._run_api, self._recurring_run_api)
        for service in services:
            service.api_client = api

    def health(self) -> str:
        """The text of the reply to healthz, of which kfp's own model drops the version.

        Asks once, where `get_kfp_healthz` would log tracebacks for 25 seconds.
        """
        self._healthz_api.healthz_service_get_healthz()
        return str(self._healthz_api.api_client.last_response.data)

    def _load_config(self, *_: Any, **__: Any) -> Configuration:
        config = Configuration(host=self._host)
        if token := self._token:
            config.api_key["authorization"] = token()
            config.refresh_api_key_hook = lambda own: own.api_key.update(authorization=token())
            config.api_key_prefix["authorization"] = "Bearer"
        return config

    def _load_context_setting_or_default(self) -> None:
        # Given any namespace, the constructor sends no request and looks for none on disk.
        self._context_setting: dict[str, Any] = {"namespace": "unset"}


class _CheckingApiClient(ApiClient):
    def __init__(
        self, configuration: Configuration, pool: urllib3.PoolManager, check_list: ListCheck
    ) -> None:
        super().__init__(configuration)
        self.rest_client.pool_manager, self._check_list = pool, check_list

    def deserialize(self, response: Any, response_type: str) -> Any:
        reply = super().deserialize(response, response_type)
        if response_type.startswith("V2beta1List"):
            self._check_list(response.data, reply.attribute_map.values())
        return reply
