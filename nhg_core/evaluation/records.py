"""The bases of evaluation's typed results, and the parts that runs and studies share."""

from collections.abc import Iterable
from typing import Any, Generic, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from nhg_core.scoring.rouge import METRICS

Value = TypeVar("Value")
Interval = tuple[float, float]  # the ends of a 95% interval


class ResultRecord(BaseModel):
    """A result that is stored as JSON, with its keys in the order of its fields.

    A field is left out while it has its default. So a key that is always stored has none.
    """

    model_config = ConfigDict(defer_build=True)  # most commands use few of the records

    def stored(self) -> dict[str, Any]:
        """The record as its file holds it."""
        return self.model_dump(exclude_defaults=True)


class BySystem(ResultRecord):
    """A record whose field `systems` is stored flat: each system's name is a key of its own."""

    @model_validator(mode="before")
    @classmethod
    def _gather_systems(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "systems" in data:
            return data
        return data | {"systems": {key: data[key] for key in data if key not in cls.model_fields}}

    @model_serializer(mode="wrap")
    def _flatten_systems(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for key, value in serialise(self).items():
            flat |= value if key == "systems" else {key: value}
        return flat


class ByMetric(ResultRecord, Generic[Value]):
    """One value for each of ROUGE-1, 2 and L."""

    rouge1: Value
    rouge2: Value
    rougeL: Value

    @classmethod
    def of(cls, values: Iterable[Any], **others: Any) -> Self:
        """The record for `values` in the order of METRICS, and any other fields."""
        return cls.model_validate(dict(zip(METRICS, values, strict=True)) | others)

    @property
    def by_metric(self) -> dict[str, Value]:
        """The three values, under the names in METRICS."""
        return {metric: getattr(self, metric) for metric in METRICS}


class Difference(ResultRecord):
    """A system's gain over another in one metric, with its two-sided paired bootstrap test."""

    difference: float
    interval: Interval
    p_value: float


class SupportComparison(ResultRecord):
    """The mean support of a candidate and of the model that it would replace, on the same items."""

    score: str  # as in `faithfulness.SetChecks`
    items: int
    candidate: float
    opponent: float

    def is_less_faithful(self, max_loss: float) -> bool:
        """The one rule by which a run keeps its untrained backbone, and the gate its live model."""
        return self.opponent - self.candidate > max_loss


class SystemReward(ResultRecord):
    """One system's mean reward on one set."""

    total: float
    parts: dict[str, float]  # those of the reward, and then the other measures


class RewardScores(ResultRecord):
    """The reward of each system that has a model."""

    weights: dict[str, float]  # by part; a penalty's is negative
    decides: bool  # whether the reward, and not mean ROUGE, chooses the run's model
    items: dict[str, int]  # by set
    sets: dict[str, dict[str, SystemReward]]  # by set, then by system

    def on_validation(self) -> dict[str, float]:
        """Each system's reward on the validation set, if there is one."""
        return {name: own.total for name, own in self.sets.get("validation", {}).items()}


def sample_of(size: int, total: int) -> int | None:
    """The size of the whole set where only a sample of it was used, and else None."""
    return total if size < total else None
