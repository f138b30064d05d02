"""The settings of training (`seed`, `mle.`, `mrt.`), and which settings each stage depends on."""

from collections import defaultdict
from collections.abc import Mapping
from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from nhg_core.config import Config, dotted_keys, listed
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import MAX_BEAM, DecodeConfig, TuneConfig
from nhg_core.runtime import RuntimeConfig

Fraction = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1, le=10_000)]

OVERLAP_REWARDS = ("rouge1", "rouge2", "rougeL", "rouge-score", "bleu", "chrf")
REWARDS = (*OVERLAP_REWARDS, "support", "length", "novelty")


# These fit the work to a machine, and a resumed run may well be on another. At most they change
# rounding and dropout masks, so no recipe counts them.
_MACHINE_KEYS = {
    *("runtime.device", "runtime.processes", "decode.batch_size", "mrt.candidate_budget"),
    *("mle.checkpoint_minutes", "mrt.checkpoint_minutes"),
}


class StageConfig(Config):
    """The keys that `mle.` and `mrt.` both have."""

    optimizer: Literal["adadelta", "adam"] = "adadelta"
    """The optimiser: AdaDelta, as in the paper, or Adam."""
    learning_rate: PositiveFloat = 1.0
    """The optimiser's learning rate, which stays constant."""
    clip_norm: PositiveFloat = 1.0
    """The gradient is clipped to this norm."""
    dropout: Fraction = 0.0
    """The dropout rate on embeddings and states. MRT samples without it, and scores with it."""
    average: Fraction = 0.0
    """The decay of a moving average of the weights, which is then what is validated and saved.
    0 keeps no average."""
    batch_size: Count = 80
    """The number of sources in each update, over all processes."""
    max_steps: NonNegativeInt = 1_000_000
    """The stage ends after this many updates, unless another limit comes first.
    `mrt.max_steps=0` skips MRT."""
    max_epochs: PositiveInt | None = None
    """The stage ends after this many passes over the training pairs. `null` sets no limit."""
    steps_per_cpu: PositiveInt | None = None
    """On a CPU, the stage ends after this many updates for each core that it may use, or twice as
    many in bfloat16. That [sizes the stage to the machine](training.md#the-preset-news). A GPU has
    no such limit, and neither does `null`."""
    min_overlap: Annotated[float, Field(ge=0, le=1)] = 0.0
    """With `model.as_written`, a pair is [trained on](training.md#the-preset-news) only if the
    source has this share of the headline's content words, and the headline gets no warning. 0
    trains on all pairs."""
    max_minutes: PositiveFloat | None = None
    """The stage ends after this many minutes, and so at another step each time, whatever the seed.
    `null` sets no limit."""
    checkpoint_steps: PositiveInt = 5_000
    """The number of steps between validations. The weights of the best validation are kept."""
    checkpoint_minutes: PositiveFloat = 5.0
    """The minutes between [saved checkpoints](training.md#checkpoints-and-resuming), apart from
    those at validations."""
    patience: PositiveInt = 10
    """The stage ends after this many validations without a better score."""
    stop_on: Literal["duc2003", "validation", "both"] = "duc2003"
    """The sets that [early stopping](training.md#early-stopping) follows. Without DUC, it follows
    the validation set."""
    validation_size: PositiveInt = 2_000
    """At most this many items of each set are decoded at a validation."""
    deterministic: bool = False
    """On a GPU, use slower kernels with which a seed repeats its result, as it always does on a
    CPU."""


class MleConfig(StageConfig):
    """The `mle.` settings: maximum likelihood training."""

    label_smoothing: Fraction = 0.0
    """The share of the loss that is spread over the whole vocabulary."""
    unlabelled: Annotated[int, Field(ge=0, le=10_000)] = 0
    """The number of articles without headlines that [`asc-fsc`](systems.md#presets) adds to each
    batch."""


