"""The DAG of a study. A local run and a cluster get the same compiled specification."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from kfp import compiler, dsl

from components.decode import decode
from components.equip import equip
from components.prepare import prepare
from components.snapshot import snapshot
from components.tabulate import gather, tabulate
from components.train import train_mle, train_mrt
from data_prep.config import DataConfig
from pipelines.cluster.placement import Role, default_image, place
from pipelines.study.plan import StudyPlan, Training

NAME = "nhg-study"
NUMBER = "number"  # in a loop's item: the place of its training in the plan


class _Loop(NamedTuple):
    """What the items of one ParallelFor have in common, since they share its body."""

    data: DataConfig
    corpus: DataConfig
    backbone: str | None
    mle_decodings: int
    mrt_decodings: tuple[int, ...]  # for each MRT stage


def compile_study(file: Path, plan: StudyPlan, image: str | None = None) -> None:
    # kfp would fill in a {{placeholder}} in a row's name. In JSON only strings can hold two braces.
    design_text = plan.design.model_dump_json().replace("{{", "{\\u007b")

    @dsl.pipeline(name=NAME, description="Train several headline systems, and compare them.")
    def pipeline(
        data: str = "",
        duc: str = "",
        out: str = "",
        checkpoints: str = "",
        no_cache: bool = False,
        design: str = design_text,
    ) -> dsl.Artifact:
        steps = _Steps(plan, image or default_image(plan.gpus), data, duc, checkpoints)
        earlier: dict[str, Any] = {}
        for loop, items in _loops(plan).items():
            for parts in steps.fan_out(loop, items):
                earlier = {"earlier": steps.placed(gather(parts=parts, **earlier), "light").output}
        corpus = steps.corpus(plan.plain)
        table = tabulate(corpus=corpus, headlines=earlier["earlier"], design=design, out=out)
        return steps.placed(table, "light").set_caching_options(False).outputs["study"]

    compiler.Compiler().compile(pipeline, str(file))


def _loops(plan: StudyPlan) -> dict[_Loop, list[dict[str, str]]]:
    loops = defaultdict(list)
    for number, training in enumerate(plan.trainings):
        counts = [len(requests) for _, requests in _stages(training)]
        corpus = plan.corpus_of(training)
        loop = _Loop(training.data, corpus, training.backbone, counts[0], tuple(counts[1:]))
        item = {NUMBER: str(number), "runtime": training.runtime}
        for stage, (settings, requests) in enumerate(_stages(training)):
            item[f"stage{stage}"] = settings
            item |= {f"request{stage}_{at}": request for at, request in enumerate(requests)}
        loops[loop].append(item)
    return loops


def _stages(training: Training) -> list[tuple[str, list[str]]]:
    """Settings and requests to decode: MLE's, then those of each MRT stage."""
    tuned = [(mrt, requests) for mrt, requests in training.decodings.items() if mrt]
    return [(training.mle, training.decodings.get("", [])), *tuned]


class _Steps:
    """Adds tasks to the pipeline that is being defined, each distinct one once."""

    def __init__(self, plan: StudyPlan, image: str, data: str, duc: str, checkpoints: str) -> None:
        self._plan, self._image = plan, image
        self._data, self._duc, self._checkpoints = data, duc, checkpoints
        self._look, self._equip = cache(self._add_snapshot), cache(self._add_equip)
        self.corpus = cache(self._add_prepare)

    def placed(self, task: dsl.PipelineTask, role: Role) -> dsl.PipelineTask:
        place(task, role, self._plan.settings.cluster, self._image, self._plan.gpus)
        return task

    def fan_out(self, loop: _Loop, items: list[dict[str, str]]) -> list[dsl.Collected]:
        """Returns a list of headlines for each decoding step of the loop's body."""
        corpus, seen = self.corpus(loop.corpus), self._look(loop.backbone)
        shared = {"corpus": corpus, "checkpoints": self._checkpoints}
        is_plain = loop.data == self._plan.plain
        lack = {} if is_plain else {"not_measured": self._equip(loop.data)["lack"]}
        headlines = []
        with dsl.ParallelFor(items) as item:
            mle = train_mle(
                init="", backbone=seen["backbone"], settings=item.stage0, **lack, **shared
            )
            for stage, count in enumerate((loop.mle_decodings, *loop.mrt_decodings)):
                settings = getattr(item, f"stage{stage}")
                task = train_mrt(init=mle.output, settings=settings, **shared) if stage else mle
                model = self.placed(task, "train").output
                for at in range(count):
                    decoding = decode(
                        model=model,
                        corpus=corpus,
                        settings=item.runtime,
                        validation_size=self._plan.design.validation_size,
                        request=getattr(item, f"request{stage}_{at}"),
                    )
                    headlines.append(self.placed(decoding, "decode").output)
        return list(map(dsl.Collected, headlines))

    def _add_snapshot(self, backbone: str | None) -> Any:
        task = snapshot(
            data=self._data,
            duc=self._duc,
            registry="",
            out="",
            checkpoints=self._checkpoints,
            data_settings=self._plan.plain.to_parameter(),
            retrain_settings="{}",
            mle_settings=json.dumps({"model": {"backbone": backbone}}),
            mrt_settings="{}",
        )
        return self.placed(task, "light").set_caching_options(False).outputs

    def _add_equip(self, data: DataConfig) -> Any:
        task = equip(data=self._data, duc=self._duc, wanted=data.to_parameter())
        # A tool may have been installed since the last run.
        return self.placed(task, "light").set_caching_options(False).outputs

    def _add_prepare(self, data: DataConfig) -> Any:
        is_plain = data == self._plan.plain
        settings = data.to_parameter() if is_plain else self._equip(data)["settings"]
        seen = self._look(None)
        task = prepare(
            data=self._data,
            duc=self._duc,
            settings=settings,
            fingerprint=seen["fingerprint"],
            code=seen["code"],
        )
        return self.placed(task, "prepare").outputs["corpus"]
