"""The verdict that a report opens with: which model was kept, why, and what it beats."""

from statistics import fmean

from nhg_core.evaluation.metrics import RunMetrics, Verdict
from nhg_core.evaluation.records import Difference
from nhg_core.evaluation.study_statistics import LEVEL
from nhg_core.evaluation.systems import LEAD, UNTRAINED
from nhg_core.reports.formatting import FEW_ITEMS, SET_LABELS, describe_items, interval_text


def verdict_lines(metrics: RunMetrics) -> dict[str, str]:
    """The verdict's statements by their titles."""
    lines, verdict = {}, metrics.verdict
    if metrics.follows_rules:
        lines["Model"] = _rules_text(metrics)
    elif metrics.model:
        lines["Model"] = _choice_text(metrics, metrics.model)
    elif verdict and len(verdict.against) > 1:
        lines["Best"] = _best_text(metrics, verdict)
    if verdict:
        lines["Against the lead"] = _lead_text(metrics, verdict)
    return lines


def _mean_rouge(metrics: RunMetrics, name: str, set_name: str = "validation") -> float:
    return fmean(metrics.systems[name][set_name].by_metric.values())


def _rules_text(metrics: RunMetrics) -> str:
    """For a run whose models follow rules. It names those that score alike."""
    kept = metrics.systems[metrics.model or ""]
    alike = [metrics.label(name) for name, scores in metrics.systems.items() if scores == kept]
    same = f", so {' and '.join(alike)} stand for the same headlines" if len(alike) > 1 else ""
    return f"Nothing was trained: this system follows rules{same}."


def _choice_text(metrics: RunMetrics, kept: str) -> str:
    what = "the untrained backbone" if kept == UNTRAINED else f"the {metrics.label(kept)} model"
    sentences = [f"This run keeps {what}."]
    models = [name for name in metrics.systems if name != LEAD]
    if metrics.reward and metrics.is_chosen_by_reward:
        rewards = metrics.reward.on_validation().items()
        listed = ", ".join(f"{metrics.label(name)} {100 * value:.2f}" for name, value in rewards)
        sentences.append(f"The choice follows MRT's reward on validation: {listed}.")
    elif len(models) == 1:
        sentences.append("It has no other.")
    elif "validation" in metrics.paired_tests and (len(models) > 2 or not metrics.support_tests):
        means = {metrics.label(name): _mean_rouge(metrics, name) for name in models}
        listed = ", ".join(f"{label} {mean:.2f}" for label, mean in means.items())
        among = ", among the faithful ones" if metrics.less_faithful else ""
        sentences.append(f"The choice follows mean ROUGE on validation{among}: {listed}.")
        if list(means.values()).count(means[metrics.label(kept)]) > 1:
            sentences.append("A tie goes to the earliest.")
    for name, test in metrics.support_tests.items():
        own, untrained = _mean_rouge(metrics, name), _mean_rouge(metrics, UNTRAINED)
        gain = "beats" if own > untrained else "does not beat"
        faith = "is less faithful" if name in metrics.less_faithful else "is faithful enough"
        sentences.append(
            f"On validation, {metrics.label(name)} {gain} the untrained backbone (mean ROUGE "
            f"{own:.2f} against {untrained:.2f}) and {faith} "
            f"(support {test.candidate:.3f} against {test.opponent:.3f})."
        )
    return " ".join(sentences)


def _best_text(metrics: RunMetrics, verdict: Verdict) -> str:
    """The best of the systems that were given, against each of the others."""
    mean = _mean_rouge(metrics, verdict.system, verdict.set)
    among = "" if verdict.against[LEAD].difference >= 0 else "Apart from the lead, "
    sentences = [f"{among}{metrics.label(verdict.system)} has the highest mean ROUGE, {mean:.2f}."]
    for name, test in verdict.against.items():
        if name != LEAD:
            standing = _standing(metrics, verdict, test, metrics.label(name))
            sentences.append(f"It {standing} (p={test.p_value:.3f}).")
    return " ".join(sentences)


def _lead_text(metrics: RunMetrics, verdict: Verdict) -> str:
    test, scores = verdict.against[LEAD], metrics.systems[verdict.system][verdict.set]
    own, lead = (_mean_rouge(metrics, name, verdict.set) for name in (verdict.system, LEAD))
    return (
        f"{metrics.label(verdict.system)} {_standing(metrics, verdict, test, 'the lead baseline')}"
        f". Mean ROUGE is {own:.2f} against {lead:.2f} on the {SET_LABELS[verdict.set]} set's "
        f"{describe_items(scores.items, scores.sample_of)}; the difference has the 95% interval "
        f"{interval_text(test.interval)} (paired test, p={test.p_value:.3f})."
    )


def _standing(metrics: RunMetrics, verdict: Verdict, test: Difference, other: str) -> str:
    """How the verdict's system stands to another, such as "beats MLE by 1.20"."""
    margin, is_ahead = f"{abs(test.difference):.2f}", test.difference > 0
    if not round(test.difference, 2):
        return f"ties with {other}"
    lead = f"is {margin} {'above' if is_ahead else 'below'} {other}"
    if metrics.systems[verdict.system][verdict.set].items < FEW_ITEMS:
        return f"{lead}, on too few items to tell"
    if test.p_value >= LEVEL:
        return f"{lead}, which may be chance"
    return f"{'beats' if is_ahead else 'loses to'} {other} by {margin}"
