"""The entry point of tuning: from a trained model's folder to one with its decoding settings.

The weights are hard-linked where the disk allows. With nothing to try, torch is not imported.
"""

from pathlib import Path
from typing import Any

from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.format import MODEL, TENSORBOARD, TRAINED_ON, TUNING_RECIPE
from nhg_core.models.origin import Origin, read_origin
from nhg_core.storage.digests import digest
from nhg_core.storage.folders import fetch_files, file_system, reaching
from nhg_core.training.config import TrainingConfig, result_keys


def tune_model(
    model_url: str, corpus_url: str, out: str, config: TrainingConfig, parent: str | None = None
) -> Origin:
    """Write the model to `out`, which may be its own folder, with `config.decode` tuned.

    `parent` is the tuned folder of the model that training started from, for `origin.parent`.
    """
    fs, path = file_system(model_url)
    with reaching("read", model_url):
        # A model is whole without its extras, and people delete logs one by one.
        checked = MODEL.entries - MODEL.extras
        checked |= {TRAINED_ON} if fs.exists(f"{path}/{TRAINED_ON}") else set()
        logs = [file.removeprefix(f"{path}/") for file in fs.find(f"{path}/{TENSORBOARD}")]
    with MODEL.publishing(out) as folder, MODEL.reading(model_url, checked) as model:
        origin = read_origin(str(model.path))
        decode, origin.tuning = config.decode, None
        if config.has_tuning:
            decode, origin.tuning = _search_settings(str(model.path), corpus_url, config)
        if parent:
            origin.parent = read_origin(parent)
        fetch_files(*file_system(str(model.path)), model.files, folder)
        with reaching("read", model_url):
            fetch_files(fs, path, (name for name in logs if "tfevents" in name), folder)
        tuned = {"decode": decode.model_dump(mode="json"), "origin": origin.stored()}
        MODEL.write_manifest(
            folder, model.manifest | tuned | {TUNING_RECIPE: _tuning_recipe(config)}
        )
    return origin


def mark_tuned(folder: Path, config: TrainingConfig) -> None:
    """Record in the manifest of a model that is being published what it was tuned with."""
    manifest = MODEL.read_manifest(str(folder))
    MODEL.write_manifest(folder, manifest | {TUNING_RECIPE: _tuning_recipe(config)})


def is_tuned_with(model_url: str, config: TrainingConfig) -> bool:
    """Whether tuning the model with `config` would leave it as it is."""
    manifest = MODEL.read_manifest(model_url)
    has_batch_size = manifest["decode"].get("batch_size") == config.decode.batch_size
    return has_batch_size and manifest.get(TUNING_RECIPE) == _tuning_recipe(config)


def _tuning_recipe(config: TrainingConfig) -> str:
    return digest(result_keys(config.for_tuning()))


def _search_settings(
    model_url: str, corpus_url: str, config: TrainingConfig
) -> tuple[DecodeConfig, dict[str, Any] | None]:
    from nhg_core.corpus.reading import open_corpus
    from nhg_core.models.folder import load_model
    from nhg_core.runtime import choose_device, reuse_freed_memory
    from nhg_core.training.decode_tuning import tune
    from nhg_core.training.validation import unseen_sets

    reuse_freed_memory()
    model = load_model(model_url, choose_device(config.runtime))
    model.decode = config.decode
    with open_corpus(corpus_url) as corpus:
        # The model's list of what it learnt from holds its ancestors' articles too.
        sets = unseen_sets(corpus, model_url if model.origin.left_out else None)
        to_tune = config.tune.for_model(model.origin.has_own_goal)
        record = tune(model, to_tune, sets.validation, sets.duc2003)
    return model.decode, record
