"""A version as plain data, for `nhg models list` and `nhg models show`."""

import json
from typing import Any

from nhg_core.config import dotted_keys
from nhg_core.errors import InputError
from nhg_core.evaluation.format import METRICS_FILE, REPORT
from nhg_core.evaluation.metrics import RunMetrics
from nhg_core.registry.format import History
from nhg_core.registry.record import RECORD_FILE, RunRecord
from nhg_core.registry.store import Registry


def summarise_version(registry: Registry, history: History, number: int) -> dict[str, Any]:
    """What the log says of a version."""
    version, is_pruned = history.versions[number], number in history.pruned
    return {
        "version": number,
        "status": history.status(number),
        "pruned": is_pruned,
        "model": None if is_pruned else registry.model_url(version),
        **version.model_dump(exclude={"folder", "recipe"}),
        "events": [
            event.model_dump(exclude={"version", "added", "id"})
            for event in history.events_of(number)
        ],
    }


def describe_version(registry: Registry, number: int | None) -> dict[str, Any]:
    """All that is kept of a version, by default the live one.

    `settings` train it again, and `as_given` has the values that the run was given where they
    differ. What an earlier NHG did not keep is None.
    """
    if number is None:
        number, _ = registry.live()
    history = registry.history()
    if not (version := history.versions.get(number)):
        raise InputError(f"{registry.url} has no version {number}: see `nhg models list`")
    kept = ("report", "metrics", "sources", "fingerprint", "files", "libraries", "settings")
    described = summarise_version(registry, history, number) | dict.fromkeys([*kept, "as_given"])
    described["start_pruned"] = version.parent in history.pruned
    if (content := registry.read_file(version, RECORD_FILE)) is None:
        return described
    try:
        record = RunRecord.model_validate_json(content)
        RunMetrics.model_validate_json(metrics := registry.read_file(version, METRICS_FILE) or b"")
    except ValueError:
        folder = registry.file_url(version, "")
        raise InputError(f"{RECORD_FILE} or {METRICS_FILE} in {folder} is damaged") from None
    given = dotted_keys(record.settings)
    if version.recipe.start:  # wherever the registry has moved since
        record = record.starting_in(registry.url)
    return described | {
        "report": registry.file_url(version, REPORT),
        "metrics": json.loads(metrics),
        **record.model_dump(exclude={"pinned"}),
        "settings": record.settings_to_repeat(),
        "as_given": {k: given.get(k) for k, own in record.pinned.items() if own != given.get(k)},
    }
