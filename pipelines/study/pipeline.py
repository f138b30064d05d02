"""The DAG of a study. A local run and a cluster get the same compiled specification.

It has no loop and no list of artifacts: Kubeflow 2.5 cannot collect a loop's outputs, and later
releases cannot fetch a list that is partly cached. Each training is a sub-DAG, because a DAG's
text becomes one argument of a process, which every row's settings together would make too long.
"""

import json
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kfp import compiler, dsl

from components.check_tools import check_tools
from components.decode import decode
from components.prepare import prepare
from components.snapshot import snapshot
from components.support.run_paths import GIVEN
from components.tabulate import MODELS, PARTS, gather, keep_model, tabulate
from components.train import train_mle, train_mrt
from components.tune import tune
from data_prep.config import DataConfig
from pipelines.compile.deadlines import Role, training_hours
from pipelines.compile.placement import configure_task, default_image
from pipelines.kfp_internals import renamed
from pipelines.study.plan import PlannedTraining, StudyPlan

NAME = "nhg-study"


def named_trainings(plan: StudyPlan) -> dict[str, PlannedTraining]:
    """The plan's trainings, by the names of their sub-DAGs."""
    return {f"training-{number}": training for number, training in enumerate(plan.trainings, 1)}


def compile_study(file: Path, plan: StudyPlan, image: str | None = None) -> None:
    """Write the specification of a study's pipeline."""
    # kfp would fill in a {{placeholder}} in a row's name. In JSON only strings can hold two braces.
    design_text = plan.design.model_dump_json().replace("{{", "{\\u007b")
    tasks = _Tasks(plan, image or default_image(plan.gpus))
    # kfp cannot define one pipeline inside another.
    graphs = [
        (training, _training_graph(name, training, tasks))
        for name, training in named_trainings(plan).items()
    ]

    @dsl.pipeline(name=NAME, description="Train several headline systems, and compare them.")
    def pipeline(
        data: str = "",
        duc: str = "",
        out: str = "",
        checkpoints: str = "",
        no_cache: bool = False,
        design: str = design_text,
    ) -> dsl.Artifact:
        shared = _SharedSteps(tasks, data, duc, checkpoints, no_cache)
        headlines, models = [], []
        for training, graph in graphs:
            outputs = graph(checkpoints=checkpoints, **shared.inputs_of(training)).outputs
            headlines += [own for name, own in outputs.items() if name.startswith("headlines")]
            for number, requests in enumerate(training.decodings.values()):
                keys = [json.loads(request)["key"] for request in requests]
                models += [(outputs[f"model{number}"], keys)] if plan.design.keep else []
        salt = shared.snapshot(None, None)["salt"]
        gathered: dict[str, Any] = {}
        for start in range(0, len(headlines), len(PARTS)):
            parts = dict(zip(PARTS, headlines[start:], strict=False))
            step = tasks.add(gather, "light", salt=salt, **parts, **gathered)
            # Uncached, so that no artifact but the rows' own can be lost.
            gathered = {"earlier": step.set_caching_options(False).output}
        inputs = {"corpus": shared.corpus(plan.plain), "headlines": gathered["earlier"]}
        table = tasks.add(tabulate, "light", design=design, out="" if models else out, **inputs)
        study = table.set_caching_options(False).outputs["study"]
        # Only now is the choice known, so no step has to hold all of the models.
        for start in range(0, len(models), len(MODELS)):
            some, their_keys = zip(*models[start : start + len(MODELS)], strict=True)
            inputs = dict(zip(MODELS, some, strict=False), keys=json.dumps(their_keys))
            inputs["out"] = out if start + len(MODELS) >= len(models) else ""
            step = tasks.add(keep_model, "light", salt=salt, earlier=study, **inputs)
            study = step.set_caching_options(False).output
        return study

    compiler.Compiler().compile(pipeline, str(file))


class _Tasks:
    """Adds and configures tasks. Each name is unique, as Kubeflow resolves them across sub-DAGs."""

    def __init__(self, plan: StudyPlan, image: str) -> None:
        self.plan, self._image = plan, image
        self._uses: Counter[str] = Counter()

    def add(
        self,
        step: Any,
        role: Role,
        hours: float | None = None,
        loads_backbone: bool = False,
        /,
        **arguments: Any,
    ) -> dsl.PipelineTask:
        self._uses[step.name] += 1
        number = self._uses[step.name]
        task = renamed(step, f"{step.name}-{number}" if number > 1 else step.name)(**arguments)
        configure_task(
            task,
            role,
            self.plan.settings.cluster,
            self._image,
            self.plan.gpus,
            hours,
            loads_backbone=loads_backbone,
        )
        return task


