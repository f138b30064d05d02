"""A corpus's summary for the terminal: what became of its input rows."""

from collections.abc import Mapping

from nhg_core.corpus.format import SPLITS, CorpusManifest

_MOST_FILES = 5


def counts_text(manifest: CorpusManifest) -> str:
    """A table of the rows read, kept by split and dropped by reason, then the poorest files."""
    counts = manifest.counts
    lines = [f"{counts.read:>11,}  read"]
    for part in dict.fromkeys([*SPLITS, *counts.kept]):
        count, info = counts.kept.get(part, 0), manifest.splits.get(part)
        about = f" ({info.origin}, checksum {info.checksum})" if info else ""
        lines.append(f"{count:>11,}  {part}{about if count else ' (empty)'}")
    for reason, count in sorted(counts.dropped.items(), key=lambda item: -item[1]):
        lines.append(f"{count:>11,}  dropped: {reason}")
    for name, count in manifest.duc_trained_on.items():
        lines.append(f"{count:>11,}  left out of {name}: trained_on")
    if len(manifest.inputs) > 1:
        # The files that gave least, since a total hides one that gave nothing.
        poor = [file for file in manifest.inputs if 2 * sum(file.dropped.values()) >= file.read]
        poor.sort(key=lambda file: (file.read - sum(file.dropped.values())) / max(file.read, 1))
        for file in poor[:_MOST_FILES]:
            dropped = f", of which dropped: {format_counts(file.dropped)}" if file.read else ""
            lines.append(f"{file.name} has {file.read:,} rows{dropped}")
    return "\n".join(lines)


def format_counts(counts: Mapping[str, int]) -> str:
    """Counts by name on one line, such as "duplicate 3, no_text 1"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"
