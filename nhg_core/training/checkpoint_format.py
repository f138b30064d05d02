"""One checkpoint on disk: a tree of plain values and tensors, with a checksum for each file."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from nhg_core.corpus.format import DUC_FOLDER, read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.models.format import BACKBONE, MODEL, TRAINED_ON, VOCABULARY, WEIGHTS
from nhg_core.models.origin import Origin
from nhg_core.provenance import training_software
from nhg_core.storage import digests
from nhg_core.storage.digests import file_digest
from nhg_core.storage.folders import MANIFEST, FolderFormat, file_system, reaching
from nhg_core.training.config import TrainingConfig

_TENSORS, _STATE, _CURVES = "tensors.safetensors", "state.json", "curves.tfevents"

CHECKPOINT = FolderFormat("checkpoint", version=1, entries=frozenset({_TENSORS, _STATE, _CURVES}))


class Checkpoint(NamedTuple):
    state: dict[str, Any]
    curves: bytes  # TensorBoard's events so far


class DamagedError(Exception):
    """The files are not what was written."""


class Snapshot(NamedTuple):
    """A checkpoint in host memory of its own, which further training cannot change."""

    state: str
    tensors: dict[str, Tensor]
    curves: bytes


def take_snapshot(checkpoint: Checkpoint) -> Snapshot:
    tensors: dict[str, Tensor] = {}
    state = json.dumps(_pack(checkpoint.state, "", tensors))
    return Snapshot(state, tensors, checkpoint.curves)


def write_checkpoint(snapshot: Snapshot, folder: Path) -> None:
    """This uses the snapshot up."""
    (folder / _STATE).write_text(snapshot.state + "\n")
    (folder / _CURVES).write_bytes(snapshot.curves)
    safetensors.torch.save_file(snapshot.tensors, folder / _TENSORS)
    snapshot.tensors.clear()  # training goes on beside an upload, and needs the memory
    shutil.copymode(folder / _STATE, folder / _TENSORS)  # safetensors ignores the umask
    checksums = {name: file_digest(folder / name) for name in sorted(CHECKPOINT.entries)}
    CHECKPOINT.write_manifest(folder, {"sha256": checksums})


def read_checkpoint(folder: Path, url: str) -> Checkpoint:
    """`folder` is a local copy of `url`."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > CHECKPOINT.version:
            CHECKPOINT.read_manifest(url)  # refuses it: to fall back would overwrite newer work
        for name in sorted(CHECKPOINT.entries):
            if file_digest(folder / name) != manifest["sha256"][name]:
                raise DamagedError(f"{name} fails its checksum")
    except FileNotFoundError as error:
        raise DamagedError(f"{Path(error.filename).name} is missing") from None
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{MANIFEST} cannot be read") from None
    tensors = safetensors.torch.load_file(folder / _TENSORS)
    state = _unpack(json.loads((folder / _STATE).read_bytes()), tensors)
    return Checkpoint(state, (folder / _CURVES).read_bytes())


def read_recipe(fs: Any, path: str) -> dict[str, Any]:
    """The recipe of the checkpoint at `path`, without a download of its tensors."""
    try:
        state = fs.cat_file(f"{path}/{_STATE}")
        checksum = json.loads(fs.cat_file(f"{path}/{MANIFEST}"))["sha256"][_STATE]
        if hashlib.sha256(state).hexdigest() == checksum:
            return dict(json.loads(state)["recipe"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    raise DamagedError(f"{_STATE} cannot be read")


def _pack(value: Any, name: str, tensors: dict[str, Tensor]) -> Any:
    """Move tensors into `tensors`, and mark what JSON would change: tuples and integer keys."""
    if isinstance(value, Tensor):
        # Always a copy: training goes on, and safetensors refuses tensors that share memory.
        tensors[name] = torch.empty(value.shape, dtype=value.dtype).copy_(value.detach())
        return {"$tensor": name}
    if isinstance(value, dict):
        items = {key: _pack(item, f"{name}/{key}", tensors) for key, item in value.items()}
        is_plain = all(isinstance(key, str) and not key.startswith("$") for key in items)
        return items if is_plain else {"$items": list(items.items())}
    if isinstance(value, list | tuple):
        parts = [_pack(item, f"{name}/{place}", tensors) for place, item in enumerate(value)]
        return parts if isinstance(value, list) else {"$tuple": parts}
    return value


def _unpack(value: Any, tensors: dict[str, Tensor]) -> Any:
    match value:
        case {"$tensor": name}:
            return tensors[name].clone()  # off the mapped file, which will be deleted
        case {"$items": items}:
            return {key: _unpack(item, tensors) for key, item in items}
        case {"$tuple": parts}:
            return tuple(_unpack(parts, tensors))
        case dict():
            return {key: _unpack(item, tensors) for key, item in value.items()}
        case list():
            return [_unpack(item, tensors) for item in value]
    return value


# MERGED training/recipe:
# All that decides what a stage of training gives, so that two runs can be told apart.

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


def is_result_of(origin: Origin, recipe: Recipe) -> bool:
    """Whether a model with this origin is what `recipe` gives."""
    software = origin.software
    is_same = origin.recipe == digest(recipe | {SOFTWARE: software})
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
