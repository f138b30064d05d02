"""What every reader yields."""

from typing import NamedTuple

from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations

# Reasons for dropping a sound record, which say nothing of the input's health.
OTHER_SPLIT = "other_split"  # its split comes from another input, or its input is for another split
LEFT_OUT = frozenset({OTHER_SPLIT, "duc_id", "duc_text"})


class Article(NamedTuple):
    """A headline with its text. `split` is set only where the input itself assigns one."""

    id: str
    headline: str
    body: str
    split: str | None = None
    annotations: Annotations = NO_ANNOTATIONS  # those that the input brings


class Dropped(NamedTuple):
    """A record that gives no pair: why, as counted in the manifest, and where, for the log."""

    reason: str
    place: str


class Pair(NamedTuple):
    """A source and its headline, as tokens as they were written, joined by spaces.

    The headline is empty only where the policy keeps unlabelled articles.
    """

    source: str
    headline: str
