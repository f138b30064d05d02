"""The last step, never cached: runs the gate, and publishes the run folder."""

from kfp.dsl import Artifact, Dataset, Input

from components.base import component


@component
def promote(
    run: Input[Artifact],
    corpus: Input[Dataset],
    registry: str,
    out: str,
    checkpoints: str,
    recipe: str,
    record: str,
    settings: str,
    mrt_settings: str = "",
) -> str:
    """Offer the model to the registry. Returns the decision as JSON, or `null` without one."""
    from components.support.finishing import finish_run
    from components.support.run_paths import RunPaths
    from components.support.step import step
    from nhg_core.registry.config import GateConfig
    from nhg_core.registry.format import Recipe
    from nhg_core.registry.record import RunRecord
    from nhg_core.training.config import TrainingConfig

    with step(corpus, run):
        decision = finish_run(
            run.path,
            corpus.path,
            RunPaths(registry=registry, out=out, checkpoints=checkpoints),
            Recipe.model_validate_json(recipe),
            RunRecord.model_validate_json(record),
            GateConfig.model_validate_json(settings),
            TrainingConfig.model_validate_json(mrt_settings).mrt if mrt_settings else None,
        )
        return decision.model_dump_json() if decision else "null"
