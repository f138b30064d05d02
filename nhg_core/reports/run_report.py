"""report.html: one page that loads nothing, and that can be read without its script."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from heapq import nlargest, nsmallest
from importlib.resources import files
from operator import attrgetter
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from nhg_core import __version__
from nhg_core.corpus.counts import listed
from nhg_core.corpus.evaluation_set import ReportedSet, spread
from nhg_core.corpus.format import CorpusManifest
from nhg_core.evaluation import human_review
from nhg_core.evaluation.analysis import AnalysedExample
from nhg_core.evaluation.categories import CATEGORIES
from nhg_core.evaluation.errors import ERRORS
from nhg_core.evaluation.metrics import better_stage, shown_set
from nhg_core.evaluation.word_maps import WordMap
from nhg_core.reports import curves, formatting
from nhg_core.reports.formatting import is_trained
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRIC_LABELS

# MERGED reports/facts:
# The labelled lines at the top of a report, from the corpus's manifest and each stage's origin.


def run_facts(
    data_name: str, corpus: CorpusManifest, origins: Mapping[str, Any], best: str
) -> dict[str, str]:
    facts = {
        "Data": data_name,
        "Pairs": listed(corpus.counts.kept),
        "Dropped": listed(corpus.counts.dropped),
    }
    if corpus.duc_trained_on:
        facts["Left out as trained on"] = listed(corpus.duc_trained_on)
    if not is_trained(origins[best]):
        return facts | {"Network": "none", "NHG": __version__}
    facts["Network"] = f"{origins[best]['parameters']:,} parameters, seed {origins[best]['seed']}"
    if backbone := origins[best].get("backbone"):
        facts["Backbone"] = backbone["name"]
    for name, origin in origins.items():
        facts[name.upper()] = (
            f"{origin['steps']:,} steps on {origin['device']} in {origin['precision']}, "
            f"stopped by {origin['stopped_by']}; step {origin['best_step']:,} was best on "
            f"{' and '.join(origin['validated_on'])}"
        )
        if tuning := origin.get("tuning"):
            facts[f"{name.upper()} decoding"] = _tuning_text(tuning)
    if len(origins) > 1:
        facts["Kept"] = f"{best.upper()}, the better on validation"
    return facts | {"NHG": __version__}


def _tuning_text(tuning: Mapping[str, Any]) -> str:
    chosen = ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in tuning["chosen"].items()
    )
    data = f"{tuning['items']:,} items of {' and '.join(tuning['sets'])}"
    return f"{chosen or 'the settings as given'}, tuned on {data}"


# MERGED reports/listing:
# Which examples the page lists. The counts cover all that were analysed; the list is shorter.

MOST_LISTED = 500  # of each set
_EXTREMES = 25


def listed_examples(examples: Sequence[AnalysedExample]) -> dict[str, list[AnalysedExample]]:
    """By the title of the group. No example is in two."""
    change = attrgetter("change")
    gains = [it for it in nlargest(_EXTREMES, examples, key=change) if it.change > 0]
    losses = [it for it in nsmallest(_EXTREMES, examples, key=change) if it.change < 0]
    taken = {it.line for it in gains + losses}
    rest = [it for it in examples if it.line not in taken]
    rows = spread(len(rest), MOST_LISTED - len(taken))
    groups = {
        "Best changes from MLE to MRT": gains,
        "Worst changes from MLE to MRT": losses,
        "Evenly spaced, whatever their scores": [rest[row] for row in rows],
    }
    return {title: group for title, group in groups.items() if group}


class AnalysisResults(NamedTuple):
    examples: Mapping[str, Sequence[AnalysedExample]]  # by set
    summaries: Mapping[str, Mapping[str, Any]]  # by set
    maps: Mapping[int, Mapping[str, WordMap]]  # by line of the `shown_set`, and by stage


def render_report(
    metrics: Mapping[str, Any],
    sets: Sequence[ReportedSet],
    findings: AnalysisResults,
    histories: Mapping[str, Sequence[Mapping[str, float | None]]],
    facts: Mapping[str, str],
) -> str:
    """`histories` holds each stage's checkpoints, and `facts` labelled lines about the run."""
    by_set = {
        data.name: {system: scores[data.name] for system, scores in metrics["systems"].items()}
        for data in sets
    }
    analysed = {
        data.name: {
            "protocol": data.protocol,
            "items": (size := len(findings.examples[data.name])),
            "sample_of": data.total if size < data.total else None,
        }
        for data in sets
    }
    script = files(__package__).joinpath("templates/report.js").read_text(encoding="utf-8")
    template = _environment().get_template("report.html")
    return template.render(
        by_set=by_set,
        analysed=analysed,
        paired_tests=metrics["paired_tests"],
        matched_length=metrics.get("matched_length", {}),
        kept=better_stage(metrics),
        trained=metrics.get("trained", True),
        languages={data.name: PROTOCOLS[data.protocol].language for data in sets},
        shown=shown_set(sets).name,
        summaries=findings.summaries,
        listed={name: listed_examples(found) for name, found in findings.examples.items()},
        maps=findings.maps,
        histories=histories,
        stages=list(histories),
        facts=facts,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("nhg_core.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        categories=CATEGORIES,
        curves=curves,
        errors=ERRORS,
        figures=formatting,
        frame=curves.Curve,
        learning_curve=curves.learning_curve,
        metric_labels=METRIC_LABELS,
        most_listed=MOST_LISTED,
        series_labels={"reference": "Reference", **formatting.SYSTEM_LABELS},
        sheet=human_review,
        version=__version__,
    )
    return environment
