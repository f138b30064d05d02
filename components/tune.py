"""The step between training and decoding, which gives a model its decoding settings."""

from kfp.dsl import Dataset, Input, Model, Output

from components.base import component


@component
def tune(
    model: Input[Model],
    corpus: Input[Dataset],
    settings: str,
    tuned: Output[Model],
    parent: Input[Model] = None,
) -> None:
    """Tune a model's decoding. `parent` is the tuned model that its training started from."""
    from components.support.not_measured import reason_of, skip_training
    from components.support.step import step
    from nhg_core.training.config import TrainingConfig
    from nhg_core.training.tune import tune_model

    with step(corpus, model, parent):
        if reason := reason_of(model):
            return skip_training(tuned, reason)
        config = TrainingConfig.model_validate_json(settings)
        tune_model(model.path, corpus.path, tuned.path, config, parent.path if parent else None)
