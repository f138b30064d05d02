"""The nodes of a run's Argo workflow, as Kubeflow lists them in `task_details`.

Each step is a driver pod, and then a DAG whose one task, `executor`, is the step's pod. A template
with retries is a node whose children are its attempts. Kubeflow 2.17 gives every template retries.
"""

from functools import reduce
from graphlib import TopologicalSorter
from typing import NamedTuple

WORKFLOW = "nhg-x7k2p"
CACHED, NOT_STARTED = "CACHED", "NOT_STARTED"  # the second: its driver fails


class Workflow(NamedTuple):
    task_details: list
    failed_pods: dict  # by step: the name of its last pod


def fnv1a(text):
    return reduce(lambda sum, byte: (sum ^ byte) * 16777619 & 0xFFFFFFFF, text.encode(), 2166136261)


def step_keys(pipeline, component=None):
    """Of the tasks that run in a pod, also within sub-DAGs."""
    keys = []
    for key, task in (component or pipeline["root"])["dag"]["tasks"].items():
        inner = pipeline["components"][task["componentRef"]["name"]]
        keys += step_keys(pipeline, inner) if "dag" in inner else [key]
    return keys


def workflow(pipeline, release, state, steps):
    """`steps` gives each step that has begun a state, or a list of the states of its attempts."""
    assert steps.keys() <= set(step_keys(pipeline))
    nodes, failed_pods = _Nodes(retries_all=release.startswith("2.17")), {}

    def add_dag(name, component, parents):
        driver = nodes.add(f"{name}-driver", parents, ["SUCCEEDED"])
        dag = nodes.add(name, [driver], [state])
        tasks, last = component["dag"]["tasks"], {}
        needs = {key: task.get("dependentTasks", []) for key, task in tasks.items()}
        for key in TopologicalSorter(needs).static_order():
            inner = pipeline["components"][tasks[key]["componentRef"]["name"]]
            before = [last[other] for other in needs[key] if other in last] or [dag]
            if key in steps:
                last[key] = add_step(f"{dag}.{key}", key, "retryPolicy" in tasks[key], before)
            elif "dag" in inner and steps.keys() & step_keys(pipeline, inner):
                last[key] = add_dag(f"{dag}.{key}", inner, before)
        return [dag, *last.values()][-1]

    def add_step(name, key, has_retries, parents):
        states = steps[key] if isinstance(steps[key], list) else [steps[key]]
        if states == [NOT_STARTED]:
            driver = nodes.add(f"{name}-driver", parents, ["FAILED"])
            failed_pods[key] = f"{WORKFLOW}-system-container-driver-{fnv1a(driver)}"
            return nodes.add(name, [driver], ["SKIPPED"], retries=False)
        driver = nodes.add(f"{name}-driver", parents, ["SUCCEEDED"])
        if states == [CACHED]:
            step = nodes.add(name, [driver], ["SUCCEEDED"])
            return nodes.add(f"{step}.executor", [step], ["SKIPPED"], retries=False)
        step = nodes.add(name, [driver], states[-1:])
        pod = nodes.add(f"{step}.executor", [step], states, has_retries or None)
        if states[-1] == "FAILED":
            prefix = "retry-" if has_retries and release != "2.5.0" else ""
            failed_pods[key] = f"{WORKFLOW}-{prefix}system-container-impl-{fnv1a(pod)}"
        return pod

    top = nodes.add(WORKFLOW, None, [state])
    add_dag(f"{top}.root", pipeline["root"], [top])
    return Workflow([nodes.by_name[name] for name in sorted(nodes.by_name, key=fnv1a)], failed_pods)


class _Nodes:
    def __init__(self, retries_all):
        self.by_name, self._retries_all = {}, retries_all

    def add(self, name, parents, states, retries=None):
        """Returns the name of the last attempt, which is the node's own if it has no retries."""
        self._add(name, parents or (), states[-1])
        if not (self._retries_all if retries is None else retries):
            return name
        for number, state in enumerate(states):
            self._add(f"{name}({number})", [name], state)
        return f"{name}({len(states) - 1})"

    def _add(self, name, parents, state):
        minutes, seconds = divmod(len(self.by_name), 60)
        self.by_name[name] = {
            "task_id": f"{fnv1a(name[::-1]):08x}-0000-4000-8000-000000000000",
            "display_name": name.rpartition(".")[2],
            "state": state,
            "start_time": f"2026-01-01T00:{minutes:02}:{seconds:02}Z",
        }
        for parent in parents:  # despite its key, this is the node's id and names no pod
            child = {"pod_name": f"{WORKFLOW}-{fnv1a(name)}"}
            self.by_name[parent].setdefault("child_tasks", []).append(child)
