"""All that decides what a stage of training gives, so that two runs can be told apart."""

import json
import os
from typing import Any

from nhg_core.corpus.format import DUC_FOLDER, read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.models.format import BACKBONE, MODEL, TRAINED_ON, VOCABULARY, WEIGHTS
from nhg_core.provenance import training_software
from nhg_core.storage import digests
from nhg_core.storage.folders import file_system, reaching
from nhg_core.training.config import TrainingConfig

Recipe = dict[str, Any]  # by the setting key or the option that a user would change

SOFTWARE = "software"  # the one other key: NHG's code and its libraries

# These fit the work to a machine, and a resumed run may well be on another.
_FREE_KEYS = {
    *("runtime.device", "runtime.processes", "decode.batch_size", "mrt.candidate_budget"),
    *("mle.checkpoint_minutes", "mrt.checkpoint_minutes"),
}
_CONTENTS = {"--data": "the corpus (--data)", "--init": "the starting model (--init)"}


def recipe_of(corpus_url: str, config: TrainingConfig, objective: str, init: str | None) -> Recipe:
    """Folders count by what they hold, not by where they lie."""
    recipe: Recipe = {
        "--objective": objective,
        "--data": _corpus_digest(corpus_url),
        "--init": _model_digest(init) if init else None,
        "seed": config.seed,
        SOFTWARE: training_software(),
    }
    # Decoding steers early stopping. A starting model brings its own shape.
    for group in (objective, "decode", "tune", "runtime", *(() if init else ("model",))):
        values = getattr(config, group).model_dump(mode="json")
        recipe |= {f"{group}.{key}": value for key, value in values.items()}
    if not init and config.model.backbone:
        recipe["model.backbone"] = backbone_fingerprint(config.model.backbone)
    return {key: value for key, value in recipe.items() if key not in _FREE_KEYS}


def digest(value: object) -> str:
    return digests.digest(value)[:16]  # as stored checkpoints have it


def differences(earlier: Recipe, now: Recipe) -> list[str]:
    """Changes to data and settings, in words.

    A key that only one side has follows from another change, or is a newer NHG's.
    """
    left_out = {SOFTWARE}
    # Checkpoints of NHG 0.1.0 name a hub model without its commit.
    if earlier.get("model.backbone") == str(now.get("model.backbone")).partition("@")[0]:
        left_out.add("model.backbone")
    now = {key: value for key, value in now.items() if key not in left_out}
    # Tuning comes after the checkpoints, unless it also judges them.
    is_tuned_along = earlier.get("tune.at_checkpoints") or now.get("tune.at_checkpoints")
    return [
        f"{_CONTENTS[key]} is not the same"
        if key in _CONTENTS
        else f"{key} was {_spelt(earlier[key])} and is now {_spelt(value)}"
        for key, value in now.items()
        if earlier.get(key, value) != value and (is_tuned_along or not key.startswith("tune."))
    ]


def is_result_of(origin: dict[str, Any], recipe: Recipe) -> bool:
    """Whether a model with this origin is what `recipe` gives."""
    software = origin.get(SOFTWARE)
    is_same = origin.get("recipe") == digest(recipe | {SOFTWARE: software})
    return is_same and not software_changes(software, recipe[SOFTWARE])


def software_changes(earlier: dict[str, str] | None, now: dict[str, str] | None) -> list[str]:
    """Changes to code and libraries, in words. A library that one side lacks had no effect."""
    return [
        f"{name} was {was} and is now {value}"
        for name, value in (now or {}).items()
        if (was := (earlier or {}).get(name, value)) != value
    ]


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _corpus_digest(url: str) -> str:
    manifest = read_corpus_manifest(url)
    duc2003 = _file_digest(url, f"{DUC_FOLDER}/duc2003.jsonl")
    return digest([manifest.fingerprint, manifest.counts.kept, duc2003])


def _model_digest(url: str) -> str:
    manifest = MODEL.read_manifest(url)
    # What the model learnt from is left out of early stopping. Not every model has that list.
    learnt = list(filter(None, [_file_digest(url, TRAINED_ON)]))
    if manifest.get("model", {}).get("backbone"):
        folder = os.path.join(url, BACKBONE, "")  # the last slash keeps it from being a hub name
        return digest([manifest["model"], backbone_fingerprint(folder), *learnt])
    files = {name: _file_digest(url, name) for name in (WEIGHTS, VOCABULARY)}
    for name, found in files.items():
        if found is None:
            raise InputError(f"the model folder {url} is damaged: it has no {name}")
    return digest([manifest.get("model"), files, *learnt])


def _file_digest(url: str, name: str) -> str | None:
    fs, path = file_system(url)
    with reaching("read", url):
        if not fs.isfile(f"{path}/{name}"):
            return None
        with fs.open(f"{path}/{name}", "rb") as file:
            return digests.stream_digest(file)
