"""report.html: one page that loads nothing, and that can be read without its script."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from nhg_core import __version__
from nhg_core.analysis import sheet
from nhg_core.analysis.categories import CATEGORIES
from nhg_core.analysis.examples import AnalysedExample
from nhg_core.analysis.mistakes import ERRORS
from nhg_core.analysis.word_maps import WordMap
from nhg_core.corpus.evaluation_set import ReportedSet
from nhg_core.reports import curves, figures
from nhg_core.reports.examples import shown_set
from nhg_core.reports.listing import MOST_LISTED, listed_examples
from nhg_core.reports.metrics import better_stage
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRIC_LABELS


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
        figures=figures,
        frame=curves.Curve,
        learning_curve=curves.learning_curve,
        metric_labels=METRIC_LABELS,
        most_listed=MOST_LISTED,
        series_labels={"reference": "Reference", **figures.SYSTEM_LABELS},
        sheet=sheet,
        version=__version__,
    )
    return environment
