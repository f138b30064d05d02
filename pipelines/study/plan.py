"""From a study's rows to its distinct corpora, trainings and decodings."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from components.support.run_paths import RunPaths, check_paths
from data_prep.config import DataConfig
from nhg_core.errors import InputError
from nhg_core.evaluation.headline_folder import DecodeRequest
from nhg_core.evaluation.study_spec import RowSpec, TableSpec, lead_name
from nhg_core.registry.config import RetrainConfig
from nhg_core.storage.digests import digest
from pipelines.local.containers import with_absolute_backbone
from pipelines.settings import Settings, settings_from, step_settings
from pipelines.study.definition import Study, StudyRow, choices, row_settings, scale_of

_NO_EXTRAS: dict[str, Any] = {"annotate": (), "keep_unlabelled": False}


class ModelVariant(NamedTuple):
    """The steps that lead from an MLE model to one that is decoded, by their JSON settings."""

    mrt: str  # empty for no MRT
    tune: str  # empty where there is nothing to tune


@dataclass
class PlannedTraining:
    """One MLE model, and all that is made from it. Settings are JSON text, as steps get them."""

    data: DataConfig
    backbone: str | None
    entailment: str | None
    mle: str
    runtime: str
    seed: int
    rows: list[str] = field(default_factory=list)
    decodings: dict[ModelVariant, list[str]] = field(default_factory=dict)  # each one's requests
    rewards: list[str] = field(default_factory=list)  # the user's own, which its MRT steps call


@dataclass(frozen=True)
class StudyPlan:
    """The distinct work that a study's rows need, and the table to make from it."""

    design: TableSpec
    settings: Settings  # as they are before any row's own
    trainings: list[PlannedTraining]
    gpus: int

    @property
    def plain(self) -> DataConfig:
        """The settings of the corpus that the table is scored on."""
        return self.settings.data.model_copy(update=_NO_EXTRAS)

    @property
    def backbones(self) -> set[str | None]:
        """The pretrained networks that the rows load, with None for a row without one."""
        return {name for own in self.trainings for name in (own.backbone, own.entailment)}

    def check_paths(self, paths: RunPaths) -> None:
        """Refuse paths that would spoil each other or a backbone."""
        for backbone in self.backbones:
            check_paths(paths, RetrainConfig(), backbone)

    def corpus_of(self, training: PlannedTraining) -> DataConfig:
        """The settings of the corpus that a training reads.

        Rows that need annotations or unlabelled articles share a corpus with all of those.
        The others do without, so that their trainings serve any study, whatever its other rows.
        """
        bare = training.data.model_copy(update=_NO_EXTRAS)
        if training.data == bare:
            return bare
        alike = [
            other.data
            for other in self.trainings
            if other.data.model_copy(update=_NO_EXTRAS) == bare
        ]
        extras = {
            "annotate": [kind for data in alike for kind in data.annotate],
            "keep_unlabelled": any(data.keep_unlabelled for data in alike),
        }
        return DataConfig(**bare.model_dump(exclude_unset=True) | extras)


def plan_study(
    study: Study,
    preset: str | None = None,
    given: Sequence[Mapping[str, Any]] = (),
    only: Sequence[str] = (),
    gpus: int = 0,
    keep: bool = False,
) -> StudyPlan:
    """Plan a study, and check every row's settings. `given` holds the user's, for all rows.

    A study that is to `keep` a model also scores the validation set, on which it chooses.
    """
    sets = tuple(dict.fromkeys(("validation", *study.sets))) if keep else study.sets
    scale = scale_of(study, preset)
    common = settings_from(scale, [study.set, *given])
    seeds = tuple(dict.fromkeys(study.seeds)) or (common.seed,)
    if any("seed" in change for change in given):
        seeds = (common.seed,)
    trainings: dict[str, PlannedTraining] = {}
    rows = []
    for row in _chosen(study.rows, only):
        keys = []
        for seed in seeds:
            settings, changes = row_settings(study, row, scale, seed, given)
            settings = with_absolute_backbone(settings)
            steps = step_settings(settings, gpus)
            new = PlannedTraining(
                settings.data,
                settings.model.backbone,
                settings.model.entailment,
                steps.mle,
                steps.runtime,
                seed,
            )
            training = trainings.setdefault(digest([steps.data, steps.mle]), new)
            training.rows.append(row.name)
            mrt = steps.mrt if row.objective == "mrt" else ""
            training.rewards += settings.mrt.reward_functions if mrt else []
            variant = ModelVariant(mrt, steps.tune if settings.has_tuning else "")
            if not variant.tune:  # so decoding must supply the keys that training is not given
                trained_with = set(json.loads(mrt or steps.mle)["decode"])
                changes = settings.decode.model_dump(mode="json", exclude=trained_with) | changes
            keys.append(digest([steps.data, steps.mle, variant, changes]))
            request = DecodeRequest(sets=sorted(sets), changes=changes, key=keys[-1])
            if request.model_dump_json() not in training.decodings.setdefault(variant, []):
                training.decodings[variant].append(request.model_dump_json())
        rows.append(RowSpec(name=row.name, keys=keys, bytes=row.bytes, paper=row.paper))
    names = {name for row in rows for name in (row.name, lead_name(row.bytes))}
    design = TableSpec(
        title=study.title,
        note=study.note,
        preset=preset or study.preset,
        seeds=seeds,
        sets=sets,
        validation_size=common.evaluate.validation_size or 0,
        test_size=common.evaluate.test_size or 0,
        rows=rows,
        comparisons=[claim for claim in study.comparisons if {claim.better, claim.than} <= names],
        keep=keep,
    )
    return StudyPlan(design, common, list(trainings.values()), gpus)


def _chosen(rows: Sequence[StudyRow], only: Sequence[str]) -> list[StudyRow]:
    """The rows that `only` names, by their own name or their preset's, in any letter case."""

    def names(row: StudyRow) -> set[str]:
        return {row.name.casefold(), (row.preset or row.name).casefold()}

    for name in only:
        if not any(name.casefold() in names(row) for row in rows):
            known = [row.name for row in rows]
            raise InputError(f"--only: the study has no row {name!r}: {choices(name, known)}")
    return [row for row in rows if not only or names(row) & {name.casefold() for name in only}]
