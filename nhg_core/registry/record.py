"""What a version keeps of the run that made it: enough to audit it, and to train it again."""

from collections.abc import Mapping
from copy import deepcopy
from math import inf
from typing import Any, Self

import yaml
from pydantic import BaseModel

from nhg_core.corpus.format import FileCounts
from nhg_core.models.origin import Origin
from nhg_core.redaction import redact
from nhg_core.storage.yaml_files import NULLS

RECORD_FILE = "record.json"


class RunRecord(BaseModel):
    """A run's inputs, with no credential in them."""

    sources: dict[str, str]  # addresses, by the name of their option. The default corpus has none
    fingerprint: str  # of their content
    files: list[FileCounts] = []
    libraries: dict[str, str]
    settings: dict[str, Any]  # by group, as the steps got them
    # By dotted key: what the settings left to the day or the machine, as it turned out.
    pinned: dict[str, Any]

    def settings_to_repeat(self) -> dict[str, Any]:
        """The settings that train the same weights again, whatever has changed around them."""
        groups = deepcopy(self.settings)
        for dotted, value in self.pinned.items():
            group, _, key = dotted.partition(".")
            groups[group][key] = value
        return groups

    def starting_in(self, registry: str) -> Self:
        """The record with the address of the registry that holds its starting version, if any."""
        if not self.settings_to_repeat()["retrain"].get("from_version"):
            return self
        pinned = self.pinned | {"retrain.from_registry": redact(registry)}
        return self.model_copy(update={"pinned": pinned})

    def with_training(self, origin: Origin) -> Self:
        """The record with the threads and budgets that the model with this origin had."""
        stages = [origin, origin.parent] if origin.objective == "mrt" else [origin]
        pinned = dict(self.pinned)
        for stage in filter(None, stages):
            name = stage.objective
            if stage.threads:  # their number decides how sums are rounded
                pinned["runtime.threads"] = stage.threads
            if stage.step_limit is not None and self._fits_the_machine(name):
                steps = stage.steps if stage.stopped_by == "max_minutes" else stage.step_limit
                limits = {"max_steps": steps, "steps_per_cpu": None, "max_minutes": None}
                pinned |= {f"{name}.{key}": value for key, value in limits.items()}
        if origin.objective == "mle" and self._fits_the_machine("mrt"):
            pinned["mrt.max_steps"] = 0  # it lost, and with other steps it might win
        return self.model_copy(update={"pinned": pinned})

    def _fits_the_machine(self, stage: str) -> bool:
        own = self.settings[stage]
        return bool(own["max_steps"] and (own["steps_per_cpu"] or own["max_minutes"]))


def settings_yaml(groups: Mapping[str, Any]) -> str:
    """Settings by group, as YAML that `--config` reads."""
    return yaml.dump(groups, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=inf)


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Unquoted, `none` would be read as null. Line breaks would be folded.
        is_quoted = tag.endswith(":str") and (value.lower() in NULLS or not value.isprintable())
        return super().represent_scalar(tag, value, '"' if is_quoted else style)
