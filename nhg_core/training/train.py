"""The entry point of training: checks and locks the folders, runs a stage, publishes the model."""

import logging
from contextlib import ExitStack, suppress
from math import isfinite

import torch

from nhg_core.corpus.reading import Corpus, open_corpus
from nhg_core.errors import InputError
from nhg_core.kernels.cuda import deterministic_algorithms
from nhg_core.logs import log
from nhg_core.models.backbone.source import is_hub_name, pinned, split_revision
from nhg_core.models.folder import load_model, save_model
from nhg_core.models.format import MODEL, TENSORBOARD
from nhg_core.models.origin import Origin, read_origin
from nhg_core.runtime import (
    choose_device,
    choose_precision,
    release_freed_memory,
    reuse_freed_memory,
)
from nhg_core.storage.folders import file_system, reaching
from nhg_core.storage.inventory import MANIFEST
from nhg_core.storage.paths import check_outside_registry
from nhg_core.tracking.mlflow_run import following_curves
from nhg_core.training.checkpoints import Checkpoints, folder_for
from nhg_core.training.config import TrainingConfig
from nhg_core.training.distributed.group import (
    DistributedContext,
    check_gpus,
    init_distributed,
    is_under_torchrun,
)
from nhg_core.training.distributed.launch import WorkerArguments, launch
from nhg_core.training.recipe import (
    SOFTWARE,
    StageRecipe,
    digest,
    is_result_of,
    recipe_of,
    software_changes,
)
from nhg_core.training.stage import TrainingStage
from nhg_core.training.tune import is_tuned_with, mark_tuned, tune_model


def train(
    corpus_url: str,
    out: str,
    config: TrainingConfig,
    objective: str,
    init: str | None = None,
    checkpoints: str | None = None,
    *,
    overwrite: bool = False,
    resume_anyway: bool = False,
) -> Origin:
    """Train one stage, tune its decoding, write the model folder, and return its `origin`.

    With `init`, the network's shape and vocabulary are that model's, whatever `config.model` says.
    Progress is kept in `checkpoints`, by default beside `out`, until the model is published.
    The same call again resumes from there, or returns at once if `out` is its result. If only
    settings that cannot change the weights differ, the model at `out` is tuned again.
    Another model at `out` is replaced only with `overwrite`, and checkpoints that other code or
    libraries wrote are resumed only with `resume_anyway`.
    """
    if objective == "mrt" and not init:
        raise InputError(
            "MRT needs a warm start, or it collapses to empty headlines: "
            "train with --objective mle first, and give that model as --init"
        )
    check_outside_registry(out, only_records=True)
    MODEL.check_destination(out)
    checkpoints = folder_for(out, checkpoints)
    device = choose_device(config.runtime)
    choose_precision(config.runtime, device)  # refuses one that the device lacks
    must_launch = config.runtime.processes > 1 and not is_under_torchrun()
    if must_launch:
        check_gpus(config.runtime.processes, device)
    context = init_distributed(config.runtime, device)
    if not context.is_main:
        log.setLevel(logging.ERROR)
    if not init and (name := config.model.backbone) and is_hub_name(name):
        config = with_backbone(
            config, context.run_on_main(lambda: _pinned_backbone(name, checkpoints))
        )
    recipe = context.run_on_main(lambda: recipe_of(corpus_url, config, objective, init))
    saved = Checkpoints(checkpoints, recipe, resume_anyway)
    if context.run_on_main(lambda: _is_trained(out, saved, overwrite)):
        context.run_on_main(lambda: _retune(out, corpus_url, config))
    elif must_launch:
        launch(
            WorkerArguments(
                corpus_url, out, config, objective, init, checkpoints, overwrite, resume_anyway
            )
        )
    else:
        _train(
            TrainingStage(objective, config, device, context),
            corpus_url,
            out,
            init,
            saved,
            overwrite,
        )
    return context.run_on_main(lambda: read_origin(out))


def with_backbone(config: TrainingConfig, name: str) -> TrainingConfig:
    """The same settings, with `name` as `model.backbone`."""
    return config.model_copy(update={"model": config.model.model_copy(update={"backbone": name})})


