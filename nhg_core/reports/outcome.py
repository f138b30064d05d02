"""A run's result as the message that its webhook gets."""

from collections.abc import Iterator
from contextlib import contextmanager

from nhg_core.errors import InputError
from nhg_core.evaluation.metrics import RunMetrics, SetScores
from nhg_core.evaluation.systems import LEAD
from nhg_core.registry.format import Decision
from nhg_core.reports.terminal import decision_text
from nhg_core.reports.verdict import verdict_lines
from nhg_core.scoring.rouge import METRIC_LABELS
from nhg_core.tracking.webhook import RunOutcome


def outcome_of(metrics: RunMetrics, decision: Decision | None) -> RunOutcome:
    """The outcome of a run that has succeeded, with the kept model's scores on the test set."""
    outcome, lines = RunOutcome(outcome="finished"), []
    if decision:
        outcome = RunOutcome(outcome=decision.outcome, version=decision.version, live=decision.live)
        lines.append(decision_text(decision))
    if metrics.model and (scores := metrics.systems[metrics.model].get("test")):
        outcome.scores = scores.by_metric
        lines.append(f"{metrics.label(metrics.model)} on the test set: {_figures(scores)}.")
    outcome.reason = "\n".join(lines)
    return outcome


def evaluation_outcome(metrics: RunMetrics) -> RunOutcome:
    """The outcome of `nhg evaluate`: its verdict, and the first system's scores."""
    scores = {name: own for name, own in metrics.on_set("test").items() if name != LEAD}
    lines = [f"{name} ({metrics.sources[name]}): {_figures(own)}." for name, own in scores.items()]
    reason = "\n".join([*lines, *verdict_lines(metrics).values()])
    first = next(iter(scores.values()))
    return RunOutcome(outcome="finished", reason=reason, scores=first.by_metric)


def _figures(scores: SetScores) -> str:
    return ", ".join(f"{METRIC_LABELS[key]} {value:.2f}" for key, value in scores.by_metric.items())


@contextmanager
def after_the_gate(decision: Decision | None) -> Iterator[None]:
    """Make a fault say that a version has gone live all the same, if one has."""
    try:
        yield
    except (InputError, OSError) as error:
        if not (decision and decision.outcome == "promoted"):
            raise
        raise InputError(f"version {decision.version} went live, but then: {error}") from None
