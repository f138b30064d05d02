"""Plain text for the terminal: scores, the gate's decisions, and a reviewed sample."""

import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.human_review import ReviewScores
from nhg_core.evaluation.metrics import RougeSummary, RunMetrics, SetScores, ShownExample
from nhg_core.evaluation.records import ByMetric, Difference
from nhg_core.registry.format import Decision, GateReport, History
from nhg_core.reports.formatting import (
    FEW_ITEMS,
    SET_LABELS,
    describe_items,
    describe_measure,
    describe_scoring,
    difference_text,
    interval_text,
    length_unit,
    metric_name,
    notes_of,
    pairs_text,
    reward_rows,
    rows_text,
    score_name,
    support_rows,
)
from nhg_core.reports.verdict import verdict_lines
from nhg_core.scoring.rouge import METRIC_LABELS

_SOURCE_WIDTH = 200
_FEW_ITEMS_NOTE = f"With under {FEW_ITEMS} items, intervals and p-values are not reliable."


def table_text(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Rows as aligned columns: the first `text_columns` to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[index]) if index < text_columns else cell.rjust(widths[index])
            for index, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def summary_text(metrics: RunMetrics) -> str:
    """A run's score tables, a few of its headlines, and its verdict."""
    tables = [_set_text(metrics, name) for name in metrics.paired_tests]
    if metrics.matched_length and not metrics.follows_rules:
        tables.append(_matched_text(metrics))
    shown_set = "test" if "test" in metrics.paired_tests else next(iter(metrics.paired_tests))
    tables += [_support_text(metrics, shown_set), _reward_text(metrics, shown_set)]
    examples = (_example_text(metrics, shown) for shown in metrics.examples)
    return "\n\n".join(filter(None, [*tables, *examples, _verdict_text(metrics)]))


def _support_text(metrics: RunMetrics, set_name: str) -> str:
    rows = [["", "judged by", "support", "with a warning", "no headline"]]
    for name, own in support_rows(metrics, set_name).items():
        shares = (f"{share:.1f}%" for share in (own.warned_share, own.no_headline_share))
        rows.append([metrics.label(name), score_name(own.score), f"{own.mean:.3f}", *shares])
    title = f"Support and warnings on {SET_LABELS[set_name]}"
    return f"{title}\n{table_text(rows, text_columns=2)}" if rows[1:] else ""


def _reward_text(metrics: RunMetrics, set_name: str) -> str:
    """The table of a reward that asks for more than the tables of ROUGE show."""
    if not (metrics.reward and metrics.reward.decides):
        return ""
    by_system, weights = metrics.reward.sets[set_name], metrics.reward.weights
    rows = [["", "weight", *map(metrics.label, by_system)]]
    for name, values in reward_rows(by_system).items():
        weight = f"{weights[name]:.3g}" if name in weights else "none" if name else ""
        rows.append([name or "reward", weight, *(f"{value:.2f}" for value in values)])
    return f"MRT's reward on {SET_LABELS[set_name]}, times 100\n{table_text(rows)}"


def _verdict_text(metrics: RunMetrics) -> str:
    lines = [f"Training pairs: {pairs_text(pairs)}."] if (pairs := metrics.training_pairs) else []
    lines += [f"Rows: {rows_text(metrics.rows)}."] if metrics.rows else []
    lines += verdict_lines(metrics).values()
    return "\n".join(textwrap.fill(line, width=100) for line in lines)


def _set_text(metrics: RunMetrics, set_name: str) -> str:
    by_system = metrics.on_set(set_name)
    first = next(iter(by_system.values()))
    rows = [["", *METRIC_LABELS.values(), length_unit(first)]]
    for name, scores in by_system.items():
        rows.append([metrics.label(name), *_rouge_cells([scores]), f"{scores.mean_words:.1f}"])
    for test in metrics.paired_tests[set_name]:
        label = f"{metrics.label(test.system)} - {metrics.label(test.baseline)}"
        rows.append([label, *map(difference_text, test.by_metric.values()), ""])
    title = f"{SET_LABELS[set_name]}: {describe_scoring(first)}"
    return "\n".join([title, table_text(rows), *_footnotes(by_system.values())])


