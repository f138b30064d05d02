"""The note that goes beside a backbone's scores, such as that its pretraining saw Gigaword."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from nhg_core.models.backbone.source import CONFIG
from nhg_core.models.format import BACKBONE
from nhg_core.storage.inventory import MANIFEST

CARD = "README.md"
NOTE_KEY = "nhg_note"  # in the config, so that every copy that transformers saves has it

_FLAN_NOTE = (
    "FLAN's instruction tuning included Gigaword, so this model did not learn the task from this "
    "run's pairs alone."
)
_FLAN = re.compile(r"(?<![a-z])flan(?![a-z])", re.IGNORECASE)

# `save_pretrained` writes no name. But FLAN-T5's config pairs T5 1.1's gated layers with a key
# that the first T5 had and 1.1 dropped, and copies and fine-tunings keep both.
_FLAN_T5_CONFIG = {
    "model_type": "t5",
    "feed_forward_proj": "gated-gelu",
    "n_positions": 512,
    "vocab_size": 32_128,
}


def caveat(folder: Path) -> str | None:
    """Return the note for the model in a folder or hub snapshot. The folder's name is ignored."""
    config = _json(folder / CONFIG)
    card = _text(folder / CARD)
    names = [_hub_repository(folder), *_names_in_card(card)]
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", saved_from := str(config.get("_name_or_path"))):
        names.append(saved_from)
    # The backbone of a model folder, whose manifest may be all that holds the note.
    manifest = _text(folder.absolute().parent / MANIFEST) if folder.name == BACKBONE else ""
    is_flan = (
        any(map(_FLAN.search, names))
        or all(config.get(key) == value for key, value in _FLAN_T5_CONFIG.items())
        or _FLAN_NOTE in card + manifest
    )
    return config.get(NOTE_KEY) or (_FLAN_NOTE if is_flan else None)


def is_flan(config: object) -> bool:
    """Tell whether a loaded transformers config is that of a model that FLAN tuned."""
    return getattr(config, NOTE_KEY, None) == _FLAN_NOTE


def _hub_repository(folder: Path) -> str:
    """The name under which the Hugging Face cache keeps this snapshot, if it is one."""
    match = re.search(r"/models--([^/]+)/snapshots/[^/]+$", folder.resolve().as_posix())
    return match[1] if match else ""


def _names_in_card(card: str) -> list[str]:
    """The title and the base models. The rest of a card may name any model for comparison."""
    front = re.match(r"\s*---\n(.*?\n)---", card, re.DOTALL)
    metadata, body = (front[1], card[front.end() :]) if front else ("", card)
    bases = re.findall(r"^base_model:.*(?:\n[ -].*)*", metadata, re.MULTILINE)
    return [*bases, *re.findall(r"^# .*", body, re.MULTILINE)[:1]]


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text(encoding="utf-8", errors="replace")
    return ""


def _json(file: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(values := json.loads(_text(file)), dict):
            return values
    return {}
