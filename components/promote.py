"""The last step, never cached: runs the gate, and publishes the run folder."""

from kfp.dsl import Artifact, Dataset, Input

from components.base import component


@component
def promote(
    run: Input[Artifact],
    corpus: Input[Dataset],
    registry: str,
    out: str,
    recipe: str,
    settings: str,
    mrt_settings: str = "",
) -> str:
    """Offer the model to the registry. Returns the decision as JSON, or `null` without one."""
    from pathlib import Path

    from components.support.step import step
    from nhg_core.evaluation.format import BEST_MODEL
    from nhg_core.logs import log
    from nhg_core.registry.config import GateConfig
    from nhg_core.registry.format import Recipe
    from nhg_core.registry.store import Registry
    from nhg_core.reports.publish import publish_run

    with step(corpus, run):
        decision = None
        if registry:
            # Only here, since the gate loads torch.
            from nhg_core.registry.promotion import register_candidate
            from nhg_core.reports.terminal import decision_text
            from nhg_core.training.config import TrainingConfig

            decision = register_candidate(
                Registry(registry, create=True),
                Path(run.path, BEST_MODEL),
                corpus.path,
                Recipe.model_validate_json(recipe),
                GateConfig.model_validate_json(settings),
                TrainingConfig.model_validate_json(mrt_settings).mrt if mrt_settings else None,
            )
            for line in decision_text(decision).splitlines():
                log.info("gate: %s", line.strip())
        if out:
            publish_run(run.path, decision, out)
        return decision.model_dump_json() if decision else "null"
