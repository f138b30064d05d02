"""The steps of a run and their pods, read from the nodes of its Argo workflow.

Kubeflow lists every node, with its display name, its state and the ids of its children. It gives
neither a node's own id nor its pod. But an id is a hash of the node's full name, such as
`WORKFLOW.root.train-mle.executor(1)`, so the ids tell which nodes exist, and a pod's name ends in
the same hash.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pipelines.cluster.versions import NEWEST, ServerVersion

# Other releases name the template of a pod with retries otherwise, or may do so.
_FIRST_WITH_RETRY_TEMPLATE = ServerVersion(2, 14)


class StepStatus(NamedTuple):
    """The state of one step of a run, at one moment."""

    name: str
    state: str  # in lower case, as it is shown
    cause: str = ""  # where the server gives one
    pod: str = ""  # of a failed step: its name, or with `.*` in it a pattern of that name

    @property
    def has_failed(self) -> bool:
        return self.state.startswith("failed")


class PodTask(NamedTuple):
    """A task of the compiled pipeline that runs in a pod."""

    path: tuple[str, ...]  # the DAGs that hold it, from `root` inwards
    has_retries: bool


def read_tasks(specification: Path) -> dict[str, PodTask]:
    """The tasks of a compiled pipeline that run in a pod, by their keys, which never repeat."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    pipeline = next(yaml.load_all(specification.read_text(encoding="utf-8"), loader))

    def within(component: Any, *path: str) -> Iterator[tuple[str, PodTask]]:
        for key, task in component["dag"]["tasks"].items():
            inner = pipeline["components"][task["componentRef"]["name"]]
            if "dag" in inner:
                yield from within(inner, *path, key)
            else:
                yield key, PodTask(path, "retryPolicy" in task)

    return dict(within(pipeline["root"], "root"))


def read_steps(
    run: Any, tasks: Mapping[str, PodTask], version: ServerVersion | None
) -> list[StepStatus]:
    """The status of each of the `tasks` that has begun, in the order in which they began."""
    nodes = (run.run_details and run.run_details.task_details) or ()
    workflow = _Workflow(nodes)
    # Argo may retry a whole step under the same name, and the last node of a name counts.
    latest = {node.display_name: node for node in sorted(nodes, key=lambda n: str(n.start_time))}
    steps = []
    for name, node in latest.items():
        key = (name or "").removesuffix("-driver")
        if key not in tasks or node.state in (None, "RUNTIME_STATE_UNSPECIFIED"):
            continue
        driver = latest.get(f"{key}-driver")  # the pod that looks in the cache and plans the step's
        if (name != key) != bool(driver and driver.state == "FAILED"):
            continue
        path, has_retries = tasks[key]
        state, pod = node.state.lower(), ""
        executor = workflow.last_attempt(*path, key, "executor")
        attempts = workflow.attempts(executor)
        if name != key:
            state = "failed to start"
            pod = workflow.pod(workflow.last_attempt(*path, name), "system-container-driver")
        elif state == "failed":
            pod = workflow.pod(executor, _template(has_retries, version))
            pod = pod or workflow.pod(workflow.last_attempt(*path, key), ".*")
        elif state == "succeeded" and has_retries and executor and not attempts:
            state = "cached"
        elif state == "running" and attempts > 1:
            state = f"running, attempt {attempts}"
        inner = _innermost(node, nodes) if node.state == "FAILED" else node
        error = inner.error or node.error
        steps.append(
            StepStatus(key, state, (error and error.message) or "", pod or inner.pod_name or "")
        )
    return steps


def logs_command(pod: str, run_id: str, namespace: str) -> str:
    """The kubectl command that shows a pod's log or, without a `pod`, the end of every pod's."""
    logs = f"kubectl logs -n {namespace} -c main"
    if not pod:
        return f"{logs} -l pipeline/runid={run_id} --prefix"
    if ".*" in pod:
        pod = f"$(kubectl get pods -n {namespace} -o name | grep '{pod}$')"
    return f"{logs} {pod}"


def _innermost(node: Any, nodes: Sequence[Any]) -> Any:
    """A step's last attempt, where the server links nodes as its schema allows, or else `node`."""
    links = {link for child in node.child_tasks or () for link in (child.task_id, child.pod_name)}
    below = [
        other
        for other in nodes
        if (other.display_name or "").startswith("executor") and other is not node
        if (links - {None}) & {other.task_id, other.pod_name}
    ]
    last = max(below, key=lambda other: str(other.display_name), default=None)
    return _innermost(last, [other for other in nodes if other is not node]) if last else node


def _template(has_retries: bool, version: ServerVersion | None) -> str:
    if not has_retries:
        return "system-container-impl"
    is_known = version and _FIRST_WITH_RETRY_TEMPLATE <= version <= NEWEST
    return "retry-system-container-impl" if is_known else ".*"


class _Workflow:
    """Which nodes exist, by their full names. An empty name stands for a node that does not."""

    def __init__(self, nodes: Sequence[Any]) -> None:
        self._ids = {child.pod_name or "" for node in nodes for child in node.child_tasks or ()}
        prefixes = Counter(identity.rpartition("-")[0] for identity in self._ids)
        self._name = max(prefixes, key=prefixes.__getitem__, default="")

    def last_attempt(self, *path: str) -> str:
        """Where a template has retries, each attempt is a further node: `NAME(0)`, `NAME(1)`."""
        name = self._with_last_number(self._name)
        for part in path:
            if not self._exists(name := f"{name}.{part}"):
                return ""
            name = self._with_last_number(name)
        return name

    def attempts(self, last: str) -> int:
        return int(last.rpartition("(")[2][:-1]) + 1 if last.endswith(")") else 0

    def pod(self, node: str, template: str) -> str:
        return node and f"{self._name}-{template}-{_fnv1a(node)}"

    def _with_last_number(self, name: str) -> str:
        return [name, *takewhile(self._exists, (f"{name}({number})" for number in count()))][-1]

    def _exists(self, name: str) -> bool:
        return f"{self._name}-{_fnv1a(name)}" in self._ids


def _fnv1a(text: str) -> int:
    """The 32-bit FNV-1a hash, by which Argo names nodes and pods."""
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value ^ byte) * 0x01000193 % 2**32
    return value
