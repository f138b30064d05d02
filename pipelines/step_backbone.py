"""How the steps of a local run find a pretrained backbone."""

import os
from pathlib import Path
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.models.backbone.source import is_hub_name
from pipelines.settings import Settings


class Mounts(NamedTuple):
    """What a container needs from this machine."""

    paths: list[str]
    variables: dict[str, str]


def with_absolute_backbone(settings: Settings) -> Settings:
    """A folder gets the one name that means it in any process, and a hub's model keeps its own."""
    name = settings.model.backbone
    folder = os.path.expanduser((name or "").removeprefix("file://"))
    if not os.path.isdir(folder):
        return settings
    model = settings.model.model_copy(update={"backbone": os.path.abspath(folder)})
    return settings.model_copy(update={"model": model})


def backbone_mounts(backbone: str | None) -> Mounts:
    if backbone and os.path.isdir(backbone):
        # A snapshot in the Hugging Face cache holds only links, to files outside it.
        links = (file for file in Path(backbone).rglob("*") if file.is_symlink() and file.exists())
        return Mounts([backbone, *(str(link.resolve()) for link in links)], {})
    return _hub_access() if backbone and is_hub_name(backbone) else Mounts([], {})


def _hub_access() -> Mounts:
    from huggingface_hub import constants

    variables = {key: value for key, value in os.environ.items() if key.startswith("HF_")}
    # Named even where they are the defaults, since a container has another home.
    folders = {key: value for key, value in variables.items() if key.endswith("_CACHE") and value}
    folders |= {"HF_HOME": constants.HF_HOME, "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    folders = {key: os.path.abspath(os.path.expanduser(it)) for key, it in folders.items()}
    for key, folder in folders.items():
        try:
            os.makedirs(folder, exist_ok=True)  # or the container would be given its parent
        except OSError as error:
            raise InputError(
                f"cannot create {folder} ({error.strerror}): set {key} to a writable folder"
            ) from None
    return Mounts(list(folders.values()), variables | folders)
