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

# Optional strings about the source. All splits have the same ones, though a cell may be empty.
ANNOTATION_COLUMNS = Annotations._fields

# The optional part that holds articles without headlines, and its columns before any annotations.
UNLABELLED = "unlabelled"
UNLABELLED_COLUMNS = ("id", "source", "source_written")

# Optional parts with the columns of a split. Only the promotion gate reads them.
GATE, TRUSTED = "gate", "trusted"
SCORED = ("validation", "test", GATE, TRUSTED)
PARTS = (*SPLITS, UNLABELLED, GATE, TRUSTED)

# `ledger/*.arrow`, in name order; see `nhg_core.corpus.ledger`. A corpus may have none.
LEDGER = "ledger"

# `duc/<set>.jsonl` has a line {"source": "tokens as written", "references": [...]} per document,
# with a further key for each annotation.
DUC_FOLDER = "duc"
DUC_SETS = ("duc2003", "duc2004")

CORPUS = FolderFormat("corpus", version=1, entries=frozenset({*PARTS, DUC_FOLDER, LEDGER}))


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


class SplitInfo(BaseModel):
    """What tells one test set from another, such as Gigaword's test months from the 1,951 pairs."""

    origin: str
    checksum: str  # of the split's rows, in order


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


def read_corpus_manifest(url: str) -> CorpusManifest:
    """Read a corpus's manifest. A missing or damaged one is an `InputError`."""
    try:
        return CorpusManifest.model_validate(CORPUS.read_manifest(url))
    except ValidationError:
        raise InputError(f"{url}/{MANIFEST} is damaged: prepare the corpus again") from None
