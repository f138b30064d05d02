"""The records of a corpus job: an article as it was read, a dropped record, and a pair."""

from typing import NamedTuple

from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations

# Reasons for dropping a damaged record.
MALFORMED = "malformed"
TOO_LARGE = "too_large"
CUT_SHORT = "cut_short"  # the file ends inside this record
EMPTY_FILE = "empty_file"  # a table without records, in a zip or tar
BAD_WEIGHT = "bad_weight"  # negative, or not a number
FAULTS = frozenset({MALFORMED, TOO_LARGE, CUT_SHORT, EMPTY_FILE, BAD_WEIGHT})

# Reasons for dropping a sound record, which say nothing of the input's health.
OTHER_SPLIT = "other_split"  # its split comes from another input, or its input is for another split
NOT_PUBLISHED = "not_published"  # a draft, private post, page or attachment of a blog's export
LEFT_OUT = frozenset({OTHER_SPLIT, NOT_PUBLISHED, "duc_id", "duc_text"})


class Article(NamedTuple):
    """A headline with its text. `split` is set only where the input itself assigns one."""

    id: str
    headline: str
    body: str
    split: str | None = None
    date: str = ""  # in UTC, as 2019-05-03T14:00:00, which sorts as text
    section: str = ""
    weight: str = ""  # as the corpus stores it
    rejected: str = ""  # a headline that an editor turned down for this one
    annotations: Annotations = NO_ANNOTATIONS  # those that the input brings


class Dropped(NamedTuple):
    """A record that gives no pair: why, as counted in the manifest, and where, for the log."""

    reason: str
    location: str


class Pair(NamedTuple):
    """A source and its headline, each as tokens joined by spaces, in their own case and digits.

    The headline is empty only where the policy keeps unlabelled articles.
    """

    source: str
    headline: str
    source_text: str = ""  # cleaned, but as written and untokenised
    headline_text: str = ""
    removals: tuple[tuple[str, str], ...] = ()  # the kind and text of what cleaning removed
    rejected: str = ""  # as `headline`
    rejected_text: str = ""