def _pinned_backbone(name: str, checkpoints: str) -> str:
    """The hub model at the commit that the checkpoints began from, or else at today's."""
    stored = Checkpoints(checkpoints, {}).stored_recipe().get("model.backbone") or ""
    repository, commit = split_revision(stored)
    if name != repository:
        return pinned(name)
    # NHG 0.1.0 recorded no commit, but the cache holds the one that it loaded.
    return stored if commit else pinned(name, prefer_cached=True)


def _train(
    stage: TrainingStage,
    corpus_url: str,
    out: str,
    init: str | None,
    saved: Checkpoints,
    overwrite: bool,
) -> None:
    reuse_freed_memory()
    with ExitStack() as stack:
        if stage.settings.deterministic:
            stack.enter_context(deterministic_algorithms(stage.device))
        if not stage.context.is_main:
            stage.run(_shared_corpus(corpus_url, stage.context, stack), init, saved, logs=None)
            return
        stack.enter_context(saved.locked())
        corpus = _shared_corpus(corpus_url, stage.context, stack)
        with MODEL.publishing(out) as folder:
            with following_curves(folder / TENSORBOARD):
                model = stage.run(corpus, init, saved, folder / TENSORBOARD)
            origin, name = model.origin, stage.name
            # A model that is held to the rules of print may rightly have written nothing.
            is_silent = not any(entry.mean_words for entry in origin.history)
            is_finite = all(isfinite(entry.loss or 0) for entry in origin.history)
            if is_silent and not (model.config.as_written and is_finite):
                saved.clear()  # they would only stand in the way of other settings
                raise InputError(
                    f"{name} diverged, and no checkpoint wrote a word: lower {name}.learning_rate"
                )
            log.info(f"{name}: stopped by {origin.stopped_by}; keeping step {origin.best_step}")
            origin.recipe, origin.software = digest(saved.recipe), saved.recipe[SOFTWARE]
            if saved.earlier_software:
                origin.earlier_software = saved.earlier_software
            release_freed_memory()
            save_model(model, folder)
            mark_tuned(folder, stage.config)
            if not overwrite and _other_model(out, saved.recipe) is not None:
                raise InputError(
                    f"another model was written to {out} during this training: to finish, run "
                    f"again with another --out and --checkpoints {saved.url}, or with --overwrite"
                )
        saved.clear()


def _shared_corpus(url: str, context: DistributedContext, stack: ExitStack) -> Corpus:
    """Open the corpus. The processes on the main process's machine share its unpacked copy."""
    corpus = context.run_on_main(lambda: stack.enter_context(open_corpus(url)))
    return corpus if corpus.is_open() else stack.enter_context(open_corpus(url))


def _other_model(out: str, recipe: StageRecipe) -> Origin | None:
    """The origin of the model at `out`, if there is one and this training did not make it."""
    fs, path = file_system(out)
    with reaching("read", out):
        if not fs.exists(f"{path}/{MANIFEST}"):
            return None
    origin = read_origin(out)
    return None if is_result_of(origin, recipe) else origin


def _is_trained(out: str, saved: Checkpoints, overwrite: bool) -> bool:
    """Whether the model at `out` is whole, and has the weights that this run would give."""
    if (other := _other_model(out, saved.recipe)) is not None:
        if overwrite:
            return False
        changes = software_changes(other.software, saved.recipe[SOFTWARE])
        cause = f" ({'; '.join(changes)})" if changes else ""
        raise InputError(
            f"{out} holds the model of another training{cause}: "
            "choose another --out, or give --overwrite to replace it"
        )
    try:
        load_model(out, torch.device("cpu"))
    except InputError:
        return False
    # A kill just after publishing leaves checkpoints. Those of another run are refused, and stay.
    with suppress(InputError), saved.locked():
        saved.take_over()
        saved.clear()
    return True


def _retune(out: str, corpus_url: str, config: TrainingConfig) -> None:
    if is_tuned_with(out, config):
        log.info("%s is already trained on this data with these settings: delete it to repeat", out)
    else:
        log.info("%s is already trained, so only its decoding settings are chosen again", out)
        tune_model(out, corpus_url, out, config)
