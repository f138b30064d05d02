"""One checkpoint on disk: a tree of plain values and tensors, with a checksum for each file."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from nhg_core.storage.digests import file_digest
from nhg_core.storage.folders import FolderFormat
from nhg_core.storage.inventory import MANIFEST

_TENSORS, _STATE, _CURVES = "tensors.safetensors", "state.json", "curves.tfevents"

CHECKPOINT = FolderFormat("checkpoint", version=1, entries=frozenset({_TENSORS, _STATE, _CURVES}))


class Checkpoint(NamedTuple):
    """All that a stage needs to go on from a step."""

    state: dict[str, Any]
    curves: bytes  # TensorBoard's events so far


class DamagedError(Exception):
    """A checkpoint's files are not what was written."""


class HostCopy(NamedTuple):
    """A checkpoint in host memory of its own, which further training cannot change."""

    state: str
    tensors: dict[str, Tensor]
    curves: bytes


def copy_to_host(checkpoint: Checkpoint) -> HostCopy:
    """Copy a checkpoint to host memory, so that it can be written while training goes on."""
    tensors: dict[str, Tensor] = {}
    state = json.dumps(_pack(checkpoint.state, "", tensors))
    return HostCopy(state, tensors, checkpoint.curves)


def write_checkpoint(copy: HostCopy, folder: Path) -> None:
    """Write a checkpoint's files into `folder`. This empties the copy."""
    (folder / _STATE).write_text(copy.state + "\n")
    (folder / _CURVES).write_bytes(copy.curves)
    safetensors.torch.save_file(copy.tensors, folder / _TENSORS)
    copy.tensors.clear()  # training goes on beside an upload, and needs the memory
    shutil.copymode(folder / _STATE, folder / _TENSORS)  # safetensors ignores the umask
    checksums = {name: file_digest(folder / name) for name in sorted(CHECKPOINT.entries)}
    CHECKPOINT.write_manifest(folder, {"sha256": checksums})


def read_checkpoint(folder: Path, url: str) -> Checkpoint:
    """Read and verify the checkpoint in `folder`, which is a local copy of `url`."""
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
        parts = [_pack(item, f"{name}/{index}", tensors) for index, item in enumerate(value)]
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
