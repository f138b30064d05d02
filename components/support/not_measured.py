"""How a study's row that lacks a tool passes through its steps.

A `dsl.If` would not do, since nothing that is made inside one can be collected outside.
"""

from pathlib import Path

from kfp.dsl import Dataset, Model

from nhg_core.evaluation.headline_folder import HEADLINES
from nhg_core.logs import log

_KEY = "not_measured"


def reason_of(model: Model) -> str:
    """Why the model was not trained, or an empty string if it was."""
    return str(model.metadata.get(_KEY, ""))


def skip_training(model: Model, reason: str) -> None:
    """Write a placeholder that carries `reason` in place of a model."""
    log.warning("not measured: %s", reason)
    model.metadata[_KEY] = reason
    Path(model.path).write_text(reason, encoding="utf-8")  # a cluster fetches every input


def skip_decoding(headlines: Dataset, key: str, reason: str) -> None:
    """Write a headlines folder that holds `reason` and no headlines."""
    with HEADLINES.publishing(headlines.path) as folder:
        HEADLINES.write_manifest(folder, {"sets": [], "key": key, _KEY: reason})
