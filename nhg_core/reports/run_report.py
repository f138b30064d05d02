"""report.html: one page that loads nothing, and that can be read without its script."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest, nsmallest
from importlib.resources import files
from itertools import chain
from typing import Any

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import evenly_spaced_rows
from nhg_core.corpus.format import CorpusManifest
from nhg_core.corpus.summary import format_counts
from nhg_core.evaluation import as_written
from nhg_core.evaluation.analysis import AnalysedExample
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.errors import ERRORS
from nhg_core.evaluation.evaluate import RunResults
from nhg_core.evaluation.formula_guard import FORMULA
from nhg_core.evaluation.review_sheet import TO_FILL
from nhg_core.evaluation.study_statistics import LEVEL
from nhg_core.evaluation.systems import LEAD, REFERENCE, SystemPair
from nhg_core.reports import curves, formatting
from nhg_core.reports.templating import render_template
from nhg_core.reports.verdict import verdict_lines
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRIC_LABELS
from nhg_core.text.language import Language

MOST_LISTED = 500  # examples of each set; the counts cover all that were analysed
_EXTREMES = 25
_WORST_OF_AN_ERROR = 10  # of each system
_COLOURS = 6  # the classes `colour-0` and so on of report.css


def render_report(
    results: RunResults, corpus: CorpusManifest, data_name: str, description: str = ""
) -> str:
    """The report's HTML.

    `data_name` says where the articles came from, and `description` what the systems are.
    """
    metrics, analyses = results.metrics, results.analyses
    systems = [name for name in results.systems if name != LEAD]
    # A name may be any text, so a system's CSS class comes from its position.
    colours = {name: f"colour-{index % _COLOURS}" for index, name in enumerate(systems)}
    script = files(__package__).joinpath("templates/report.js").read_text(encoding="utf-8")
    return render_template(
        "report.html",
        metrics=metrics,
        by_set={name: metrics.on_set(name) for name in analyses},
        analyses=analyses,
        systems=systems,
        origins=results.origins,
        pair=results.pair,
        label_of=metrics.label,
        labels={
            name: metrics.label(name) + " (kept)" * (name == metrics.model) for name in systems
        },
        verdict=verdict_lines(metrics),
        significance=LEVEL,
        colours={LEAD: LEAD, REFERENCE: REFERENCE, **colours},
        description=description,
        facts=list(_facts(results, corpus, data_name)),
        languages={name: _language(analyses[name].protocol, corpus) for name in analyses},
        shown=results.shown_set,
        listed={
            name: listed_examples(examples, results.pair, metrics.label)
            for name, examples in results.examples.items()
        },
        maps=results.maps,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        categories=CATEGORIES,
        errors=ERRORS,
        metric_labels=METRIC_LABELS,
        most_listed=MOST_LISTED,
        formula=FORMULA,
        to_fill=TO_FILL,
        curves=curves,
        frame=curves.Curve,
        formatting=formatting,
        as_written=as_written,
        version=__version__,
    )


def listed_examples(
    examples: Sequence[AnalysedExample], pair: SystemPair | None, label_of: Callable[[str], str]
) -> dict[str, list[AnalysedExample]]:
    """The examples that the page lists, by the title of their group. No example is in two."""

    def change(example: AnalysedExample) -> float:
        return example.change(pair)

    groups = {}
    if pair:
        changes = f"changes from {label_of(pair.baseline)} to {label_of(pair.system)}"
        gains = (example for example in examples if change(example) > 0)
        losses = (example for example in examples if change(example) < 0)
        groups[f"Best {changes}"] = nlargest(_EXTREMES, gains, key=change)
        groups[f"Worst {changes}"] = nsmallest(_EXTREMES, losses, key=change)
    taken = {example.line for group in groups.values() for example in group}
    if len(examples) > MOST_LISTED:  # or sorting the list would miss them
        worst = [example for example in _worst_of_errors(examples) if example.line not in taken]
        groups["Lowest scores with each error"] = worst = worst[: MOST_LISTED // 2]
        taken.update(example.line for example in worst)
    rest = [example for example in examples if example.line not in taken]
    rows = evenly_spaced_rows(len(rest), MOST_LISTED - len(taken))
    groups["Evenly spaced, whatever their scores"] = [rest[row] for row in rows]
    return {title: group for title, group in groups.items() if group}


def _worst_of_errors(examples: Sequence[AnalysedExample]) -> list[AnalysedExample]:
    """For each system and error, the examples with the lowest scores. The lowest come first."""
    by_error = defaultdict(list)
    for index, example in enumerate(examples):
        for system, own in example.systems.items():
            for error in own.errors:
                by_error[system, error].append((sum(own.rouge), index))
    rankings = (enumerate(nsmallest(_WORST_OF_AN_ERROR, scored)) for scored in by_error.values())
    indices = dict.fromkeys(index for _, (_, index) in sorted(chain.from_iterable(rankings)))
    return [examples[index] for index in indices]


def _language(protocol: str, corpus: CorpusManifest) -> Language:
    """A set's language. An old corpus that is scored under `unicode` misnames its own."""
    own = corpus.text.language
    return own if own.protocol == protocol else PROTOCOLS[protocol].language


def _facts(
    results: RunResults, corpus: CorpusManifest, data_name: str
) -> Iterator[tuple[str, str]]:
    """The labelled lines at the top of the page."""
    metrics, origins = results.metrics, results.origins
    yield "Data", data_name
    if metrics.rows:
        yield "Rows", formatting.rows_text(metrics.rows)
    else:
        yield "Pairs", format_counts(corpus.counts.kept)
        if splits := [f"{name}: {info.description}" for name, info in corpus.splits.items()]:
            yield "Splits", "; ".join(splits)
        yield "Dropped", format_counts(corpus.counts.dropped)
    yield from ((metrics.label(name), source) for name, source in metrics.sources.items())
    if corpus.duc_trained_on:
        yield "Left out as trained on", format_counts(corpus.duc_trained_on)
    if metrics.model:
        kept = origins[metrics.model]
        network = f"{kept.parameters:,} parameters, seed {kept.seed}"
        yield "Network", network if kept.is_trained else "none"
    if metrics.backbone:
        yield "Backbone", metrics.backbone.name
    for name, origin in origins.items():
        if not (origin.is_trained and origin.validated_on):
            continue
        training = (
            f"{origin.steps:,} steps on {origin.device} in {origin.precision}, "
            f"stopped by {origin.stopped_by}; step {origin.best_step:,} was best on "
            f"{' and '.join(origin.validated_on)}"
        )
        yield metrics.label(name), training
        if origin.tuning:
            yield f"{metrics.label(name)} decoding", _tuning_text(origin.tuning)
    if metrics.training_pairs:
        yield "Training pairs", formatting.pairs_text(metrics.training_pairs)
    yield "NHG", __version__


def _tuning_text(tuning: Mapping[str, Any]) -> str:
    chosen = ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in tuning["chosen"].items()
    )
    data = f"{tuning['items']:,} items of {' and '.join(tuning['sets'])}"
    return f"{chosen or 'the settings as given'}, tuned on {data}"
