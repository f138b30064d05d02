"""The two training steps. A retried step resumes from a folder under `checkpoints`."""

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
) -> None:
    """Train by maximum likelihood.

    `init` is a model in the registry to start from, or empty.
    `backbone` is the fingerprint of the one to load: for a hub model, its name and commit.
    `not_measured` says why a study's row cannot be trained. Later steps pass that on.
    """
    from components.support.not_measured import skip_training
    from components.support.step import step

    with step(corpus):
        if not_measured:
            return skip_training(model, not_measured)
        from components.support.train_stage import train_stage

        train_stage(corpus.path, model, settings, "mle", init or None, checkpoints, backbone)


@component
def train_mrt(
    corpus: Input[Dataset],
    init: Input[Model],
    settings: str,
    checkpoints: str,
    model: Output[Model],
) -> None:
    """Train by minimum risk, starting from the weights of the MLE model `init`."""
    from components.support.not_measured import reason_of, skip_training
    from components.support.step import step

    with step(corpus, init):
        if reason := reason_of(init):
            return skip_training(model, reason)
        from components.support.train_stage import train_stage

        train_stage(corpus.path, model, settings, "mrt", init.path, checkpoints)
