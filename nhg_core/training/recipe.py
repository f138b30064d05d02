"""A stage's recipe: all that decides its weights, by which two trainings are told apart."""

import json
import os
from typing import Any

from nhg_core.corpus.format import DUC_FOLDER, read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.models.format import BACKBONE, MODEL, TRAINED_ON, VOCABULARY, WEIGHTS
from nhg_core.models.migration import migrated
from nhg_core.models.origin import Origin
from nhg_core.provenance import training_software
from nhg_core.storage import digests
from nhg_core.storage.folders import file_system, reaching
from nhg_core.training.config import TrainingConfig, result_keys
from nhg_core.training.user_reward import code_digest

StageRecipe = dict[str, Any]  # by the setting key or the option that a user would change

SOFTWARE = "software"  # the one other key: NHG's code and its libraries

_REWARD_CODE = "mrt.reward's code"
_CONTENTS = {
    "--data": "the corpus (--data)",
    "--init": "the starting model (--init)",
    _REWARD_CODE: "the code of mrt.reward",
}


def recipe_of(
    corpus_url: str, config: TrainingConfig, objective: str, init: str | None
) -> StageRecipe:
    """The recipe of one stage. Folders count by what they hold, not by where they lie."""
    settings = config.for_training(objective)
    del settings["tune"]["size"]  # always 0 here, where older checkpoints have the user's
    if init:  # a starting model brings its own shape
        settings.pop("model", None)
    elif config.model.backbone:
        settings["model"]["backbone"] = backbone_fingerprint(config.model.backbone)
        if config.model.entailment:
            settings["model"]["entailment"] = backbone_fingerprint(config.model.entailment)
    functions = config.mrt.reward_functions if objective == "mrt" else []
    return {
        "--objective": objective,
        "--data": _corpus_digest(corpus_url),
        "--init": _model_digest(init) if init else None,
        SOFTWARE: training_software(),
        **({_REWARD_CODE: code_digest(functions)} if functions else {}),
        **result_keys(settings),
    }


def digest(value: object) -> str:
    """A digest of the length that stored checkpoints and models have."""
    return digests.digest(value)[:16]


def differences(earlier: StageRecipe, now: StageRecipe) -> list[str]:
    """The changes to data and settings between two recipes, in words.

    A key that only one side has follows from another change, or is a newer NHG's.
    """
    earlier, left_out = migrated(earlier), {SOFTWARE}
    # Checkpoints of NHG 0.1.0 name a hub model without its commit.
    if earlier.get("model.backbone") == str(now.get("model.backbone")).partition("@")[0]:
        left_out.add("model.backbone")
    now = {key: value for key, value in now.items() if key not in left_out}
    return [
        f"{_CONTENTS[key]} is not the same"
        if key in _CONTENTS
        else f"{key} was {_spelt(earlier[key])} and is now {_spelt(value)}"
        for key, value in now.items()
        if earlier.get(key, value) != value
    ]


def is_result_of(origin: Origin, recipe: StageRecipe) -> bool:
    """Whether a model with this origin is what `recipe` gives."""
    software = origin.software
    is_same = origin.recipe == digest(recipe | {SOFTWARE: software})
    return is_same and not software_changes(software, recipe[SOFTWARE])


def software_changes(earlier: dict[str, str] | None, now: dict[str, str] | None) -> list[str]:
    """The changes to code and libraries, in words. A library that one side lacks had no effect."""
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
    for name, checksum in files.items():
        if checksum is None:
            raise InputError(f"the model folder {url} is damaged: it has no {name}")
    return digest([manifest.get("model"), files, *learnt])


def _file_digest(url: str, name: str) -> str | None:
    fs, path = file_system(url)
    with reaching("read", url):
        if not fs.isfile(f"{path}/{name}"):
            return None
        with fs.open(f"{path}/{name}", "rb") as file:
            return digests.stream_digest(file)
