"""What a corpus folder holds. Writers and readers both build on this."""

from typing import Any

from pydantic import BaseModel, ValidationError

from nhg_core.annotation.record import Annotations
from nhg_core.errors import InputError
from nhg_core.storage.folders import FolderFormat
from nhg_core.storage.inventory import MANIFEST
from nhg_core.text.config import TextConfig

SPLITS = ("train", "validation", "test")

# All are strings. The `_written` columns hold the same tokens as they were written, one for one.
COLUMNS = ("id", "source", "headline", "source_written", "headline_written")

# The opening and the headline as written, untokenised. A corpus of NHG 0.1 lacks them.
TEXT_COLUMNS = ("source_text", "headline_text")

# Each is there if any row has a value. A date is in UTC, as 2019-05-03T14:00:00, or empty.
METADATA_COLUMNS = ("date", "section")

# Editors' feedback. All splits have a column if any row has a value; other rows have "".
WEIGHT_COLUMN = "weight"  # a finite float that is not negative, as `repr` writes it
REJECTED_COLUMNS = ("rejected_written", "rejected_text")  # as `headline_written`, `headline_text`
FEEDBACK_COLUMNS = (WEIGHT_COLUMN, *REJECTED_COLUMNS)

# Optional strings about the source. All splits have the same ones, though a cell may be empty.
ANNOTATION_COLUMNS = Annotations._fields

# The optional part that holds articles without headlines, and its columns before any annotations.
UNLABELLED = "unlabelled"
UNLABELLED_COLUMNS = ("id", "source", "source_written", "source_text")

# Optional parts with the columns of a split. Only the promotion gate reads them.
GATE, TRUSTED = "gate", "trusted"
# They may have this column too: more of the article than `source_text`, or else empty. With it the
# gate can judge a live model that reads more sentences than the corpus keeps.
STORY_COLUMN, STORY_SENTENCES = "story_text", 10
SCORED = ("validation", "test", GATE, TRUSTED)
PARTS = (*SPLITS, UNLABELLED, GATE, TRUSTED)

# `ledger/*.arrow`, in name order; see `nhg_core.corpus.ledger`. A corpus may have none.
LEDGER = "ledger"

# `duc/<set>.jsonl` has a line {"source": "tokens as written", "references": [...]} per document,
# with a further key for each annotation.
DUC_FOLDER = "duc"
DUC_SETS = ("duc2003", "duc2004")

DROPPED = "dropped.csv"  # on request: a line for each dropped record

CORPUS = FolderFormat(
    "corpus",
    version=1,
    entries=frozenset({*PARTS, DUC_FOLDER, LEDGER, DROPPED}),
    extras=frozenset({DROPPED}),
)

# Origins of a split. One that is just held out is chosen at random, by a hash of each source.
CARRIED_OVER, HELD_OUT, HELD_OUT_BY_DATE = "carried over", "held out", "held out by date"


class Counts(BaseModel):
    """How many input rows were read, and how many were kept and dropped."""

    read: int
    kept: dict[str, int]  # by split; other parts are listed only if they have rows
    dropped: dict[str, int]  # by reason


class FileCounts(BaseModel):
    """What one file gave, before the decisions that take the whole corpus."""

    name: str
    read: int
    dropped: dict[str, int]  # by reason
    is_given: bool = False  # for one split, beside the main input
    revision: str | None = None  # the commit of a data set on the hub


class TokenCounts(BaseModel):
    """A split's row of Table 2 of Ayana et al. (2017), and how much of it is `<unk>`."""

    pairs: int
    mean_source_tokens: float
    mean_headline_tokens: float
    source_unk_share: float  # of its tokens, from 0 to 1
    headline_unk_share: float


class Removed(BaseModel):
    """One kind of furniture that cleaning took out of the articles."""

    articles: int
    examples: list[str]


class SplitInfo(BaseModel):
    """What tells one test set from another, such as Gigaword's test months from the 1,951 pairs."""

    origin: str
    checksum: str  # of the split's rows, in order
    since: str | None = None  # its first day, if it was held out by date
    tokens: TokenCounts | None = None  # NHG 0.1 stored none

    @property
    def description(self) -> str:
        """How the split was made, in words."""
        if self.since:
            return f"{self.origin}, from {self.since}"
        return f"{HELD_OUT} at random" if self.origin == HELD_OUT else self.origin


class CorpusManifest(BaseModel):
    """A corpus's `manifest.json`: how it was made, and what it holds."""

    fingerprint: str  # of the rows and the text settings
    text: TextConfig
    settings: dict[str, Any]  # of the job that made the corpus
    counts: Counts
    splits: dict[str, SplitInfo] = {}  # those with rows; an empty split has no folder
    duc_trained_on: dict[str, int] = {}  # by set: documents left out, as a parent had learnt them
    inputs: list[FileCounts] = []
    # Training pairs whose source is in validation or test too. Release 0.1 kept such pairs.
    training_overlap: int = 0
    annotations: list[str] = []  # which of ANNOTATION_COLUMNS it has
    metadata: list[str] = []  # which of METADATA_COLUMNS it has
    feedback: list[str] = []  # which of FEEDBACK_COLUMNS it has
    feedback_pairs: dict[str, int] = {}  # for each of those, the pairs that have a value
    detokenised: list[str] = []  # the inputs that had only tokens to make TEXT_COLUMNS from
    removed: dict[str, Removed] = {}  # by kind
    # Pairs that repeat an earlier one's story in other words. None where they were not looked for.
    near_duplicates: int | None = None


def read_corpus_manifest(url: str) -> CorpusManifest:
    """Read a corpus's manifest. A missing or damaged one is an `InputError`."""
    try:
        return CorpusManifest.model_validate(CORPUS.read_manifest(url))
    except ValidationError:
        raise InputError(f"{url}/{MANIFEST} is damaged: prepare the corpus again") from None
