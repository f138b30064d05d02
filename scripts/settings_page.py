"""Writes docs/settings.md from the settings classes: each key's type, default and description."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pipelines.settings import DEFAULT_PRESET, Settings, load_settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"

_INTRODUCTION = f"""\
# Settings

This page lists every setting. Give one as `--set KEY=VALUE` or in a `--config` file: see
[Presets and settings](pipeline.md#presets-and-settings). A key's default applies where the preset
does not set the key. The last column has the value in `{DEFAULT_PRESET}`, the default preset, where
that differs. `nhg presets --json` prints the values of every preset.

<!-- `make docs` writes this page from the fields of the settings classes. Edit those. -->
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"string": "text", "boolean": "`true` or `false`", "null": "`null`"}


def settings_page() -> str:
    """The page, in Markdown."""
    tables = _tables(Settings(), load_settings(), "", {})
    return "\n".join([_INTRODUCTION, *tables])


def _tables(
    defaults: BaseModel, preset: BaseModel, prefix: str, seen: dict[str, str]
) -> Iterator[str]:
    """One group's table, then those of the groups inside it.

    `seen` maps each description to the first key that had it, so that none is printed twice.
    """
    schema = type(defaults).model_json_schema()
    values, preset_values = _values(defaults), _values(preset)
    rows, groups = [], []
    for name, field in type(defaults).model_fields.items():
        if isinstance(getattr(defaults, name), BaseModel):
            groups.append(name)
            continue
        key, description = prefix + name, " ".join((field.description or "").split())
        if not description:
            raise ValueError(f"the setting {key} has no description")
        first = seen.setdefault(description, key)
        cells = [
            f"`{key}`",
            description if first == key else f"As `{first}`.",
            _type_text(schema["properties"][name], schema.get("$defs", {})),
            _value_text(values[name]),
            "" if preset_values[name] == values[name] else _value_text(preset_values[name]),
        ]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    header = f"| Key | Meaning | Type | Default | `{DEFAULT_PRESET}` |\n|---|---|---|---|---|"
    yield "\n".join([header, *rows, ""])
    for name in groups:
        about = " ".join((type(defaults).model_fields[name].description or "").split())
        yield f"{'#' * (2 + prefix.count('.'))} `{prefix}{name}`\n\n{about}".rstrip() + "\n"
        yield from _tables(getattr(defaults, name), getattr(preset, name), f"{prefix}{name}.", seen)


def _values(config: BaseModel) -> dict[str, Any]:
    """A group's values as JSON has them, and those too that are never stored."""
    return dict(config) | config.model_dump(mode="json")


def _type_text(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    """A JSON schema in words, such as `integer ≥ 1 or null`."""
    if "$ref" in schema:
        return _type_text(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(_type_text(s, definitions) for s in schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(map(_value_text, schema.get("enum") or [schema["const"]]))
    if schema["type"] == "array":
        item = schema.get("items") or schema["prefixItems"][0]
        return f"list of ({_type_text(item, definitions)})"
    if schema["type"] == "object":
        return "mapping"
    bounds = (
        f"{sign} {schema[key]:,}".removesuffix(".0")
        for key, sign in _BOUNDS.items()
        if key in schema
    )
    return f"{_TYPES.get(schema['type'], schema['type'])} {', '.join(bounds)}".strip()


def _value_text(value: object) -> str:
    is_word = isinstance(value, str) and re.fullmatch(r"[\w.-]+", value)
    return f"`{value if is_word else json.dumps(value, ensure_ascii=False)}`"


if __name__ == "__main__":
    PAGE.write_text(settings_page(), encoding="utf-8")
