"""Where a pretrained network comes from: a folder, or one commit on the hub. Needs no torch."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.digests import digest, file_digest
from nhg_core.storage.folders import local_copy
from nhg_core.storage.scratch import lack_of_room

CONFIG = "config.json"
DEFAULT_BACKBONE = "google/flan-t5-base"  # writes the headlines of a user who names no model

Role = Literal["backbone", "entailment model"]

_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?(?:@\w[\w./-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")

# Files are asked for by name, since not every mirror of the hub can list a repository.
_VOCABULARIES = (
    *("tokenizer.json", "tokenizer_config.json", "spiece.model", "spm.model", "tokenizer.model"),
    *("sentencepiece.bpe.model", "vocab.json", "vocab.txt", "merges.txt", "source.spm"),
    *("target.spm", "target_vocab.json", "vocab-src.json", "vocab-tgt.json"),
    "prophetnet.tokenizer",
)
_DETAILS = (
    *("README.md", "generation_config.json", "special_tokens_map.json", "added_tokens.json"),
    "chat_template.jinja",
)
_INDEX = ".index.json"  # ends the name of the file that lists a large model's shards
_WEIGHTS = [
    file + end for file in ("model.safetensors", "pytorch_model.bin") for end in ("", _INDEX)
]
_WITHOUT_THE_HUB = {
    "backbone": "give a folder that holds the model (--model FOLDER, or model.backbone)",
    "entailment model": "do without it (--no-entailment, or model.entailment=null)",
}


def is_hub_name(name: str) -> bool:
    """Tell whether a name is `REPOSITORY[@REVISION]`. A folder of that name comes first."""
    return bool(_HUB_NAME.fullmatch(name)) and not os.path.exists(name)


def split_revision(name: str) -> tuple[str, str | None]:
    """Split a hub name into its repository and any revision. A folder has none."""
    repository, _, revision = name.partition("@") if is_hub_name(name) else (name, "", "")
    return repository, revision or None


@contextmanager
def pretrained_folder(
    name: str, role: Role = "backbone", check: Callable[[Path], None] = lambda folder: None
) -> Iterator[Path]:
    """Yield a folder on disk with a model's config, tokenizer and weights, all of one commit.

    `name` is a hub name, a folder or a URL. A model in the cache is opened with no network.
    `check` is given the folder with the config, and can refuse it before the weights are fetched.
    """
    if is_hub_name(name):
        folder = _cached_folder(name) or _download(name, role, check)
        check(folder)
        yield folder
        return
    with local_copy(name) as folder:
        check_folder(folder, name, role)
        check(folder)
        yield folder


def is_downloaded(name: str) -> bool:
    """Tell whether all of a hub model is in the Hugging Face cache. Needs no network."""
    return _cached_folder(name) is not None


def pinned(name: str, prefer_cached: bool = False) -> str:
    """Return a hub model's name as `REPOSITORY@COMMIT`. A folder keeps its name.

    Where the hub is out of reach, or with `prefer_cached`, the commit is the one last downloaded.
    """
    repository, revision = split_revision(name)
    if not is_hub_name(name) or _COMMIT.fullmatch(revision or ""):
        return name
    config = _cached_config(name)
    try:
        if not (config and prefer_cached):
            config = hub_file(name, CONFIG)
    except InputError:
        if not config:
            raise
    return f"{repository}@{config.parent.name}"  # the cache names a snapshot for its commit


def hub_file(name: str, file: str, role: Role = "backbone") -> Path:
    """Download one file of a hub model, and return its path in the Hugging Face cache."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    repository, revision = split_revision(name)
    with _explaining_failure(name, role):
        # This fails at once, where the download would try again for minutes.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision))
        return Path(hf_hub_download(repository, file, revision=revision))


def backbone_fingerprint(name: str) -> str:
    """Identify a backbone: by a digest of a folder's content, or by a hub model's pinned name."""
    if is_hub_name(name):
        return pinned(name)
    with local_copy(name) as folder:
        check_folder(folder, name)
        files = (file for file in folder.glob("[!.]*") if file.is_file())
        return digest({file.name: file_digest(file) for file in files})


def check_folder(folder: Path, name: str, role: Role = "backbone") -> None:
    """Raise `InputError` unless the folder holds a transformers config."""
    if not (folder / CONFIG).is_file():
        fault = f"has no {CONFIG}" if folder.is_dir() else "is not a folder"
        example = f", such as {DEFAULT_BACKBONE}," if role == "backbone" else ""
        raise InputError(
            f"the {role} {name} {fault}: give a Hugging Face name{example} "
            "or a folder that transformers saved"
        )