def _matched_text(metrics: RunMetrics) -> str:
    comparisons = list(metrics.matched_length.values())
    scores = [own for comparison in comparisons for own in comparison.systems.values()]
    pair = comparisons[0].paired_test
    labels = metrics.label(pair.system), metrics.label(pair.baseline)
    rows = [
        ["", *METRIC_LABELS.values(), f"{length_unit(scores[0])}: {', '.join(labels)}", "items"]
    ]
    for name, comparison in metrics.matched_length.items():
        system, baseline = comparison.systems[pair.system], comparison.systems[pair.baseline]
        tests = map(difference_text, comparison.paired_test.by_metric.values())
        lengths = f"{system.mean_words:.1f}, {baseline.mean_words:.1f}"
        rows.append([SET_LABELS[name], *tests, lengths, f"{baseline.items:,}"])
    title = f"{' - '.join(labels)} at matched length"
    return "\n".join([title, table_text(rows), *_footnotes(scores)])


def _footnotes(scores: Collection[SetScores]) -> list[str]:
    is_few = any(own.items < FEW_ITEMS for own in scores)
    return [*notes_of(scores), *([_FEW_ITEMS_NOTE] if is_few else [])]


def _example_text(metrics: RunMetrics, example: ShownExample) -> str:
    source = example.source
    source = source if len(source) <= _SOURCE_WIDTH else f"{source[:_SOURCE_WIDTH]}..."
    lines = [("Article", source), ("Reference", example.reference)]
    lines += [(metrics.label(name), text) for name, text in example.headlines.items()]
    indent = max(len(label) for label, _ in lines) + 2
    return "\n".join(
        textwrap.fill(label.ljust(indent) + text, width=100, subsequent_indent=" " * indent)
        for label, text in lines
    )


def _rouge_cells(systems: Collection[ByMetric[float] | None]) -> list[str]:
    return [f"{score:.2f}" for own in systems if own for score in own.by_metric.values()]


def score_text(result: Mapping[str, Any]) -> str:
    """What `nhg score` prints: the dictionary of its `--json`, with any `against`, as tables."""
    scores = RougeSummary.model_validate(result)
    unit, intervals = length_unit(scores), scores.intervals.by_metric
    rows = [["", "score", "95% interval"]]
    for metric, score in scores.by_metric.items():
        rows.append([METRIC_LABELS[metric], f"{score:.2f}", interval_text(intervals[metric])])
    parts = [f"{metric_name(scores)}: {describe_scoring(scores)}", table_text(rows)]
    parts += [f"Mean length: {scores.mean_words:.1f} {unit}", scores.signature]
    if against := result.get("against"):
        baseline = RougeSummary.model_validate(against)
        rows = [["", "its score", "difference", "95% interval"]]
        for metric, test in ByMetric[Difference](**against["paired_tests"]).by_metric.items():
            figures = [f"{baseline.by_metric[metric]:.2f}", difference_text(test)]
            rows.append([METRIC_LABELS[metric], *figures, interval_text(test.interval)])
        parts += ["", f"Against {against['file']}: paired bootstrap, two-sided", table_text(rows)]
        parts.append(f"Its mean length: {baseline.mean_words:.1f} {unit}")
    if scores.items < FEW_ITEMS:
        parts.append(_FEW_ITEMS_NOTE)
    return "\n".join(parts)


def other_measures_text(measures: Mapping[str, Mapping[str, Any]]) -> str:
    """The scores that `nhg score --others` adds, each with its signature."""
    lines = [
        f"{measure['label']:<20}{measure['score']:7.2f}  {measure['signature']}"
        for measure in measures.values()
    ]
    return "\n".join(["Other measures, not comparable with published ROUGE", *lines])