def _training_graph(name: str, training: PlannedTraining, tasks: _Tasks) -> Any:
    """A pipeline of MLE, the MRT and tuning steps that follow it, and each of their decodings."""
    plan = tasks.plan
    is_large = bool(training.backbone)
    count = sum(map(len, training.decodings.values()))
    fields: list[tuple[str, Any]] = [(f"headlines{number}", dsl.Dataset) for number in range(count)]
    offered = list(training.decodings) if plan.design.keep else []
    fields += [(f"model{number}", dsl.Model) for number in range(len(offered))]
    outputs: Any = NamedTuple("Outputs", fields)  # type: ignore[misc]

    def train(step: Any, settings: str, **inputs: Any) -> Any:
        hours = training_hours(settings, training.backbone, plan.gpus)
        return tasks.add(step, "train", hours, is_large, settings=settings, **inputs).output

    def graph(
        corpus: dsl.Input[dsl.Dataset],
        backbone: str,
        entailment: str,
        checkpoints: str,
        reward_code: str = "",
        not_measured: str = "",
    ) -> outputs:
        shared = {"corpus": corpus, "checkpoints": checkpoints}
        # A plain row's arguments are those of a run, with which it shares the local cache.
        missing = {} if training.data == plan.plain else {"not_measured": not_measured}
        start = {"init": "", "backbone": backbone, "entailment": entailment, **missing}
        mle = train(train_mle, training.mle, **start, **shared)

        @cache
        def trained(mrt: str) -> Any:
            return (
                train(train_mrt, mrt, init=mle, reward_code=reward_code, **shared) if mrt else mle
            )

        @cache
        def tuned(mrt: str, settings: str) -> Any:
            if not settings:
                return trained(mrt)
            inputs = {"model": trained(mrt), **({"parent": tuned("", settings)} if mrt else {})}
            return tasks.add(
                tune, "decode", None, is_large, corpus=corpus, settings=settings, **inputs
            ).output

        headlines = []
        for variant, requests in training.decodings.items():
            model = tuned(*variant)
            for request in requests:
                decoding = tasks.add(
                    decode,
                    "decode",
                    None,
                    is_large,
                    model=model,
                    settings=training.runtime,
                    validation_size=plan.design.validation_size,
                    test_size=plan.design.test_size,
                    request=request,
                    **shared,
                )
                headlines.append(decoding.output)
        return outputs(*headlines, *(tuned(*variant) for variant in offered))

    return dsl.pipeline(graph, name=name)


class _SharedSteps:
    """Adds the steps before training to the pipeline that is being defined, each of them once."""

    def __init__(
        self, tasks: _Tasks, data: str, duc: str, checkpoints: str, no_cache: bool
    ) -> None:
        self._tasks, self._plan = tasks, tasks.plan
        self._paths = {"data": data, "duc": duc}
        self._checkpoints, self._no_cache = checkpoints, no_cache
        self.snapshot, self._tools = cache(self._add_snapshot), cache(self._add_check_tools)
        self.corpus = cache(self._add_prepare)

    def inputs_of(self, training: PlannedTraining) -> dict[str, Any]:
        inputs = {"corpus": self.corpus(self._plan.corpus_of(training))}
        outputs = self.snapshot(training.backbone, training.entailment, *training.rewards)
        inputs |= {name: outputs[name] for name in ("backbone", "entailment")}
        if training.rewards:  # only then, as each argument of each row lengthens the DAG's text
            inputs["reward_code"] = outputs["reward_code"]
        if training.data != self._plan.plain:
            inputs["not_measured"] = self._tools(training.data)["missing"]
        return inputs

    def _add_snapshot(self, backbone: str | None, entailment: str | None, *rewards: str) -> Any:
        task = self._tasks.add(
            snapshot,
            "light",
            registry="",
            out="",
            checkpoints=self._checkpoints,
            data_settings=self._plan.plain.to_parameter(),
            retrain_settings="{}",
            mle_settings=json.dumps({"model": {"backbone": backbone, "entailment": entailment}}),
            mrt_settings=json.dumps({"mrt": {"reward": rewards}} if rewards else {}),
            no_cache=self._no_cache,
            **self._paths,
        )
        return task.set_caching_options(False).outputs

    def _add_check_tools(self, data: DataConfig) -> Any:
        task = self._tasks.add(check_tools, "light", wanted=data.to_parameter(), **self._paths)
        # A tool may have been installed since the last run.
        return task.set_caching_options(False).outputs

    def _add_prepare(self, data: DataConfig) -> Any:
        is_plain = data == self._plan.plain
        outputs = self.snapshot(None, None)
        task = self._tasks.add(
            prepare,
            "prepare",
            settings=data.to_parameter() if is_plain else self._tools(data)["settings"],
            # Those that are empty too, as in a run, with which a study shares the local cache.
            **{name: outputs[name] for name in ("fingerprint", "code", "salt", "gate", "init")},
            **dict.fromkeys(GIVEN, ""),
            **self._paths,
        )
        return task.outputs["corpus"]
