"""What the snapshot step finds out, before anything costly runs."""

from typing import NamedTuple

from components.support.cache_salt import current_salt
from components.support.run_paths import RunPaths, check_paths
from data_prep.config import DataConfig
from data_prep.fingerprint import data_fingerprint, files_fingerprint
from data_prep.inputs import named_with
from nhg_core.corpus.format import read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.evaluation.config import RUN
from nhg_core.logs import log
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.provenance import code_fingerprint
from nhg_core.registry.config import RetrainConfig
from nhg_core.registry.format import CHECKPOINTS, History, Recipe
from nhg_core.registry.store import Registry
from nhg_core.registry.warm_start import for_corpus, starting_version
from nhg_core.storage.digests import digest


class Plan(NamedTuple):
    fingerprint: str  # of the data and DUC
    code: str
    init: str  # the model that MLE starts from, if any
    checkpoint_root: str
    recipe: str  # as JSON
    backbone: str  # its fingerprint, or empty
    gate: bool  # whether the corpus needs pairs for one
    salt: str  # as JSON


class Start(NamedTuple):
    init: str  # the model that MLE starts from, if any
    recipe: str  # as JSON


def plan_run(
    places: RunPaths,
    data: DataConfig,
    retrain: RetrainConfig,
    mle: str,
    mrt: str,
    backbone: str | None = None,
    no_cache: bool = False,
) -> Plan:
    """`mle` and `mrt` are the stages' settings, as their steps get them."""
    check_paths(places, retrain, backbone)
    if places.out:
        RUN.check_destination(places.out)
    pretrained = backbone_fingerprint(backbone) if backbone else ""
    for_mle = [mle, pretrained] if pretrained else [mle]
    fingerprint, duc = input_fingerprints(places, data)
    log.info("snapshot: the data's fingerprint is %s", fingerprint)
    recipe = Recipe(settings=digest([duc, *for_mle, mrt]), code=code_fingerprint())
    init, checkpoints = "", places.checkpoints
    if places.registry:
        registry = Registry(places.registry, create=True)
        history = registry.history()
        checkpoints = checkpoints or f"{registry.url}/{CHECKPOINTS}"
        if retrain.from_live:
            rows = data.model_dump(mode="json", exclude={"beam_options", "max_malformed"})
            recipe.start_key = digest([fingerprint, rows, *for_mle])
            recipe.start = starting_version(history, recipe.start_key)
        init = _checked_start(registry, history, recipe)
    as_json, has_gate = recipe.model_dump_json(), bool(places.registry)
    salt = current_salt(checkpoints, no_cache).model_dump_json()
    return Plan(fingerprint, recipe.code, init, checkpoints, as_json, pretrained, has_gate, salt)


def input_fingerprints(places: RunPaths, data: DataConfig) -> tuple[str, str]:
    """Of all that a run reads, and of DUC alone."""
    duc = places.duc and files_fingerprint(places.duc)
    found: list[object] = [places.data and data_fingerprint(places.data, data.format), duc]
    found += [[name, data_fingerprint(source)] for name, source in places.splits().items()]
    for source in filter(None, [places.data, *places.splits().values()]):
        found += map(files_fingerprint, named_with(source))
    return digest(found), duc


def check_unchanged(places: RunPaths, data: DataConfig, fingerprint: str) -> None:
    """The cache would keep a corpus of newer rows under the older `fingerprint`."""
    if input_fingerprints(places, data)[0] != fingerprint:
        raise InputError(
            "the data changed while the run was reading it, so its corpus is not kept: "
            "run again once the export has finished"
        )


def choose_start(registry: Registry, recipe: Recipe, corpus_url: str) -> Start:
    """The snapshot's start stands, unless the corpus turns out to be an earlier one."""
    history = registry.history()
    recipe = for_corpus(recipe, history, read_corpus_manifest(corpus_url).fingerprint)
    if recipe.start:
        log.info("training on this data starts from version %d", recipe.start)
    return Start(_checked_start(registry, history, recipe), recipe.model_dump_json())


def _checked_start(registry: Registry, history: History, recipe: Recipe) -> str:
    if not recipe.start:
        return ""
    # The cache would keep what a damaged model led to, even once that is restored.
    registry.check_model(start := history.versions[recipe.start])
    return registry.model_url(start)
