"""Setting values that have been renamed since folders stored them. Needs no torch.

Folders are never rewritten, so their checksums hold. Their settings are migrated as they are read.
"""

from collections.abc import Mapping
from typing import Any

# From a `model.` key and its value in NHG 0.1.0 to today's value.
_RENAMED = {("attention", "luong"): "copy-aware"}


def migrated(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return stored settings, which may be nested or have dotted keys, under today's names."""
    return _replace_values(stored, _RENAMED)


def for_digest(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings under their first names, so that a rename changes no digest of them.

    A registry knows each model by such a digest, and a digest cannot be migrated.
    """
    return _replace_values(settings, {(key, new): old for (key, old), new in _RENAMED.items()})


def _replace_values(
    settings: Mapping[str, Any], names: Mapping[tuple[str, str], str]
) -> dict[str, Any]:
    replaced = dict(settings)
    for key, value in settings.items():
        if isinstance(value, Mapping):
            replaced[key] = _replace_values(value, names)
        elif isinstance(value, str):
            replaced[key] = names.get((key.removeprefix("model."), value), value)
    return replaced
