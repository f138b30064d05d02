"""How scores are worded and rounded, the same in the terminal and on the page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from nhg_core.scoring.protocols import PROTOCOLS

SYSTEM_LABELS = {"lead": "Lead", "mle": "MLE", "mrt": "MRT"}
SET_LABELS = {"validation": "Validation", "test": "Test", "duc2004": "DUC2004"}

# With fewer items than this, a bootstrap interval is too narrow to trust.
FEW_ITEMS = 30

UNTRAINED_NOTE = (
    "Nothing was trained: this system follows rules, so MLE and MRT stand for the same headlines."
)


def is_trained(origin: Mapping[str, Any]) -> bool:
    return origin["parameters"] > 0


def describe_items(scores: Mapping[str, Any]) -> str:
    """For example `2,000 items (an even sample of 380,000)`."""
    items = f"{scores['items']:,} item{'' if scores['items'] == 1 else 's'}"
    total = scores.get("sample_of")
    return f"{items} (an even sample of {total:,})" if total else items


def describe_scoring(scores: Mapping[str, Any]) -> str:
    """For example `500 items, recall on the first 75 bytes`."""
    protocol, items = PROTOCOLS[scores["protocol"]], describe_items(scores)
    measure = "recall" if protocol.measure == "recall" else "F1"
    limit = f" on the first {protocol.max_bytes} bytes" if protocol.max_bytes else ""
    return f"{items}, {measure}{limit}{' on characters' if protocol.language == 'zh' else ''}"


def length_unit(scores: Mapping[str, Any]) -> str:
    return PROTOCOLS[scores["protocol"]].language.length_unit


def interval_text(interval: Sequence[float]) -> str:
    low, high = interval
    return f"{low:z.2f} to {high:z.2f}"


def difference_text(test: Mapping[str, Any]) -> str:
    return f"{test['difference']:+z.2f} (p={test['p_value']:.3f})"


def notes_of(scores: Iterable[Mapping[str, Any]]) -> list[str]:
    """The distinct caveats of the scores in one table."""
    return list(dict.fromkeys(it["note"] for it in scores if it.get("note")))