def _cached_config(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, revision = split_revision(name)
    try:
        config = try_to_load_from_cache(repository, CONFIG, revision=revision)
    except (OSError, ValueError):  # the download names an unreadable cache, or an invalid name
        return None
    return Path(config) if isinstance(config, str) else None


def _cached_folder(name: str) -> Path | None:
    """The model's snapshot in the cache, unless it lacks the tokenizer or some of the weights."""
    if not (config := _cached_config(name)):
        return None
    folder = config.parent
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    if not (weights and any((folder / file).is_file() for file in _VOCABULARIES)):
        return None
    with _explaining_failure(name, "backbone"):
        return folder if all((folder / file).is_file() for file in _shards(weights)) else None


def _shards(weights: Path) -> list[str]:
    if not weights.name.endswith(_INDEX):
        return []
    return sorted(set(json.loads(weights.read_bytes())["weight_map"].values()))


def _download(name: str, role: Role, check: Callable[[Path], None]) -> Path:
    """Fetch a model into the cache. The weights come last, so that they show that it is whole."""
    from huggingface_hub import constants, hf_hub_download

    folder = hub_file(name, CONFIG, role).parent
    check(folder)
    repository, commit = split_revision(name)[0], folder.name

    def sizes(files: Iterable[str]) -> Iterator[tuple[str, int]]:
        pairs = ((file, _size_on_hub(repository, commit, file)) for file in files)
        return ((file, size) for file, size in pairs if size is not None)

    with _explaining_failure(name, role):
        if not (weights := dict(islice(sizes(_WEIGHTS), 1))):
            raise InputError(f"{name} has no weights for PyTorch on the hub: choose another {role}")
        if (first := next(iter(weights))).endswith(_INDEX):
            index = Path(hf_hub_download(repository, first, revision=commit))
            weights = dict(sizes(_shards(index)))
        files = dict(sizes((*_VOCABULARIES, *_DETAILS))) | weights
        size = sum(size for file, size in files.items() if not (folder / file).is_file())
        cache, free = constants.HF_HUB_CACHE, shutil.disk_usage(folder).free
        if size > free:
            raise InputError(
                f"cannot download the {role} {name}: it needs {size / 1e6:,.0f} MB, and {cache} "
                f"has {free / 1e6:,.0f} MB free. Make room there, or set HF_HOME to another folder"
            )
        # A warning, so that a Python program that has not set up logging shows it too.
        log.warning(f"downloading the {role} {name} ({size / 1e6:,.0f} MB) to {cache}, only once")
        for file in files:
            hf_hub_download(repository, file, revision=commit)
    return folder


def _size_on_hub(repository: str, commit: str, file: str) -> int | None:
    """A file's size in bytes, or None if the repository has no such file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

    try:
        return get_hf_file_metadata(hf_hub_url(repository, file, revision=commit)).size or 0
    except HfHubHTTPError as error:  # some mirrors forbid what they lack
        if isinstance(error, GatedRepoError) or error.response.status_code not in (403, 404):
            raise
        return None


@contextmanager
def _explaining_failure(name: str, role: Role) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub and its HTTP client each have their own
        failed = f"cannot download the {role} {name}"
        if role == "backbone" and name != DEFAULT_BACKBONE:  # it may be a mistyped path
            failed = f"there is no folder {name}, and no model of that name can be downloaded"
        raise InputError(f"{failed}: {_cause_and_remedy(error, name, role)}") from None


def _cause_and_remedy(error: Exception, name: str, role: Role) -> str:
    from huggingface_hub import constants, errors

    hub, cache = constants.ENDPOINT, constants.HF_HUB_CACHE
    stored = "models--" + split_revision(name)[0].replace("/", "--")
    otherwise = (
        f"copy {stored} into {cache} (under HF_HOME) from a machine that has it, "
        f"or {_WITHOUT_THE_HUB[role]}"
    )
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
    if words := lack_of_room(error):
        return f"cannot write {cache} ({words}). Make room there, or set HF_HOME to another folder"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return f"it is not in the cache, and HF_HUB_OFFLINE is set. Unset that, or {otherwise}"
    if isinstance(error, errors.HFValidationError):
        return "the hub allows no such name. Check its spelling"
    if isinstance(error, errors.GatedRepoError):
        return f"it is gated. Accept its terms at {hub}, and set HF_TOKEN to your access token"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{hub} has no such revision of it. Check what follows the @"
    if status in (401, 403, 404):
        return (
            f"{hub} has no such model, or refuses it (HTTP {status}). Check the spelling, "
            "and HF_TOKEN, which a private model needs"
        )
    if status:
        remedy = f"Try again later, set HF_ENDPOINT to a mirror, or {otherwise}"
        return f"{hub} answered HTTP {status}. {remedy}"
    if isinstance(error, OSError) and error.filename:
        return f"cannot write {error.filename} ({error.strerror}). Set HF_HOME to another folder"
    cause = " ".join(str(error.__cause__ or error).split())[:150] or type(error).__name__
    return (
        f"no usable answer from {hub} ({cause}). Check the network and HTTPS_PROXY, "
        f"set HF_ENDPOINT to a mirror, or {otherwise}"
    )
