"""The scores that the Kubeflow UI shows for a step, and compares between runs."""

from kfp.dsl import Metrics

from nhg_core.evaluation.metrics import RunMetrics
from nhg_core.reports.formatting import describe_items


def log_scores(results: RunMetrics, metrics: Metrics) -> None:
    """Log each system's main scores on each set, with any caveat beside them."""
    for system, by_set in results.systems.items():
        for name, scores in by_set.items():
            for key, value in (scores.by_metric | {"mean_words": scores.mean_words}).items():
                metrics.log_metric(f"{system}.{name}.{key}", round(value, 2))
            if scores.support:
                metrics.log_metric(f"{system}.{name}.support", round(scores.support.mean, 3))
            if total := scores.sample_of:
                metrics.metadata[f"{name}.items"] = describe_items(scores.items, total)
            if scores.note:
                metrics.metadata["note"] = scores.note
