"""The exit handler, never cached: tells the webhook and MLflow how a run on a cluster ended."""

from components.base import component


@component
def notify(data: str, registry: str, out: str, checkpoints: str) -> None:
    """Post the run's outcome, which its steps have noted in `checkpoints` or the registry."""
    from components.support.outcome import take_outcome
    from components.support.run_paths import RunPaths
    from components.support.step import step
    from nhg_core.logs import log
    from nhg_core.provenance import current_run
    from nhg_core.tracking.mlflow_run import fail_tracking
    from nhg_core.tracking.webhook import post_outcome

    with step():
        paths = RunPaths(data, registry=registry, out=out, checkpoints=checkpoints)
        outcome = take_outcome(paths)
        outcome.run_id, outcome.data = current_run(), data or None
        outcome.registry, outcome.out = registry or None, out or None
        log.info("%s: %s", outcome.outcome, outcome.reason)
        post_outcome(outcome)
        if outcome.outcome == "failed" and outcome.run_id:
            fail_tracking(outcome.run_id, outcome.reason)
