"""The gate's decisions as plain text."""

from collections.abc import Mapping

from nhg_core.registry.format import Decision, GateReport
from nhg_core.registry.history import History


def decision_text(decision: Decision) -> str:
    number, evidence = decision.version, decision.evidence
    live = f"Version {decision.live} stays live." if decision.live else "No version is live."
    if not decision.is_new:
        lines = [f"Nothing new: this training gave version {number} ({decision.status}). {live}"]
    elif decision.status == "live":
        lines = [f"Promoted: version {number} is live."]
    else:
        lines = [f"Turned down: version {number} is stored, but not promoted. {live}"]
    if evidence and evidence.comparison:
        lines.append(f"  Mean ROUGE {_margin_text(evidence)}, on {evidence.articles:,} articles.")
        if found := evidence.trusted:
            left_out = evidence.trusted_left_out
            lines.append(
                f"  On {evidence.trusted_articles:,} trusted articles: {found.difference:+z.2f}."
                + (f" {left_out:,} more are left out as seen or repeated." if left_out else "")
            )
        lines += [f"  {note}" for note in evidence.notes]
    if evidence and decision.status == "turned down":
        lines += [f"  {text[0].upper()}{text[1:]}." for text in evidence.objections]
        lines.append(f"  To use it all the same: nhg models promote {number} --registry DIR")
    return "\n".join(lines)


def _margin_text(evidence: GateReport) -> str:
    """For example `+1.20 against version 3 (p=0.004)`."""
    opponent = f"version {evidence.against}" if evidence.against else "lead"
    if not (found := evidence.comparison):
        return f"not compared with {opponent}"
    return f"{found.difference:+z.2f} against {opponent} (p={found.p_value:.3f})"


def versions_text(history: History, model_urls: Mapping[int, str]) -> str:
    if not history.versions:
        return "There are no versions yet: `nhg run --registry` adds one."
    added = {event.version: event.time for event in history.events if event.added}
    rows = [["Version", "Status", "Added", "Pairs", "From", "Mean ROUGE", "Model"]]
    notes: dict[str, str] = {}  # each with its mark
    for number, version in history.versions.items():
        evidence = history.evidence(number)
        facts = [str(number), history.status(number), added[number], f"{version.training_pairs:,}"]
        margin = _margin_text(evidence) if evidence else ""
        for note in evidence.notes if evidence else ():
            margin += " " + notes.setdefault(note, f"[{len(notes) + 1}]")
        rows.append([*facts, str(version.parent or "-"), margin, model_urls[number]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *(f"{mark} {note}" for note, mark in notes.items())])
