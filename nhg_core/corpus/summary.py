"""A corpus's summary for the terminal: what became of its input rows."""

from collections.abc import Iterator, Mapping

from nhg_core.corpus.format import REJECTED_COLUMNS, SPLITS, WEIGHT_COLUMN, CorpusManifest
from nhg_core.text.removals import KINDS
from nhg_core.text.tokenise import UNK

_MOST_FILES = 5
_HIGH_UNK_SHARE = 0.2  # of the tokens of training headlines
_EXAMPLE_CHARACTERS = 85


def counts_text(manifest: CorpusManifest) -> str:
    """A table of the rows read, kept by split and dropped by reason, then the poorest files."""
    counts = manifest.counts
    lines = [f"{counts.read:>11,}  read"]
    for part in dict.fromkeys([*SPLITS, *counts.kept]):
        count, info = counts.kept.get(part, 0), manifest.splits.get(part)
        about = f" ({info.description}, checksum {info.checksum})" if info else ""
        lines.append(f"{count:>11,}  {part}{about if count else ' (empty)'}")
    for reason, count in sorted(counts.dropped.items(), key=lambda item: -item[1]):
        lines.append(f"{count:>11,}  dropped: {reason}")
    for name, count in manifest.duc_trained_on.items():
        lines.append(f"{count:>11,}  left out of {name}: trained_on")
    if count := manifest.near_duplicates or 0:
        lines.append(f"{count:>11,}  near-duplicates, none of them across two splits")
    for column, noun in (WEIGHT_COLUMN, "a weight"), (REJECTED_COLUMNS[0], "a rejected headline"):
        if count := manifest.feedback_pairs.get(column, 0):
            lines.append(f"{count:>11,}  pairs with {noun}")
    if len(manifest.inputs) > 1:
        # The files that gave least, since a total hides one that gave nothing.
        poor = [file for file in manifest.inputs if 2 * sum(file.dropped.values()) >= file.read]
        poor.sort(key=lambda file: (file.read - sum(file.dropped.values())) / max(file.read, 1))
        for file in poor[:_MOST_FILES]:
            dropped = f", of which dropped: {format_counts(file.dropped)}" if file.read else ""
            lines.append(f"{file.name} has {file.read:,} rows{dropped}")
    return "\n".join(lines)


def statistics_text(manifest: CorpusManifest) -> str:
    """The paper's Table 2 with the share of `<unk>`, then what cleaning removed, with examples."""
    blocks = ("\n".join(lines(manifest)) for lines in (_token_table, _removals))
    return "\n\n".join(filter(None, blocks))


def _token_table(manifest: CorpusManifest) -> Iterator[str]:
    rows = {split: info.tokens for split, info in manifest.splits.items() if info.tokens}
    if rows:
        yield f"{'':22}{'mean tokens':>20}{f'share of {UNK}':>20}"
        yield f"{'':11}{'pairs':>11}" + 2 * f"{'source':>10}{'headline':>10}"
    for split, row in rows.items():
        yield (
            f"{split:11}{row.pairs:>11,}{row.mean_source_tokens:>10.2f}"
            f"{row.mean_headline_tokens:>10.2f}"
            f"{row.source_unk_share:>10.1%}{row.headline_unk_share:>10.1%}"
        )
    if "train" in rows and (share := rows["train"].headline_unk_share) >= _HIGH_UNK_SHARE:
        least = manifest.settings.get("min_count") or 1
        remedy = f"Add articles, or lower --min-count from {least}"
        yield (
            f"{share:.0%} of the tokens of training headlines are {UNK}, and only a model that "
            f"copies can write those. {remedy if least > 1 else 'Prepare the raw text instead'}."
        )
    if manifest.detokenised:
        first, *others = manifest.detokenised
        more = f" and {len(others):,} more" if others else ""
        yield f"source_text and headline_text are detokenised: {first}{more} had only tokens."


def _removals(manifest: CorpusManifest) -> Iterator[str]:
    if manifest.removed:
        yield "Articles from which cleaning removed"
    for kind, removed in manifest.removed.items():
        yield f"{removed.articles:>11,}  {KINDS.get(kind, kind)}"
        for example in removed.examples:
            cut = "..." if len(example) > _EXAMPLE_CHARACTERS else ""
            yield f"{'':15}{example[:_EXAMPLE_CHARACTERS]}{cut}"


def format_counts(counts: Mapping[str, int]) -> str:
    """Counts by name on one line, such as "duplicate 3, no_text 1"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"
