"""The two stages of training. A retried step resumes from a folder under `checkpoints`."""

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
) -> None:
    """`init` is a model in the registry to start from, or empty.

    `backbone` is a fingerprint, here for the cache, which sees arguments and never content.
    """
    from components.step import step
    from components.training import train_stage

    with step():
        train_stage(corpus.path, model, settings, "mle", init or None, checkpoints)


@component
def train_mrt(
    corpus: Input[Dataset],
    init: Input[Model],
    settings: str,
    checkpoints: str,
    model: Output[Model],
) -> None:
    from components.step import step
    from components.training import train_stage

    with step():
        train_stage(corpus.path, model, settings, "mrt", init.path, checkpoints)
