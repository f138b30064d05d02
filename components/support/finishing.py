"""What the last step does with a run folder: the gate, publishing, and telling the team's tools."""

from pathlib import Path

from components.support.outcome import has_exit_handler, leave_outcome
from components.support.run_paths import RunPaths
from components.support.run_record import complete_record, tracked_run
from nhg_core.evaluation.format import BEST_MODEL, METRICS_FILE, PROMOTION_FILE, REPORT
from nhg_core.evaluation.metrics import RunMetrics, read_metrics
from nhg_core.logs import log
from nhg_core.models.format import TENSORBOARD
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import Decision, Recipe
from nhg_core.registry.promotion import register_candidate
from nhg_core.registry.record import RECORD_FILE, RunRecord, settings_yaml
from nhg_core.registry.store import Registry
from nhg_core.reports.outcome import after_the_gate, outcome_of
from nhg_core.reports.publish import publish_run, with_decision
from nhg_core.reports.terminal import decision_text
from nhg_core.tracking.mlflow_run import TrackedResults, finish_tracking, is_tracking
from nhg_core.training.config import MrtConfig


def finish_run(
    run: str,
    corpus: str,
    paths: RunPaths,
    recipe: Recipe,
    begun: RunRecord,
    gate: GateConfig,
    mrt: MrtConfig | None,
) -> Decision | None:
    """Offer the model in the folder `run` to any registry, and pass the results on.

    `begun` is the record that the first step made. `mrt` holds the run's settings, if it had MRT.
    """
    registry = Registry(paths.registry, create=True) if paths.registry else None
    record, decision = complete_record(begun, run, corpus, recipe, registry), None
    if registry:
        files = {
            RECORD_FILE: record.model_dump_json(indent=2).encode() + b"\n",
            METRICS_FILE: Path(run, METRICS_FILE).read_bytes(),
        }
        model = Path(run, BEST_MODEL)
        decision = register_candidate(registry, model, corpus, recipe, gate, mrt, files)
        for line in decision_text(decision).splitlines():
            log.info("gate: %s", line.strip())
    with after_the_gate(decision):
        report = with_decision(Path(run, REPORT).read_bytes().decode(), decision)
        if registry and decision and decision.is_new:  # only now can it give the gate's verdict
            registry.add_file(
                registry.history().versions[decision.version], REPORT, report.encode()
            )
        if paths.out:
            publish_run(run, decision, paths.out)
    if is_tracking():
        results = _tracked_results(run, report, record, decision)
        finish_tracking(tracked_run(begun, paths.registry), results)
    if has_exit_handler():
        leave_outcome(paths.checkpoint_root, outcome_of(read_metrics(run), decision))
    return decision


def _tracked_results(
    run: str, report: str, record: RunRecord, decision: Decision | None
) -> TrackedResults:
    """What the run folder `run` holds, with the finished `report` and the complete `record`."""
    metrics = read_metrics(run)
    tags: dict[str, object] = {"nhg.model": metrics.model}
    texts = {
        REPORT: report,
        METRICS_FILE: Path(run, METRICS_FILE).read_text(encoding="utf-8"),
        RECORD_FILE: record.model_dump_json(indent=2),
        "settings.yaml": settings_yaml(record.settings_to_repeat()),
    }
    if decision:
        tags |= {"nhg.outcome": decision.outcome, "nhg.model_version": decision.version}
        texts[PROMOTION_FILE] = decision.model_dump_json(indent=2)
    return TrackedResults(Path(run, TENSORBOARD), _flat_scores(metrics), tags, texts)


def _flat_scores(metrics: RunMetrics) -> dict[str, float]:
    """Every system's scores, by names such as `mle.test.rouge1`."""
    flat: dict[str, float] = {}
    for system, by_set in metrics.systems.items():
        for name, scores in by_set.items():
            values = scores.by_metric | {"mean_words": scores.mean_words}
            values |= {"support": scores.support.mean} if scores.support else {}
            flat |= {f"{system}.{name}.{key}": value for key, value in values.items()}
    return flat
