"""`nhg presets`: lists the presets."""

import json
from typing import Annotated

import typer


def presets(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print all settings of each preset, as JSON.")
    ] = False,
) -> None:
    """List the presets."""
    from pipelines.settings import load_settings, preset_names

    by_name = {name: load_settings(name) for name in preset_names()}
    if as_json:
        values = {name: settings.model_dump(mode="json") for name, settings in by_name.items()}
        for name, settings in by_name.items():
            values[name]["runtime"]["threads"] = settings.runtime.threads  # no dump has it
        print(json.dumps(values, indent=2))
        return
    width = max(map(len, by_name))
    for name, settings in by_name.items():
        print(f"{name:<{width}}  {settings.description}")
