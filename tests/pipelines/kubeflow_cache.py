"""Runs a compiled specification in this process, with a cache like that of a Kubeflow backend.

A step's key is the pipeline's name, the ids of its input artifacts, its parameters, its command
and its image. An entry never expires, and a hit hands on the old artifacts without a look at them.
Artifacts have minio:// addresses: a step sees only downloads of its inputs, and a download of
nothing succeeds. As on 2.5, a task is stored under its display name and found by its key across all
sub-DAGs, and there are no lists of artifacts, and no final status for an exit handler.
"""

import json
import os
import shutil
import tempfile
import uuid
from graphlib import TopologicalSorter
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import yaml

from components import (
    check_data,
    check_tools,
    decode,
    evaluate,
    notify,
    prepare,
    promote,
    snapshot,
    tabulate,
    train,
    tune,
)

FUNCTIONS = {
    name: value.python_func
    for module in (
        check_data,
        decode,
        check_tools,
        evaluate,
        notify,
        prepare,
        promote,
        snapshot,
        tabulate,
        train,
        tune,
    )
    for name, value in vars(module).items()
    if hasattr(value, "python_func")
}


class Backend:
    def __init__(self, folder):
        self.bucket, self.cache = folder, {}

    def run(self, file, **parameters):
        """Returns `ran` and `failed`, which name steps, and `outputs` by the name of the task."""
        self._spec, platform = yaml.load_all(Path(file).read_text(), yaml.CSafeLoader)
        self._pods = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
        self._run = SimpleNamespace(ran=set(), failed=set(), outputs={}, id=str(uuid.uuid4()))
        self._dag(self._spec["root"], _with_defaults(self._spec["root"], parameters))
        return self._run

    def stored(self, artifact):
        return self.bucket / artifact.id

    def _dag(self, component, given):
        tasks, outputs = component["dag"]["tasks"], self._run.outputs
        needs = {key: task.get("dependentTasks", []) for key, task in tasks.items()}
        for key in TopologicalSorter(needs).static_order():
            task, name = tasks[key], tasks[key]["taskInfo"]["name"]
            assert name not in outputs
            assert "parameterIterator" not in task
            inner = self._spec["components"][task["componentRef"]["name"]]
            is_exit = task.get("triggerPolicy") == {"strategy": "ALL_UPSTREAM_TASKS_COMPLETED"}
            if is_exit or all(need in outputs for need in needs[key]):
                inputs = _with_defaults(inner, self._inputs(task, given))
                made = (
                    self._dag(inner, inputs) if "dag" in inner else self._step(task, inner, inputs)
                )
                outputs |= {} if made is None else {name: made}
        if not tasks.keys() <= outputs.keys():
            return None
        actual = {}
        for name, output in component["dag"].get("outputs", {}).get("artifacts", {}).items():
            [selector] = output["artifactSelectors"]
            actual[name] = outputs[selector["producerSubtask"]][selector["outputArtifactKey"]]
        return actual

    def _inputs(self, task, given):
        actual = {}
        for sources in task["inputs"].values():
            for name, source in sources.items():
                [(kind, position)] = source.items()
                if kind == "runtimeValue":
                    actual[name] = position["constant"]
                elif kind.startswith("componentInput"):
                    actual[name] = given[position]
                else:
                    key = position.get("outputParameterKey") or position["outputArtifactKey"]
                    actual[name] = self._run.outputs[position["producerTask"]][key]
        return actual

    def _step(self, task, component, inputs):
        container = self._spec["deploymentSpec"]["executors"][component["executorLabel"]][
            "container"
        ]
        seen = {name: getattr(value, "id", value) for name, value in inputs.items()}
        command = [container[part] for part in ("image", "command", "args")]
        key = json.dumps([self._spec["pipelineInfo"]["name"], seen, command], sort_keys=True)
        is_cached = task["cachingOptions"].get("enableCache")
        if is_cached and key in self.cache:
            return self.cache[key]
        self._run.ran.add(name := task["taskInfo"]["name"])
        function = FUNCTIONS[
            container["args"][container["args"].index("--function_to_execute") + 1]
        ]
        variables = {own["name"]: own["value"] for own in container.get("env", ())}
        fields = {"metadata.labels['pipeline/runid']": self._run.id}
        for own in self._pods[component["executorLabel"]].get("fieldPathAsEnv", ()):
            variables[own["name"]] = fields[own["fieldPath"]]
        try:
            with patch.dict(os.environ, variables):
                outputs = self._launch(function, component, inputs)
        except SystemExit:
            self._run.failed.add(name)
            return None
        if is_cached:
            self.cache[key] = outputs
        return outputs

    def _launch(self, function, component, inputs):
        wanted = component["inputDefinitions"].get("artifacts", {})
        assert not any(definition.get("isArtifactList") for definition in wanted.values())
        made = component.get("outputDefinitions", {}).get("artifacts", {})
        with tempfile.TemporaryDirectory() as pod:
            outputs = {name: _Artifact(uuid.uuid4().hex, {}, pod) for name in made}
            arguments = inputs | outputs
            for name in wanted.keys() & inputs.keys():
                arguments[name] = _Artifact(inputs[name].id, inputs[name].metadata, pod)
                _copy_files(self.stored(inputs[name]), Path(arguments[name].path))
            result = function(**arguments)
            for artifact in outputs.values():
                _copy_files(Path(artifact.path), self.stored(artifact))
        return outputs | (result._asdict() if isinstance(result, tuple) else {"Output": result})


class _Artifact:
    def __init__(self, id, metadata, pod):
        self.id, self.metadata = id, json.loads(json.dumps(metadata))
        self.uri, self.path = f"minio://mlpipeline/{id}", f"{pod}/{id}"

    def log_metric(self, name, value):
        self.metadata[name] = value


def _with_defaults(component, given):
    actual = dict(given)
    for name, definition in component["inputDefinitions"]["parameters"].items():
        value = actual[name] if name in actual else definition["defaultValue"]
        actual[name] = int(value) if definition["parameterType"] == "NUMBER_INTEGER" else value
    return actual


def _copy_files(source, target):
    for file in (source, *source.rglob("*")):
        if file.is_file():
            (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
