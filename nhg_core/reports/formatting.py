"""How scores are worded and rounded, the same in the terminal and on the page."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from nhg_core.corpus.summary import format_counts
from nhg_core.evaluation.faithfulness import WORDS, SupportSummary
from nhg_core.evaluation.metrics import RowCounts, RunMetrics, SetScores
from nhg_core.evaluation.records import Difference, Interval, SystemReward
from nhg_core.evaluation.systems import REFERENCE
from nhg_core.models.origin import PairCounts
from nhg_core.scoring.protocols import PROTOCOLS

SET_LABELS = {"validation": "Validation", "test": "Test", "duc2004": "DUC2004"}

# With fewer items than this, a bootstrap interval is too narrow to trust.
FEW_ITEMS = 30


class ScoredSet(Protocol):
    """Any record that says how many items of a set were scored, and under which protocol."""

    @property
    def protocol(self) -> str: ...
    @property
    def items(self) -> int: ...
    @property
    def sample_of(self) -> int | None: ...


def describe_items(items: int, sample_of: int | None = None) -> str:
    """A count of items, such as `2,000 items (an even sample of 380,000)`."""
    count = f"{items:,} item{'' if items == 1 else 's'}"
    return f"{count} (an even sample of {sample_of:,})" if sample_of else count


def describe_measure(protocol_name: str) -> str:
    """What a protocol measures, such as `recall on the first 75 bytes`."""
    protocol = PROTOCOLS[protocol_name]
    measure = "recall" if protocol.measure == "recall" else "F1"
    limit = f" on the first {protocol.max_bytes} bytes" if protocol.max_bytes else ""
    if not protocol.is_official:
        return f"{measure} under the protocol {protocol.name}"
    return f"{measure}{limit}{' on characters' if protocol.unit == 'characters' else ''}"


def describe_scoring(scored: ScoredSet) -> str:
    """A set's size and measure, such as `500 items, recall on the first 75 bytes`."""
    return f"{describe_items(scored.items, scored.sample_of)}, {describe_measure(scored.protocol)}"


def metric_name(scored: ScoredSet) -> str:
    """ROUGE-1.5.5, where that script gives the set's scores, and else just ROUGE."""
    return PROTOCOLS[scored.protocol].metric_name


def length_unit(scored: ScoredSet) -> str:
    """What the set's headlines are counted in: words or characters."""
    return PROTOCOLS[scored.protocol].unit


def interval_text(interval: Interval) -> str:
    """An interval, such as `-0.52 to 1.10`."""
    low, high = interval
    return f"{low:z.2f} to {high:z.2f}"


def difference_text(test: Difference) -> str:
    """A difference with its p-value, such as `+1.20 (p=0.004)`."""
    return f"{test.difference:+z.2f} (p={test.p_value:.3f})"


def notes_of(scores: Iterable[SetScores]) -> list[str]:
    """The distinct caveats of the scores in one table."""
    return list(dict.fromkeys(own.note for own in scores if own.note))


def score_name(score: str) -> str:
    """What a support score is made from, in a few words."""
    return "words alone" if score == WORDS else "words and entailment"


def support_rows(metrics: RunMetrics, set_name: str) -> dict[str, SupportSummary]:
    """The support of each system on one set, then of the references. An old run has none."""
    rows = {name: scores.support for name, scores in metrics.on_set(set_name).items()}
    rows[REFERENCE] = metrics.reference_support.get(set_name)
    return {name: summary for name, summary in rows.items() if summary}


def pairs_text(pairs: PairCounts) -> str:
    """How many of the corpus's pairs training used, and why it left the others out."""
    return f"{pairs.used:,} used, {_left_out_text(pairs.left_out)}"


def rows_text(rows: RowCounts) -> str:
    """How many rows `nhg evaluate` read and scored, and why it left the others out."""
    text = f"{rows.read:,} read, {rows.scored:,} scored, {_left_out_text(rows.left_out)}"
    known = {name: count for name, count in rows.trained_on.items() if count}
    return f"{text}. Trained on by: {format_counts(known)}" if known else text


def _left_out_text(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    return f"{total:,} left out" + (f" ({format_counts(counts)})" if total else "")


def reward_rows(by_system: Mapping[str, SystemReward]) -> dict[str, list[float]]:
    """100 times each system's value, by the name of the part. The whole reward is under ""."""
    rewards = list(by_system.values())
    parts = {name: [100 * own.parts[name] for own in rewards] for name in rewards[0].parts}
    return {"": [100 * own.total for own in rewards]} | parts