def decision_text(decision: Decision) -> str:
    """What the gate decided about a run's model, and why."""
    number, report = decision.version, decision.evidence
    live = f"Version {decision.live} stays live." if decision.live else "No version is live."
    if not decision.is_new:
        lines = [f"Nothing new: this training gave version {number} ({decision.status}). {live}"]
    elif decision.status == "live":
        lines = [f"Promoted: version {number} is live."]
    else:
        lines = [f"Turned down: version {number} is stored, but not promoted. {live}"]
    if report and report.comparison:
        lines.append(f"  Mean ROUGE {_margin_text(report)}, on {report.articles:,} articles.")
        if reward := report.reward:
            lines.append(f"  MRT's reward {reward.difference:+z.2f} (p={reward.p_value:.3f}).")
        if support := report.support:
            lines.append(
                f"  Mean support {support.candidate:.3f} against {support.opponent:.3f}, "
                f"by {score_name(support.score)}."
            )
        if trusted := report.trusted:
            left_out = report.trusted_left_out
            lines.append(
                f"  On {report.trusted_articles:,} trusted articles: {trusted.difference:+z.2f}."
                + (f" {left_out:,} more are left out as seen or repeated." if left_out else "")
            )
        lines += [f"  {note}" for note in report.notes]
    if report and decision.status == "turned down":
        lines += [f"  {text[0].upper()}{text[1:]}." for text in report.objections]
        lines.append(f"  To use it all the same: nhg models promote {number} --registry DIR")
    return "\n".join(lines)


def versions_text(history: History, model_urls: Mapping[int, str]) -> str:
    """The table of `nhg models list`."""
    if not history.versions:
        return "There are no versions yet: `nhg run --registry` adds one."
    added = {event.version: event.time for event in history.events if event.added}
    rows = [["Version", "Status", "Added", "Pairs", "From", "Mean ROUGE", "Model"]]
    marks: dict[str, str] = {}  # by note
    for number, version in history.versions.items():
        report = history.evidence(number)
        facts = [str(number), history.status(number), added[number], f"{version.training_pairs:,}"]
        margin = _margin_text(report) if report else ""
        for note in report.notes if report else ():
            margin += " " + marks.setdefault(note, f"[{len(marks) + 1}]")
        rows.append([*facts, str(version.parent or "-"), margin, model_urls[number]])
    table = table_text(rows, text_columns=len(rows[0]))
    return "\n".join([table, *(f"{mark} {note}" for note, mark in marks.items())])


def _margin_text(report: GateReport) -> str:
    """For example `+1.20 against version 3 (p=0.004)`."""
    champion = f"version {report.against}" if report.against else "lead"
    if not (comparison := report.comparison):
        return f"not compared with {champion}"
    return f"{comparison.difference:+z.2f} against {champion} (p={comparison.p_value:.3f})"


def review_text(by_set: Mapping[str, ReviewScores], label_of: Callable[[str], str]) -> str:
    """A reviewed sample's scores, laid out as Tables 9 and 10. `label_of` names the systems."""
    tables = [text for name in by_set for text in _review_tables(name, by_set[name], label_of)]
    return "\n\n".join([*tables, f"A mean of under {FEW_ITEMS} items is not reliable."])


def _review_tables(
    set_name: str, scores: ReviewScores, label_of: Callable[[str], str]
) -> tuple[str, str]:
    overall, title = scores.overall, SET_LABELS[set_name]
    columns = [f"{label_of(system)} R-{size}" for system in overall.systems for size in "12L"]
    groups = {
        CATEGORIES[key].label if key in CATEGORIES else key: group
        for key, group in scores.categories.items()
    } | {"All": overall}
    rows = [["", "items", "labelled", *columns]]
    rows += [
        [label, str(group.items), str(group.labelled), *_rouge_cells(group.systems.values())]
        for label, group in groups.items()
    ]
    scoring = f"{describe_items(overall.items)}, {describe_measure(scores.protocol)}"
    notes = []
    if labelled := overall.labelled:
        notes.append(f"The rules' estimate matches {scores.as_estimated} of {labelled} labels.")
    if unlabelled := overall.items - labelled:
        notes.append(f"Where there is no label ({unlabelled}), the category is an estimate.")
    by_category = "\n".join([f"{title}: {scoring}", table_text(rows), *notes])
    if not overall.rewritten:
        return by_category, "No `new reference` column is filled in."

    rows = [["", "items", "references", *columns]]
    for label, group in groups.items():
        if rewritten := group.rewritten:
            rows.append([label, str(rewritten.items), "old", *_rouge_cells(rewritten.old.values())])
            rows.append(["", "", "new", *_rouge_cells(rewritten.new.values())])
    return by_category, f"{title}: the items with new references\n{table_text(rows)}"
