"""Where a pretrained network comes from. This needs neither torch nor a network."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from nhg_core.errors import InputError
from nhg_core.storage.digests import digest, file_digest
from nhg_core.storage.folders import local_copy

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")
_FLAN_NOTE = (
    "FLAN's instruction tuning included Gigaword, so this model did not learn the task from this "
    "run's pairs alone."
)


def require_libraries() -> None:
    if not (find_spec("transformers") and find_spec("peft")):
        raise InputError(
            "a pretrained backbone needs transformers and peft: install NHG's extra `backbone`"
        )


def is_hub_name(name: str) -> bool:
    """A folder of the same name comes first."""
    return bool(_HUB_NAME.fullmatch(name)) and not os.path.exists(name)


def backbone_fingerprint(name: str) -> str:
    """Of a folder's content. A model on the hub counts by its name."""
    require_libraries()
    if is_hub_name(name):
        return name
    with local_copy(name) as folder:
        check_folder(folder, name)
        files = (file for file in folder.glob("[!.]*") if file.is_file())
        return digest({file.name: file_digest(file) for file in files})


def check_folder(folder: Path, name: str) -> None:
    if not (folder / "config.json").is_file():
        fault = "has no config.json" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"the backbone {name} {fault}: give a Hugging Face name, such as google/flan-t5-base, "
            "or a folder that transformers saved"
        )


def caveat(name: str) -> str | None:
    """What a reader of this backbone's scores must know."""
    return _FLAN_NOTE if re.search(r"(?<![a-z])flan(?![a-z])", name.lower()) else None
