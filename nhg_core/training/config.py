"""The settings of training: `seed`, and the `mle.` and `mrt.` keys."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from nhg_core.config import Config, listed
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import MAX_BEAM, DecodeConfig, TuneConfig
from nhg_core.runtime import RuntimeConfig

Fraction = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=10_000)]
RewardName = Literal["rouge1", "rouge2", "rougeL", "rouge-score", "bleu", "chrf"]


class StageConfig(Config):
    optimizer: Literal["adadelta", "adam"] = "adadelta"
    learning_rate: PositiveFloat = 1.0
    clip_norm: PositiveFloat = 1.0
    dropout: Fraction = 0.0
    average: Fraction = 0.0  # decay of a moving average of the weights, which is what is kept
    batch_size: Count = 80  # sources per update, over all processes
    max_steps: NonNegativeInt = 1_000_000
    max_epochs: PositiveInt | None = None
    max_minutes: PositiveFloat | None = None  # ends at another step each time, whatever the seed
    checkpoint_steps: PositiveInt = 5_000  # between validations; the best checkpoint is kept
    checkpoint_minutes: PositiveFloat = 5.0  # between saves, where validations are further apart
    patience: PositiveInt = 10  # checkpoints without a gain before training stops
    stop_on: Literal["duc2003", "validation", "both"] = "duc2003"  # validation without DUC
    validation_size: PositiveInt = 2_000  # at most so many items of a set at each checkpoint
    deterministic: bool = False  # on a GPU, slower kernels with which a seed repeats, as on a CPU


class MleConfig(StageConfig):
    label_smoothing: Fraction = 0.0
    unlabelled: Annotated[int, Field(ge=0, le=10_000)] = 0  # bare articles added to each batch


class MrtConfig(StageConfig):
    batch_size: Count = 1
    candidates: Literal["samples", "beam"] = "samples"  # with the beam, `samples` is its width
    samples: Annotated[int, Field(ge=1, le=100_000)] = 100
    include_reference: bool = True
    sharpness: PositiveFloat = 0.005  # the paper's epsilon
    temperature: PositiveFloat = 1.0
    max_length_ratio: Annotated[float, Field(ge=1, le=10)] = 1.5  # of a sample to its reference
    reward: Annotated[tuple[RewardName, ...], Field(min_length=1)] = ("rouge1",)  # their mean
    measure: Literal["recall", "f"] = "recall"
    beta: Annotated[float, Field(gt=0, le=100)] = 1.0  # of F (equation 6): over 1 favours recall
    repeat_cost: NonNegativeFloat = 0.0  # taken from the reward for each repeated word
    unsupported_cost: NonNegativeFloat = 0.0  # for each that neither source nor reference has
    mle_weight: NonNegativeFloat = 0.0  # of the reference's likelihood, beside the risk
    candidate_budget: Annotated[int, Field(ge=1, le=10**9)] = 256  # candidates in memory at once

    @field_validator("reward", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return listed(value)

    @model_validator(mode="after")
    def _has_candidates_to_compare(self) -> Self:
        if self.samples + self.include_reference < 2:
            raise ValueError("one candidate gives no gradient: raise samples")
        if self.candidates == "beam" and self.samples > MAX_BEAM:
            raise ValueError(f"a beam holds at most {MAX_BEAM:,} candidates: lower samples")
        return self


class TrainingConfig(Config):
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    runtime: RuntimeConfig = RuntimeConfig()
    model: ModelConfig = ModelConfig()
    mle: MleConfig = MleConfig()
    mrt: MrtConfig = MrtConfig()
    decode: DecodeConfig = DecodeConfig()
    tune: TuneConfig = TuneConfig()
