"""The training steps, and the one that leaves a backbone untrained.

A retried step resumes from a folder under `checkpoints`.
"""

from kfp.dsl import Dataset, Input, Model, Output

from components.base import component


@component
def train_mle(
    corpus: Input[Dataset],
    init: str,
    backbone: str,
    settings: str,
    checkpoints: str,
    model: Output[Model],
    not_measured: str = "",
    entailment: str = "",
) -> None:
    """Train by maximum likelihood.

    `init` is a model in the registry to start from, or empty.
    `backbone` is the fingerprint of the one to load: for a hub model, its name and commit.
    `entailment` is that of the entailment model, likewise.
    `not_measured` says why a study's row cannot be trained. Later steps pass that on.
    """
    from components.support.not_measured import skip_training
    from components.support.step import step

    with step(corpus):
        if not_measured:
            return skip_training(model, not_measured)
        from components.support.train_stage import train_stage

        fingerprints = backbone, entailment
        train_stage(corpus.path, model, settings, "mle", init or None, checkpoints, *fingerprints)


@component
def keep_untrained(
    corpus: Input[Dataset],
    backbone: str,
    entailment: str,
    settings: str,
    model: Output[Model],
) -> None:
    """Write the backbone as it came, as a model for training to beat. The rest is as for MLE."""
    from components.support.step import step

    with step(corpus):
        from components.support.train_stage import as_fingerprinted
        from nhg_core.training.config import TrainingConfig
        from nhg_core.training.untrained import write_untrained

        config = TrainingConfig.model_validate_json(settings)
        write_untrained(corpus.path, model.path, as_fingerprinted(config, backbone, entailment))


@component
def train_mrt(
    corpus: Input[Dataset],
    init: Input[Model],
    settings: str,
    checkpoints: str,
    model: Output[Model],
    reward_code: str = "",
) -> None:
    """Train by minimum risk, starting from the weights of the MLE model `init`.

    `reward_code` is the digest of any reward of the user's own.
    """
    from components.support.not_measured import reason_of, skip_training
    from components.support.step import step

    with step(corpus, init):
        if reason := reason_of(init):
            return skip_training(model, reason)
        from components.support.train_stage import check_reward_code, train_stage

        check_reward_code(settings, reward_code)
        train_stage(corpus.path, model, settings, "mrt", init.path, checkpoints)
