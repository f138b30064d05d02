"""The step before training, never cached: checks the corpus, and chooses where to start."""

from typing import NamedTuple

from kfp.dsl import Dataset, Input

from components.base import component


@component
def check_data(
    corpus: Input[Dataset],
    registry: str,
    recipe: str,
    accept: bool,
) -> NamedTuple("TrainingStart", init=str, recipe=str):  # type: ignore[valid-type]
    """Check the corpus and choose the starting model. A broken export fails, unless `accept`."""
    from components.support.planning import choose_start
    from components.support.step import step
    from nhg_core.registry.data_check import check_data
    from nhg_core.registry.format import Recipe
    from nhg_core.registry.store import Registry

    with step(corpus):
        store = Registry(registry) if registry else None
        check_data(corpus.path, store, accept)
        return choose_start(store, Recipe.model_validate_json(recipe), corpus.path)