class MrtConfig(StageConfig):
    """The `mrt.` settings: minimum risk training."""

    batch_size: Count = 1
    """The number of sources in each update, over all processes."""
    candidates: Literal["samples", "beam", "varied"] = "samples"
    """Where [candidate headlines](mrt.md#candidates) come from: sampling, as in the paper, a plain
    beam search, or the most `varied` of those that decoding finds."""
    samples: Annotated[int, Field(ge=1, le=100_000)] = 100
    """The number of candidates for each source. Unless they are sampled, it is the beam's width
    too, and at most 1,000."""
    include_reference: bool = True
    """Whether the reference headline is among the candidates."""
    length_penalty: Annotated[float, Field(ge=0, le=2)] = 0.0
    """The power of its length by which a candidate's log-probability is divided. At 1 its score is
    the mean over its tokens."""
    scale_costs: bool = False
    """Whether each source's costs are scaled to run from 0 to 1, so that sources count alike."""
    sharpness: PositiveFloat = 0.005
    """The paper's ε. Each candidate's probability is raised to this power before normalising."""
    temperature: PositiveFloat = 1.0
    """The temperature of sampling. A value under 1 favours likely words."""
    max_length_ratio: Annotated[float, Field(ge=1, le=10)] = 1.5
    """A sample is at most this many times as long as its reference."""
    reward: Annotated[tuple[str, ...], Field(min_length=1)] = ("rouge1",)
    """The [parts](mrt.md#the-reward) whose mean is a candidate's reward: any of `rouge1`, `rouge2`,
    `rougeL`, `rouge-score`, `bleu`, `chrf`, `support`, `length`, `novelty` and your own
    `module:function`. A part may have a weight, as in `0.5*support`."""
    length_window: tuple[NonNegativeInt, PositiveInt] = (40, 70)
    """The fewest and the most characters for which the part `length` gives its whole reward."""
    measure: Literal["recall", "f"] = "recall"
    """Whether `rouge1`, `rouge2` and `rougeL` reward recall or the F-measure."""
    beta: Annotated[float, Field(gt=0, le=100)] = 1.0
    """The β of that F-measure (equation 6). A value over 1 favours recall, and so longer
    headlines."""
    repeat_cost: NonNegativeFloat = 0.0
    """The penalty that is taken from the reward for each repeated word."""
    unsupported_cost: NonNegativeFloat = 0.0
    """The penalty that is taken from the reward for each content word that neither the source nor
    the reference has."""
    mle_weight: NonNegativeFloat = 0.0
    """The weight with which the reference's negative log-likelihood per word is added to the risk,
    which keeps the model nearer to what MLE taught it. The term is also multiplied by
    `mrt.sharpness`, so useful weights lie between 0.1 and 1."""
    kl_weight: NonNegativeFloat = 0.0
    """The weight of the KL divergence from the starting model, per token of the candidates. It
    keeps a pretrained model's grammar, and costs one more forward pass."""
    preference_weight: NonNegativeFloat = 1.0
    """The weight of the loss that favours a chosen headline over a [rejected
    one](mrt.md#editors-feedback), where the corpus has such."""
    candidate_budget: Annotated[int, Field(ge=1, le=10**9)] = 256
    """At most this many candidates are in memory at once. This changes neither the samples nor,
    without dropout, the gradient."""

    @property
    def reward_weights(self) -> dict[str, float]:
        """The weight of each part of the reward. A name that is given twice counts twice."""
        weights = defaultdict[str, float](float)
        for name, weight in map(_weighted_part, self.reward):
            weights[name] += weight
        return {name: weight for name, weight in weights.items() if weight}

    @property
    def reward_functions(self) -> list[str]:
        """The parts of the reward that are a user's own code."""
        return [name for name in self.reward_weights if name not in REWARDS]

    @property
    def has_own_goal(self) -> bool:
        """Whether the reward asks for more than overlap with the reference, which ROUGE shows."""
        weights = self.reward_weights.items()
        return any(name not in OVERLAP_REWARDS or weight < 0 for name, weight in weights)

    @field_validator("reward", "length_window", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return listed(value)

    @field_validator("reward")
    @classmethod
    def _has_known_parts(cls, parts: tuple[str, ...]) -> tuple[str, ...]:
        if not cls.model_construct(reward=parts).reward_weights:
            raise ValueError("give some part a weight other than 0")
        return parts

    @field_validator("length_window")
    @classmethod
    def _is_in_order(cls, window: tuple[int, int]) -> tuple[int, int]:
        if window[0] > window[1]:
            raise ValueError("give the fewest characters first, as in 40,70")
        return window

    @model_validator(mode="after")
    def _has_candidates_to_compare(self) -> Self:
        if self.samples + self.include_reference < 2:
            raise ValueError("one candidate gives no gradient: raise samples")
        if self.candidates != "samples" and self.samples > MAX_BEAM:
            raise ValueError(f"a beam holds at most {MAX_BEAM:,} candidates: lower samples")
        return self


def _weighted_part(text: str) -> tuple[str, float]:
    """Read `NAME` or `WEIGHT*NAME`."""
    factor, star, name = (part.strip() for part in text.rpartition("*"))
    try:
        weight = float(factor) if star else 1.0
    except ValueError:
        raise ValueError("put a weight before its part, as in 0.5*support") from None
    if not isfinite(weight):
        raise ValueError(f"the weight of {name} must be a finite number")
    module, _, function = name.partition(":")
    if name not in REWARDS and not all(map(str.isidentifier, f"{module}.{function}".split("."))):
        raise ValueError(
            f"{name!r} is no part: choose among {', '.join(REWARDS)}, or name your own as "
            "module:function. A weight is written as in 0.5*support"
        )
    if module.endswith(".py"):
        raise ValueError(f"name the module, and not its file: {name.replace('.py:', ':')}")
    return name, weight


class TrainingConfig(Config):
    """All the settings from which a model is trained and tuned."""

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    """The seed of the initial weights, the order of the pairs, dropout and sampling."""
    runtime: RuntimeConfig = RuntimeConfig()
    """Where, and in which precision, the network runs."""
    model: ModelConfig = ModelConfig()
    """The network. A stage that starts from another model takes these keys from that model."""
    mle: MleConfig = MleConfig()
    """The first stage of training: maximum likelihood."""
    mrt: MrtConfig = MrtConfig()
    """The second stage of training: minimum risk."""
    decode: DecodeConfig = DecodeConfig()
    """How headlines are searched for. A model stores these keys, and the flags of `nhg generate`
    override them. A stage that starts from another model stores its own, so give both stages the
    same preset. Validation searches with them, so most of them steer early stopping."""
    tune: TuneConfig = TuneConfig()
    """The `decode.` values to [try after training](training.md#tuning-the-search)."""

    def stage(self, objective: str) -> StageConfig:
        """The settings of the stage "mle" or "mrt"."""
        return self.mrt if objective == "mrt" else self.mle

    def for_training(self, objective: str) -> dict[str, Any]:
        """The settings that a stage's weights can depend on, by group and ready for JSON.

        Read back as a `TrainingConfig`, they give the same weights, and switch tuning off.
        """
        groups = {"seed", "runtime", objective, *(["model"] if objective == "mle" else [])}
        values = self.model_dump(mode="json", include=groups)
        # Validation searches with the `decode.` keys, and early stopping follows its score.
        unread = {"batch_size"}
        has_own_length = self.decode.max_bytes or self.decode.target_bytes
        if has_own_length or self.stage(objective).stop_on == "validation":
            unread.add("duc_min_words")
        if not self.decode.max_bytes:
            unread.add("length_control")
        # With `at_checkpoints`, each validation tries the listed rankings in place of `decode`'s.
        rankings = {"length_penalty", "selection"} if self.tune.at_checkpoints else set()
        if objective == "mle":  # MRT ranks its candidates by them, and may have a goal of its own
            unread |= {key for key in rankings if getattr(self.tune, key)}
        values["decode"] = self.decode.model_dump(mode="json", exclude=unread)
        values["tune"] = self.tune.model_dump(mode="json", include={"at_checkpoints", *rankings})
        values["tune"]["size"] = 0
        return values

    def for_tuning(self) -> dict[str, Any]:
        """The settings that turn trained weights into the finished model, by group."""
        return {
            "runtime": self.runtime.model_dump(mode="json", include={"device"}),
            "decode": self.decode.model_dump(mode="json"),
            "tune": self.tune.model_dump(mode="json", exclude={"at_checkpoints"})
            if self.has_tuning
            else {"size": 0},
        }

    @property
    def has_tuning(self) -> bool:
        """Whether there is any decoding setting to try."""
        tune = self.tune
        fits_weights = tune.extractive_rounds and self.decode.extractive is None
        has_trials = fits_weights or tune.length_penalty or tune.selection or tune.duc_min_words
        return bool(tune.size and has_trials)


def result_keys(groups: Mapping[str, Any]) -> dict[str, Any]:
    """Settings by dotted key, without those that only fit the work to a machine."""
    return {key: value for key, value in dotted_keys(groups).items() if key not in _MACHINE_KEYS}
