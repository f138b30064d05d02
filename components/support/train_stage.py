"""What both training steps do around `train`: find the start, and a place for checkpoints."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout
from fsspec.implementations.local import LocalFileSystem
from kfp.dsl import Model

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.source import backbone_fingerprint, is_hub_name, pinned
from nhg_core.registry.warm_start import can_continue
from nhg_core.storage.folders import file_system
from nhg_core.training.checkpoints import folder_under
from nhg_core.training.config import TrainingConfig
from nhg_core.training.train import train, with_backbone


def train_stage(
    corpus: str,
    model: Model,
    settings: str,
    objective: str,
    init: str | None,
    root: str,
    backbone: str = "",
) -> None:
    """`root` holds checkpoints. If it is empty, the model's own bucket does.

    `backbone` is the fingerprint under which the cache will keep the model.
    """
    config = TrainingConfig.model_validate_json(settings)
    if init and objective == "mle" and not can_continue(init, corpus):
        log.warning("mle: the live model has other text settings, so training starts afresh")
        init = None
    if not init and (name := config.model.backbone):
        config = with_backbone(config, _as_fingerprinted(name, backbone))
    root = root or in_bucket_of(model.uri)
    checkpoints = folder_under(root, corpus, config, objective, init) if root else None
    with _alone_with(checkpoints, objective):
        # The artifact is this step's own, so a model there is an earlier attempt's.
        origin = train(corpus, model.path, config, objective, init, checkpoints, overwrite=True)
    model.metadata.update(steps=origin.steps, best_step=origin.best_step)


def _as_fingerprinted(name: str, fingerprint: str) -> str:
    if is_hub_name(name):
        return pinned(fingerprint or name)
    if fingerprint and backbone_fingerprint(name) != fingerprint:
        raise InputError(f"the backbone {name} changed after this run began: run again")
    return name


@contextmanager
def _alone_with(checkpoints: str | None, objective: str) -> Iterator[None]:
    """Wait for a run on this disk whose settings differ only in what changes no result."""
    fs, path = file_system(checkpoints) if checkpoints else (None, "")
    if not isinstance(fs, LocalFileSystem):
        yield
        return
    lock = FileLock(f"{path}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("%s: waiting for another run, which is doing the same training", objective)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


def in_bucket_of(uri: str) -> str:
    scheme, _, path = uri.partition("://")
    # Not beside the artifact, whose address is new in each run.
    root = f"{scheme}://{path.partition('/')[0]}/nhg-checkpoints"
    try:
        if scheme not in ("s3", "gs"):  # minio://, Kubeflow's default, is for its launcher alone
            raise InputError("only s3:// and gs:// can hold checkpoints")
        fs, probe = file_system(f"{root}/.probe-{uuid.uuid4().hex}")
        fs.pipe_file(probe, b"")
        fs.rm_file(probe)
    except Exception as error:  # Kubeflow's launcher may hold keys that this step lacks
        log.warning(
            f"a retry would start afresh, since the store of {uri} cannot be used ({error}): "
            "give --checkpoints or --registry"
        )
        return ""
    return root
