"""What a registry holds: a folder for each version, and a log that only grows."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from nhg_core.evaluation.records import SupportComparison
from nhg_core.storage.folders import FolderFormat

LOG = "log"  # 000001.json and so on, an Event each
VERSIONS = "versions"  # a folder each, which counts once an event names it
CHECKPOINTS = "checkpoints"
CHECKS = "checks"  # of the corpora that passed the data check
MODEL_FOLDER = "model"

# Format 2 adds the action `pruned`. A registry keeps format 1 until it is first pruned.
REGISTRY = FolderFormat(
    "registry", version=2, entries=frozenset({LOG, VERSIONS, CHECKPOINTS, CHECKS})
)

Status = Literal["live", "replaced", "rolled back", "turned down"]


class Recipe(BaseModel):
    """What, besides the corpus, decides the outcome of a run's training."""

    settings: str  # a digest
    code: str
    # With retrain.from_live: a digest of the data and of MLE's settings, and the version that
    # was live when they were first trained on.
    start_key: str | None = None
    start: int | None = None  # or the one that retrain.from_version names
    foreign_start: str | None = None  # the model of that version, if another registry holds it


class Version(BaseModel):
    """A stored model, and what it was trained on."""

    folder: str  # under VERSIONS
    digest: str  # of the model, without the record of its training
    corpus: str  # its fingerprint
    training_pairs: int
    stage: str
    parent: int | None  # the version whose weights it started from
    recipe: Recipe


class GateMetrics(BaseModel):
    """The measures of one system's headlines. ROUGE is in percent, and shares are from 0 to 1."""

    rouge1: float
    rouge2: float
    rougeL: float
    length_ratio: float
    repetition: float  # beyond the references'
    empty: float


class GateComparison(BaseModel):
    """The candidate against the champion on one set of articles."""

    candidate: GateMetrics
    opponent: GateMetrics  # the champion's
    difference: float  # in the mean of ROUGE-1, 2 and L
    interval: list[float]
    p_value: float
    signature: str


class RewardComparison(BaseModel):
    """The candidate against the live model, by the reward that the candidate was trained for."""

    difference: float  # in 100 times the mean reward
    interval: list[float]
    p_value: float


class GateReport(BaseModel):
    """What the gate measured for a candidate, and why it rejected it if it did."""

    against: int | None  # the live version, or None for the lead baseline
    gate: dict[str, Any]  # its settings
    articles: int = 0  # that were scored
    left_out: int = 0  # of those held out for the gate: seen by either model, or repeated
    comparison: GateComparison | None = None
    trusted: GateComparison | None = None  # on the articles of --trusted
    trusted_articles: int = 0
    trusted_left_out: int = 0
    earlier: GateComparison | None = None  # on those articles that the live model's corpus had too
    support: SupportComparison | None = None  # against a live model
    reward: RewardComparison | None = None  # likewise, for a candidate with a goal of its own
    objections: list[str] = []  # the reasons to reject; with none, the candidate goes live
    notes: list[str] = []  # caveats on either model's scores


class Event(BaseModel):
    """One entry of a registry's log."""

    action: Literal["promoted", "turned down", "rolled back", "pruned"]
    version: int
    added: Version | None = None  # in a version's first event
    evidence: GateReport | None = None  # None for what a person did
    by: str | None = None  # who gave the command, or started the run. NHG 0.1 recorded none
    reason: str | None = None
    run_id: str | None = None  # of the run that the gate decided in
    time: str = Field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)  # tells a writer its own event


class Decision(BaseModel):
    """What became of a run's model. The run folder keeps it."""

    version: int
    status: Status
    is_new: bool  # False if an earlier run's decision stands
    live: int | None
    model: str  # the version's model folder
    evidence: GateReport | None

    @property
    def outcome(self) -> Literal["promoted", "turned down", "nothing new"]:
        """What the run did to the registry."""
        if not self.is_new:
            return "nothing new"
        return "promoted" if self.status == "live" else "turned down"


class History:
    """The state of a registry, as its log gives it."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = list(events)
        self.versions: dict[int, Version] = {}
        self.pruned: set[int] = set()  # their models are deleted
        self._lives: list[int] = []  # a promotion adds one, and a rollback takes the last away
        self._actions: dict[int, Literal["promoted", "turned down", "rolled back"]] = {}
        for event in events:
            if event.added:
                self.versions[event.version] = event.added
            if event.version not in self.versions:
                raise ValueError(f"version {event.version} was never added")
            if event.action == "pruned":
                self.pruned.add(event.version)
            else:
                self._actions[event.version] = event.action
            if event.action == "promoted":
                self._lives.append(event.version)
            elif event.action in ("rolled back", "pruned"):
                self._lives = [number for number in self._lives if number != event.version]

    @property
    def live(self) -> int | None:
        """The number of the live version."""
        return self._lives[-1] if self._lives else None

    @property
    def earlier(self) -> list[int]:
        """The versions that one rollback after another would restore."""
        return list(dict.fromkeys(reversed(self._lives)))[1:]

    @property
    def previous(self) -> int | None:
        """The version that a rollback would restore."""
        return next(iter(self.earlier), None)

    def status(self, number: int) -> Status:
        """Where a version stands now."""
        action = self._actions[number]
        if action != "promoted":
            return action
        return "live" if number == self.live else "replaced"

    def evidence(self, number: int) -> GateReport | None:
        """The report of the gate's latest decision on a version."""
        reports = (event.evidence for event in reversed(self.events_of(number)))
        return next(filter(None, reports), None)

    def events_of(self, number: int) -> list[Event]:
        """All that has happened to a version, in order."""
        return [event for event in self.events if event.version == number]
