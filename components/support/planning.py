"""What a run settles before anything costly: its inputs' fingerprints, and where it starts."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from components.support.cache_salt import current_salt
from components.support.run_paths import RunPaths, check_paths
from data_prep.config import DataConfig
from data_prep.fingerprint import data_fingerprint, files_fingerprint
from data_prep.inputs import named_with, open_source
from nhg_core.corpus.format import read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.evaluation.format import RUN
from nhg_core.logs import log
from nhg_core.models.backbone.languages import check_language
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.provenance import code_fingerprint
from nhg_core.registry.config import RetrainConfig
from nhg_core.registry.format import Recipe
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import (
    can_continue,
    is_same_kind,
    recipe_for_corpus,
    starting_version,
)
from nhg_core.storage.digests import digest
from nhg_core.storage.paths import lies_within
from nhg_core.text.language import ENGLISH, Language
from nhg_core.training.config import MrtConfig, result_keys
from nhg_core.training.user_reward import code_digest


class RunSnapshot(NamedTuple):
    """The outputs of the step `snapshot`."""

    fingerprint: str  # of the data and DUC
    code: str
    init: str  # the model that MLE starts from, if any
    checkpoint_root: str
    recipe: str  # as JSON
    backbone: str  # its fingerprint, or empty
    gate: bool  # whether the corpus needs pairs for one
    salt: str  # as JSON
    entailment: str  # the fingerprint of the entailment model, or empty
    reward_code: str  # the digest of any reward of the user's own, or empty
    record: str = ""  # as JSON. A study has none


class TrainingStart(NamedTuple):
    """The outputs of the step `check-data`."""

    init: str  # the model that MLE starts from, if any
    recipe: str  # as JSON


def plan_run(
    paths: RunPaths,
    data: DataConfig,
    retrain: RetrainConfig,
    mle: Mapping[str, Any],
    mrt: Mapping[str, Any],
    tune: Mapping[str, Any],
    *,
    no_cache: bool = False,
    read_only: bool = False,
    fingerprint_backbone: Callable[[str], str] = backbone_fingerprint,
) -> RunSnapshot:
    """Take a run's snapshot. `mle`, `mrt` and `tune` are the settings of those steps.

    A dry run sets `read_only`, and gives a `fingerprint_backbone` that fills no cache.
    """
    model = mle.get("model", {})
    backbone = model.get("backbone")
    entailment = model.get("entailment") if backbone else None
    check_paths(paths, retrain, backbone, entailment)
    if paths.out:
        RUN.check_destination(paths.out)
    if backbone and model.get("as_written"):
        check_language(backbone, data_language(paths.data, data))
    pretrained = fingerprint_backbone(backbone) if backbone else ""
    judge = _entailment_fingerprint(entailment, fingerprint_backbone) if entailment else ""
    for_mle = [result_keys(mle), pretrained, *filter(None, [judge])]
    mrt_config = MrtConfig(**mrt.get("mrt", {}))
    reward_code = code_digest(mrt_config.reward_functions) if mrt_config.max_steps else ""
    after_mle = [result_keys(mrt) if mrt_config.max_steps else {}, result_keys(tune)]
    for_reward = filter(None, [reward_code])
    fingerprint, duc = input_fingerprints(paths, data)
    log.info("snapshot: the data's fingerprint is %s", fingerprint)
    recipe = Recipe(
        settings=digest([duc, *for_mle, *after_mle, *for_reward]), code=code_fingerprint()
    )
    registry = None
    if paths.registry:
        registry = Registry(paths.registry, create=not read_only, may_be_new=read_only)
    if retrain.from_version:
        _start_from_version(recipe, registry, retrain, model)
    elif registry and retrain.from_live:
        rows = data.model_dump(mode="json", exclude={"beam_options", "max_malformed"})
        recipe.start_key = digest([fingerprint, rows, *for_mle])
        recipe.start = starting_version(history := registry.history(), recipe.start_key)
        start = recipe.start and registry.model_url(history.versions[recipe.start])
        if start and not is_same_kind(start, model):
            log.warning("the live model is another kind of network, so training starts afresh")
            recipe.start = None
    init, checkpoints = _checked_start(registry, recipe), paths.checkpoint_root
    as_json, has_gate = recipe.model_dump_json(), bool(registry) or retrain.hold_out_gate
    salt = current_salt(checkpoints, no_cache).model_dump_json()
    return RunSnapshot(
        fingerprint,
        recipe.code,
        init,
        checkpoints,
        as_json,
        pretrained,
        has_gate,
        salt,
        judge,
        reward_code,
    )


def data_language(source: str, data: DataConfig) -> Language:
    """The language that a corpus would get, from its first records or its manifest."""
    return open_source(source, data).text.language if source else data.language or ENGLISH


def _entailment_fingerprint(name: str, fingerprint: Callable[[str], str]) -> str:
    try:
        return fingerprint(name)
    except InputError as error:
        raise InputError(
            f"model.entailment: {error}. To judge by words alone, set model.entailment=null"
        ) from None


def input_fingerprints(paths: RunPaths, data: DataConfig) -> tuple[str, str]:
    """The fingerprints of all that a run reads, and of DUC alone."""
    duc = paths.duc and files_fingerprint(paths.duc)
    parts: list[object] = [paths.data and data_fingerprint(paths.data, data.format), duc]
    parts += [[name, data_fingerprint(source)] for name, source in paths.splits().items()]
    for source in filter(None, [paths.data, *paths.splits().values()]):
        parts += map(files_fingerprint, named_with(source))
    return digest(parts), duc


def check_unchanged(paths: RunPaths, data: DataConfig, fingerprint: str) -> None:
    """Refuse data that changed since the snapshot: it would be cached under the old fingerprint."""
    if input_fingerprints(paths, data)[0] != fingerprint:
        raise InputError(
            "the data changed while the run was reading it, so its corpus is not kept: "
            "run again once the export has finished"
        )


def choose_start(registry: Registry | None, recipe: Recipe, corpus_url: str) -> TrainingStart:
    """Choose the starting model: the snapshot's, unless the corpus is an earlier version's."""
    if registry:
        corpus = read_corpus_manifest(corpus_url).fingerprint
        recipe = recipe_for_corpus(recipe, registry.history(), corpus)
    if init := _checked_start(registry, recipe):
        if not (recipe.start_key or can_continue(init, corpus_url)):
            raise InputError(
                "retrain.from_version names a model whose text settings differ from this "
                "corpus's: give the data.* settings that `nhg models show` has for that version"
            )
        start = f"version {recipe.start}" if recipe.start else init
        log.info("training on this data starts from %s", start)
    return TrainingStart(init, recipe.model_dump_json())


def _start_from_version(
    recipe: Recipe, own: Registry | None, retrain: RetrainConfig, model: Mapping[str, Any]
) -> None:
    """Put the version that `retrain.from_version` names into the recipe."""
    url, number = retrain.from_registry, retrain.from_version or 0
    holder = own if own and lies_within(url or own.url, own.url) else Registry(url or "")
    version = holder.usable_version(number)
    if not is_same_kind(holder.model_url(version), model):
        raise InputError(
            f"retrain.from_version: version {number} is another kind of network than these "
            "settings ask for: take the preset that it was trained with"
        )
    if holder is own:
        recipe.start = number
    else:
        holder.check_model(version)
        recipe.foreign_start = holder.model_url(version)
        recipe.settings = digest([recipe.settings, version.digest])


def _checked_start(registry: Registry | None, recipe: Recipe) -> str:
    if not (registry and recipe.start):
        return recipe.foreign_start or ""
    # The cache would keep what a damaged model led to, even once that is restored.
    registry.check_model(start := registry.usable_version(recipe.start))
    return registry.model_url(start)
