"""What both training steps do around `train`: find the start, and a checkpoint folder."""

from contextlib import AbstractContextManager, nullcontext

from fsspec.implementations.local import LocalFileSystem
from kfp.dsl import Model

from components.support.run_paths import in_bucket_of
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.source import backbone_fingerprint, is_hub_name, pinned
from nhg_core.registry.warm_start import can_continue
from nhg_core.runtime import choose_device
from nhg_core.storage.exclusive import waiting_lock
from nhg_core.storage.folders import file_system
from nhg_core.training.checkpoints import folder_under
from nhg_core.training.config import TrainingConfig
from nhg_core.training.train import train
from nhg_core.training.user_reward import code_digest

# A training step is not given `decode.batch_size`, or a change to it would retrain. On a CPU the
# default serves. On a GPU, a batch that does not fit is searched in halves.
_GPU_VALIDATION_BATCH = 256


def train_stage(
    corpus: str,
    model: Model,
    settings: str,
    objective: str,
    init: str | None,
    root: str,
    backbone: str = "",
    entailment: str = "",
) -> None:
    """Train one stage into the artifact `model`.

    `root` holds checkpoints. If it is empty, the model's own bucket does.
    `backbone` and `entailment` are the fingerprints under which the cache will keep the model.
    """
    config = TrainingConfig.model_validate_json(settings)
    if init and objective == "mle" and not can_continue(init, corpus):
        log.warning("mle: the live model has other text settings, so training starts afresh")
        init = None
    if not init:
        config = as_fingerprinted(config, backbone, entailment)
    if choose_device(config.runtime).type == "cuda":
        decode = config.decode.model_copy(update={"batch_size": _GPU_VALIDATION_BATCH})
        config = config.model_copy(update={"decode": decode})
    root = root or in_bucket_of(model.uri)
    checkpoints = folder_under(root, corpus, config, objective, init) if root else None
    with _lock_on_disk(checkpoints, objective):
        # The artifact is this step's own, so a model there is an earlier attempt's.
        origin = train(corpus, model.path, config, objective, init, checkpoints, overwrite=True)
    model.metadata.update(steps=origin.steps, best_step=origin.best_step)


def check_reward_code(settings: str, digests: str) -> None:
    """Refuse a reward that changed since the snapshot: it would be cached under its old digest."""
    for name in TrainingConfig.model_validate_json(settings).mrt.reward_functions:
        if digests and code_digest([name]) not in digests.split():
            raise InputError(f"the code of {name} changed after this run began: run again")


def as_fingerprinted(config: TrainingConfig, backbone: str, entailment: str) -> TrainingConfig:
    """The settings with the pretrained networks that the run's snapshot saw, and no later ones."""
    fingerprints = {"backbone": backbone, "entailment": entailment}
    names = {
        key: _fingerprinted_name(key, name, fingerprint)
        for key, fingerprint in fingerprints.items()
        if config.model.backbone and (name := getattr(config.model, key))
    }
    return config.model_copy(update={"model": config.model.model_copy(update=names)})


def _fingerprinted_name(key: str, name: str, fingerprint: str) -> str:
    if is_hub_name(name):
        return pinned(fingerprint or name)
    if fingerprint and backbone_fingerprint(name) != fingerprint:
        raise InputError(f"the {key} {name} changed after this run began: run again")
    return name


def _lock_on_disk(checkpoints: str | None, objective: str) -> AbstractContextManager[object]:
    """Wait for a run on this disk whose settings differ only in what changes no result."""
    fs, path = file_system(checkpoints) if checkpoints else (None, "")
    if not isinstance(fs, LocalFileSystem):
        return nullcontext()
    message = f"{objective}: waiting for another run, which is doing the same training"
    return waiting_lock(f"{path}.lock", message)
