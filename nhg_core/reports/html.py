"""report.html: one page that needs no script and no other file."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.reports import figures
from nhg_core.reports.curves import learning_curve
from nhg_core.reports.examples import spread_examples
from nhg_core.reports.metrics import better_stage
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRIC_LABELS

_EXAMPLES_PER_SET = 12


def render_report(
    metrics: Mapping[str, Any],
    sets: Sequence[EvaluationSet],
    headlines: Mapping[str, Mapping[str, Sequence[str]]],
    histories: Mapping[str, Sequence[Mapping[str, float | None]]],
    facts: Mapping[str, str],
) -> str:
    """`histories` holds each stage's checkpoints, and `facts` labelled lines about the run."""
    environment = Environment(
        loader=PackageLoader("nhg_core.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        figures=figures, learning_curve=learning_curve, metric_labels=METRIC_LABELS
    )
    by_set = {
        data.name: {system: scores[data.name] for system, scores in metrics["systems"].items()}
        for data in sets
    }
    return environment.get_template("report.html").render(
        by_set=by_set,
        paired_tests=metrics["paired_tests"],
        matched_length=metrics.get("matched_length", {}),
        kept=better_stage(metrics),
        languages={data.name: PROTOCOLS[data.protocol].language for data in sets},
        examples={data.name: spread_examples(data, headlines, _EXAMPLES_PER_SET) for data in sets},
        histories=histories,
        facts=facts,
        version=__version__,
    )
