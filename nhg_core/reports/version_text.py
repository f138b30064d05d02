"""A registry's version as `nhg models show` prints it."""

import shlex
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from nhg_core.evaluation.metrics import RunMetrics
from nhg_core.redaction import printable
from nhg_core.registry.record import settings_yaml
from nhg_core.reports.formatting import SET_LABELS
from nhg_core.reports.terminal import table_text
from nhg_core.scoring.rouge import METRIC_LABELS

_MOST_FILES = 20


def version_text(version: Mapping[str, Any], registry: str) -> str:
    """The text for a dictionary from `describe_version`.

    It is a file for `--config`, in which all but the settings are comments. Without settings it
    is none, or it would pass for the default ones.
    """
    summary, history = _summary(version), _section("History", _history(version))
    if not version["settings"]:
        lack = "An earlier NHG stored this version, and kept no report, scores or settings."
        return f"{summary}\n\n{history}\n\n{lack}"
    sections = [
        summary,
        history,
        _section("Scores", _scores(RunMetrics.model_validate(version["metrics"]))),
        _section("Data", "\n".join(_data(version))),
        _section("Libraries", _columns(version["libraries"])),
    ]
    again = _section("To train it again", "\n".join(_commands(version, registry)))
    settings = f"# Settings\n{settings_yaml(version['settings']).rstrip()}"
    return "\n\n".join([*map(_comment, sections), settings, _comment(again)])


def _section(title: str, text: str) -> str:
    return f"{title}\n{textwrap.indent(text.rstrip(), '  ')}"


def _comment(text: str) -> str:
    return textwrap.indent(printable(text), "# ")


def _summary(version: Mapping[str, Any]) -> str:
    start = f", starting from version {version['parent']}" if version["parent"] else ""
    facts = {
        "Model": version["model"] or "pruned",
        "Report": version["report"],
        "Trained": f"{version['stage']}, on {version['training_pairs']:,} pairs{start}",
        "Digest": version["digest"],
    }
    return _section(f"Version {version['version']}: {version['status']}", _columns(facts))


def _history(version: Mapping[str, Any]) -> str:
    rows = []
    for event in version["events"]:
        who = event["by"]
        if event["evidence"]:
            who = f"the gate, in a run of {who}" if who else "the gate"
        reason = event["reason"] or "; ".join((event["evidence"] or {}).get("objections", ()))
        cells = event["time"], event["action"], f"by {who}" if who else "", reason
        rows.append([" ".join(cell.split()) for cell in cells])
    return table_text(rows, text_columns=4)


def _scores(metrics: RunMetrics) -> str:
    rows = [["", "", *METRIC_LABELS.values()]]
    for set_name in metrics.paired_tests:
        for name, scores in metrics.on_set(set_name).items():
            label = metrics.label(name) + (" (this version)" if name == metrics.model else "")
            figures = (f"{value:.2f}" for value in scores.by_metric.values())
            rows.append([SET_LABELS[set_name], label, *figures])
    return table_text(rows, text_columns=2)


def _data(version: Mapping[str, Any]) -> Iterator[str]:
    addresses = {"data": "the default corpus"} | version["sources"]
    yield _columns(addresses | {"fingerprint": version["fingerprint"]})
    for file in (files := version["files"])[:_MOST_FILES]:
        revision = f" at {file['revision']}" if file["revision"] else ""
        yield f"{file['read']:>11,} rows  {file['name']}{revision}"
    if files[_MOST_FILES:]:
        yield f"and {len(files) - _MOST_FILES:,} more files, which --json lists"


def _commands(version: Mapping[str, Any], registry: str) -> Iterator[str]:
    show = ["nhg", "models", "show", str(version["version"]), "--registry", registry]
    sources = (part for name, url in version["sources"].items() for part in (f"--{name}", url))
    yield f"{shlex.join(show)} > settings.yaml"
    yield shlex.join(["nhg", "run", *sources, "--config", "settings.yaml"])
    if changed := version["as_given"]:
        yield f"These keys are fixed to what the run had: {', '.join(changed)}"
    if version["start_pruned"]:
        yield f"That needs the weights of version {version['parent']}, which were pruned."


def _columns(values: Mapping[str, str | None]) -> str:
    return table_text([[key, value] for key, value in values.items() if value], text_columns=2)
