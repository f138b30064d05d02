"""Setting values that have been renamed since folders stored them. Needs no torch.

Folders are never rewritten, so their checksums hold. Their settings are migrated as they are read.
"""

from collections.abc import Mapping
from typing import Any

# From a `model.` key and its value in NHG 0.1.0 to today's value.
_RENAMED = {("attention", "luong"): "copy-aware"}


def migrated(stored: Any) -> Any:
    """Return stored settings under today's names.

    They may be nested, have dotted keys, or be the JSON text of `model_dump_json`.
    """
    return _replace_values(stored, _RENAMED)


def for_digest(settings: Any) -> Any:
    """Return settings under their first names, so that a rename changes no digest of them.

    Registries, checkpoints and models store such digests, and a digest cannot be migrated.
    """
    return _replace_values(settings, {(key, new): old for (key, old), new in _RENAMED.items()})


def _replace_values(value: Any, names: Mapping[tuple[str, str], str], key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _replace_values(item, names, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_replace_values(item, names) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("{") and not key.endswith("prompt"):
        # JSON text is digested as it is spelt, so it must not be parsed and written again.
        for (name, before), after in names.items():
            value = value.replace(f'"{name}":"{before}"', f'"{name}":"{after}"')
    return names.get((key.removeprefix("model."), value), value)
