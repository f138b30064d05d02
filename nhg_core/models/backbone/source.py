"""Where a pretrained network comes from: a folder, or one commit on the hub. Needs no torch."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from nhg_core.errors import InputError
from nhg_core.storage.digests import digest, file_digest
from nhg_core.storage.folders import local_copy

CONFIG = "config.json"

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?(?:@\w[\w./-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")


def require_libraries() -> None:
    """Raise `InputError` unless transformers and peft are installed."""
    if not (find_spec("transformers") and find_spec("peft")):
        raise InputError(
            "a pretrained backbone needs transformers and peft: install NHG's extra `backbone`"
        )


def is_hub_name(name: str) -> bool:
    """Tell whether a name is `REPOSITORY[@REVISION]`. A folder of that name comes first."""
    return bool(_HUB_NAME.fullmatch(name)) and not os.path.exists(name)


def split_revision(name: str) -> tuple[str, str | None]:
    """Split a hub name into its repository and any revision. A folder has none."""
    repository, _, revision = name.partition("@") if is_hub_name(name) else (name, "", "")
    return repository, revision or None


def pinned(name: str, prefer_cached: bool = False) -> str:
    """Return a hub model's name as `REPOSITORY@COMMIT`. A folder keeps its name.

    Where the hub is out of reach, or with `prefer_cached`, the commit is the one last downloaded.
    """
    repository, revision = split_revision(name)
    if not is_hub_name(name) or _COMMIT.fullmatch(revision or ""):
        return name
    from huggingface_hub import try_to_load_from_cache

    cached = prefer_cached and try_to_load_from_cache(repository, CONFIG, revision=revision)
    config = Path(cached) if isinstance(cached, str) else hub_file(name, CONFIG)
    return f"{repository}@{config.parent.name}"  # the cache names a snapshot for its commit


def hub_file(name: str, file: str) -> Path:
    """Download one file of a hub model, and return its path in the Hugging Face cache."""
    from huggingface_hub import hf_hub_download

    repository, revision = split_revision(name)
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the hub and its HTTP client each have their own
        cause = " ".join(str(error).split())[:300]
        raise InputError(
            f"cannot load the backbone {name}, which is no folder, from the hub: {cause}"
        ) from None


def backbone_fingerprint(name: str) -> str:
    """Identify a backbone: by a digest of a folder's content, or by a hub model's pinned name."""
    require_libraries()
    if is_hub_name(name):
        return pinned(name)
    with local_copy(name) as folder:
        check_folder(folder, name)
        files = (file for file in folder.glob("[!.]*") if file.is_file())
        return digest({file.name: file_digest(file) for file in files})


def check_folder(folder: Path, name: str) -> None:
    """Raise `InputError` unless the folder holds a transformers config."""
    if not (folder / CONFIG).is_file():
        fault = f"has no {CONFIG}" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"the backbone {name} {fault}: give a Hugging Face name, such as google/flan-t5-base, "
            "or a folder that transformers saved"
        )
