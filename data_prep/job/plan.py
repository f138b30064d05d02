"""What every step of the job is given, and the notes that the steps pass on."""

from dataclasses import dataclass, field

from data_prep.corpora.base import RawCorpus
from data_prep.duc.overlap import DucOverlap
from data_prep.readers.records import FAULTS
from data_prep.scratch import Scratch
from nhg_core.redaction import printable, redact

# Working files in which the workers report to the launcher.
FAILURE = "failure.txt"
CHECKSUMS = "checksums.json"
TRAINED_ON = "trained-on.bin"  # from the launcher: what the model to start from has learnt
# Folders with an empty file for each such thing, from which the launcher tells the progress.
INPUTS_READ, SHARDS_PLANNED, CHUNKS_PLANNED = "inputs-read", "shards-planned", "chunks-planned"
ANNOTATED = "annotated"  # in `CHECKSUMS`, the prefix of the annotations' entries
TEXTS = "texts"  # likewise, of the untokenised texts, dates, sections and feedback

MAX_LOGGED_FAULTS = 20  # the damaged records whose locations the log gives
MAX_EXAMPLES = 3  # of each kind of furniture


@dataclass(frozen=True)
class JobPlan:
    """Everything that a step of the job needs to know. Each worker gets a pickled copy."""

    raw: RawCorpus
    duc: DucOverlap | None
    holdout: bool  # training needs all three splits, whatever the input brings
    validation_share: float
    test_share: float
    scratch: Scratch
    output: str
    annotations: tuple[str, ...] = ()  # the corpus's further columns
    annotate: tuple[str, ...] = ()  # those of them whose empty cells are filled
    approximate_graphs: bool = False  # the kind of its AMR graphs
    gate: bool = False  # hold out pairs for the promotion gate too
    given: tuple[str, ...] = ()  # the splits that come from inputs of their own
    root: str = ""  # the folder that holds every input shard, with its last slash
    by_date: bool = True  # a test set is held out from the latest dates, where there are dates
    near_duplicates: bool = False  # look for them, and keep them out of different splits
    list_dropped: bool = False
    sentences_as_context: bool = False  # an article's split follows its first sentence

    def stored_name(self, location: str) -> str:
        """A file's name as a corpus stores it, which stays the same if the input is moved."""
        return redact(location).removeprefix(self.root)


@dataclass
class InputBatch:
    """A run of consecutive records. Sorting batches by name gives the input's order."""

    name: str
    read: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    removed: dict[str, int] = field(default_factory=dict)  # articles, by kind of furniture
    examples: dict[str, list[str]] = field(default_factory=dict)  # likewise
    metadata: tuple[str, ...] = ()  # the optional columns in which a pair has a value
    is_detokenised: bool = False

    @property
    def input_shard(self) -> int:
        """The index of the input shard that it was read from."""
        return int(self.name.partition("-")[0])

    def drop(self, reason: str, location: str) -> None:
        """Count a dropped record, and note where it was if it is damaged."""
        self.dropped[reason] = self.dropped.get(reason, 0) + 1
        if reason in FAULTS and len(self.faults) < MAX_LOGGED_FAULTS:
            self.faults.append(f"{redact(location)} ({reason})")

    def count_removals(self, removals: tuple[tuple[str, str], ...]) -> None:
        """Count an article once for each kind of furniture, and keep the first few examples."""
        for kind, text in dict(reversed(removals)).items():
            self.removed[kind] = self.removed.get(kind, 0) + 1
            examples = self.examples.setdefault(kind, [])
            if len(examples) < MAX_EXAMPLES and (text := printable(redact(text))) not in examples:
                examples.append(text.encode(errors="replace").decode())


@dataclass(frozen=True)
class OutputShard:
    """One Parquet file of the corpus, and the batches that its rows come from."""

    split: str
    number: int
    batches: tuple[str, ...]
    metadata: tuple[str, ...] = ()  # the optional columns that the corpus has
    feedback: tuple[str, ...] = ()  # likewise

    @property
    def name(self) -> str:
        return f"{self.split}/part-{self.number:05}"
