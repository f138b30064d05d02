"""Where a model came from: the `origin` of its manifest, as a typed record."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from nhg_core.errors import InputError
from nhg_core.models.format import MODEL

_APPROXIMATE_GRAPHS = (
    "The model reads approximate AMR graphs, derived by rule from a dependency parse. "
    "An AMR parser's graphs may give other scores."
)


class _OriginRecord(BaseModel):
    """A stored record. Keys that a folder lacks stay absent, and unknown ones are kept."""

    model_config = ConfigDict(extra="allow")

    def stored(self) -> dict[str, Any]:
        """The record as a manifest holds it."""
        return self.model_dump(exclude_unset=True)


class BackboneOrigin(_OriginRecord):
    """The pretrained network that a model was fine-tuned from."""

    name: str
    note: str | None = None  # a caveat for every score, such as what its pretraining saw
    commit: str | None = None  # on the hub


class ValidationPoint(_OriginRecord):
    """One validation during training: a point of the learning curves."""

    step: int = 0
    loss: float | None = None  # the mean since the point before
    score: float = 0.0  # the mean of ROUGE-1, 2 and L or, with `reward_parts`, 100 times the reward
    mean_words: float = 0.0
    minutes: float = 0.0
    reward_parts: dict[str, float] = {}  # of MRT: the mean of each
    candidates: dict[str, float] = {}  # of MRT: their statistics since the point before


class EarlierSoftware(_OriginRecord):
    """The versions that trained a model up to a step, where others resumed it."""

    until_step: int
    software: dict[str, str] | None = None


class PairCounts(_OriginRecord):
    """The training pairs whose source bears out their headline, and the others."""

    used: int
    left_out: dict[str, int] = {}  # by reason
    usual_length: int | None = None  # the characters within which three in four used ones stay
    small_words: list[str] | None = None  # of the used ones' title case, if most are in one


class Origin(_OriginRecord):
    """How a model was trained, and on what. The default is a model that was never trained."""

    objective: str = ""  # "mle", "mrt" or "untrained"
    corpus: str = ""  # its fingerprint
    seed: int = 0
    code_version: str = ""
    device: str = ""
    precision: str = ""
    processes: int = 1
    threads: int | None = None  # on a CPU
    parameters: int = 0
    settings: dict[str, Any] = {}  # of the stage, under the names of the release that trained it
    validated_on: list[str] = []
    left_out: dict[str, int] = {}  # by set, the items that a parent had trained on
    pairs: PairCounts | None = None  # of a model that reads text as written
    approximate_graphs: bool = False  # the kind of AMR graph that it learnt from, and is given
    has_own_goal: bool = False  # whether MRT trained for more than ROUGE can show
    best_step: int = 0
    steps: int = 0
    step_limit: int | None = None  # as it was sized to the machine
    stopped_by: str = ""
    history: list[ValidationPoint] = []
    backbone: BackboneOrigin | None = None
    tuning: dict[str, Any] | None = None
    parent: "Origin | None" = None  # of the model that training started from
    recipe: str | None = None  # a digest of all that decided the weights
    software: dict[str, str] | None = None
    earlier_software: list[EarlierSoftware] = []

    @property
    def is_trained(self) -> bool:
        """Whether the model has weights. A rule-based system has none."""
        return self.parameters > 0

    @property
    def has_learnt(self) -> bool:
        """Whether training has changed the model, in this stage or an earlier one."""
        return self.best_step > 0 or bool(self.parent and self.parent.has_learnt)

    @property
    def note(self) -> str | None:
        """The caveat that goes beside every score of the model."""
        if self.approximate_graphs:
            return _APPROXIMATE_GRAPHS
        return self.backbone.note if self.backbone else None


def read_origin(model_url: str) -> Origin:
    """Read the origin in a model folder's manifest. This needs no torch."""
    try:
        return Origin.model_validate(MODEL.read_manifest(model_url).get("origin") or {})
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"the model folder {model_url} is damaged: origin.{key}") from None
