"""A manifest's list of files: which files of a folder are NHG's, and what each should hold."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nhg_core.storage.digests import file_digest

MANIFEST = "manifest.json"
FILES = "files"  # the manifest's key for {name: {"size": bytes, "sha256": checksum}}

# What file managers and file systems leave in any folder.
_LITTER = re.compile(
    r"\.DS_Store|\._.*|__MACOSX|\.localized|\.Spotlight-V100|\.fseventsd|\.Trash.*|Icon\r"
    r"|(eh)?thumbs\.db|desktop\.ini|\$RECYCLE\.BIN|System Volume Information"
    r"|\.directory|lost\+found|\.nfs\w+|\.snapshot|\.(git)?keep|\.ipynb_checkpoints|.*_\$folder\$",
    re.IGNORECASE,
)

# The names that NHG writes, for a manifest that lists no files, as those of 0.1.0 do not.
_SET = "(validation|test|duc2004)"
_CURVES = r"tensorboard/(mle|mrt)/events\.out\.tfevents\.(0|\d+\.[^/]+\.\d+\.\d+)"
_NETWORK = (
    r"weights\.safetensors|vocabulary\.json|trained-on\.bin"
    r"|backbone/(model(-\d{5}-of-\d{5})?\.safetensors|model\.safetensors\.index\.json"
    r"|((generation_|tokenizer_)?config|tokenizer|special_tokens_map|added_tokens)\.json"
    r"|(target_)?vocab\.json|(vocab|merges)\.txt|(source|target)\.spm|chat_template\.jinja"
    r"|(spiece|tokenizer|sentencepiece\.bpe)\.model)"
)
_UNLISTED = {
    "corpus": (
        r"(train|validation|test|unlabelled|gate|trusted)/part-\d{5}\.parquet"
        r"|duc/duc200[34]\.jsonl|ledger/[\d-]+\.arrow"
    ),
    "model": f"{_NETWORK}|{_CURVES}",
    "headlines": rf"{_SET}\.txt",
    "run": (
        rf"metrics\.json|promotion\.json|report\.html|model/(manifest\.json|{_NETWORK})|{_CURVES}"
        rf"|analysis/(summary\.json|{_SET}\.jsonl)"
        rf"|headlines/((lead|mle|mrt)\.{_SET}\.txt|matched\.{_SET}\.tsv)"
    ),
    "study": (
        r"results\.json|table\.(md|csv|tex|html)"
        rf"|headlines/\d\d+(-[^\W_]+)*(\.seed-?\d+)?\.{_SET}\.txt"
    ),
}


def is_litter(name: str) -> bool:
    """Whether the relative path `name` is, or lies in, something like `.DS_Store`."""
    return any(map(_LITTER.fullmatch, name.split("/")))


def parse_manifest(content: bytes | None) -> dict[str, Any] | None:
    """The manifest in `content`, or None unless it is a sound one of NHG's."""
    try:
        manifest = json.loads(content or b"")
        is_sound = isinstance(manifest["kind"], str) and int(manifest["format_version"]) >= 0
        for name, record in manifest.get(FILES, {}).items():
            is_sound &= isinstance(record["size"], int) and not {"", ".."} & set(name.split("/"))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return dict(manifest) if is_sound else None


def own_files(manifest: Mapping[str, Any] | None, names: Iterable[str]) -> set[str]:
    """Those of a folder's files that its manifest answers for. No other is ever deleted."""
    if manifest is None:
        return set()
    if FILES in manifest:
        return {name for name in names if name == MANIFEST or name in manifest[FILES]}
    pattern = _UNLISTED.get(manifest["kind"], "")
    return {name for name in names if name == MANIFEST or re.fullmatch(pattern, name)}


def names_on_disk(folder: Path) -> list[str]:
    """Files and links at any depth, and with a final slash the folders that show none."""
    names = []
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, PermissionError):
        return []
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            names += [f"{entry.name}/{name}" for name in names_on_disk(Path(entry)) or [""]]
        else:
            names.append(entry.name)
    return sorted(names)


def describe_files(folder: Path) -> dict[str, dict[str, Any]]:
    """A manifest's list of the files in `folder`."""
    return {
        name: {"size": (folder / name).stat().st_size, "sha256": file_digest(folder / name)}
        for name in names_on_disk(folder)
        if name != MANIFEST and not name.endswith("/") and not is_litter(name)
    }


def find_damage(folder: Path, files: Mapping[str, Mapping[str, Any]]) -> str | None:
    """In words, the first way in which `folder` differs from a manifest's list, if any."""
    for name, record in files.items():
        file = folder / name
        if not file.is_file():
            return f"{name} is missing"
        if "size" in record and (size := file.stat().st_size) != record["size"]:
            return f"{name} has {size:,} bytes, and not {record['size']:,}"
        if "sha256" in record and file_digest(file) != record["sha256"]:
            return f"{name} fails its checksum"
    return None
