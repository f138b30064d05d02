"""How headlines are searched for: the `decode.` settings, which a model stores, and `tune.`."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from nhg_core.config import Config, listed

MAX_BEAM = 1_000
MAX_WORDS = 200
_DUC_BYTES = 75

Words = Annotated[int, Field(ge=1, le=MAX_WORDS)]
Penalty = Annotated[float, Field(ge=0, le=10)]
Bytes = Annotated[int, Field(ge=1, le=1_000_000)]
Weight = Annotated[float, Field(ge=-100, le=100)]
LengthControl = Literal["limit", "fixlen", "fixrng"]
Selection = Literal["likeliest", "mbr"]


class DecodeConfig(Config):
    """How headlines are searched for.

    These settings are stored with the model, and the flags of `nhg generate` override them. A stage
    that starts from another model stores its own, so give both stages the same preset.
    """

    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 10
    """The number of hypotheses that beam search keeps. 1 is greedy search."""
    min_words: Words = 1
    """The fewest words in a headline."""
    max_words: Words = 30
    """The most words in a headline."""
    max_bytes: Bytes | None = None
    """The most bytes in a headline as printed, in UTF-8. `null` sets no limit."""
    max_chars: Bytes | None = None
    """The most characters in a headline as printed, spaces included. `null` sets no limit. It does
    not apply to benchmark text."""
    length_control: LengthControl = "limit"
    """How the search [meets `max_bytes`](systems.md#length): by staying within it (`limit`), by
    filling it (`fixlen`), or by ending within 5 bytes under it (`fixrng`)."""
    target_bytes: Bytes | None = None
    """The [length](systems.md#length) that a model with length control is asked for, with no hard
    limit. It is capped at `max_bytes`, which also stands in for `null`."""
    duc_min_words: Words = 10
    """The fewest words in a headline for DUC's sets, whose recall scores punish short headlines. A
    length in bytes replaces it."""
    replace_unknown: bool = True
    """Whether benchmark text has the most attended source word in place of `<unk>`."""
    allow_repeats: bool = True
    """Whether a headline may [repeat a word](generating.md#constraints-on-a-headline)."""
    length_penalty: Penalty = 0.0
    """The power of its length by which a candidate's log-probability is divided for
    [ranking](generating.md#search-and-ranking). At 0, short headlines win."""
    selection: Selection = "likeliest"
    """How the headline is [chosen](generating.md#search-and-ranking) among the candidates: by the
    highest score (`likeliest`), or by minimum Bayes risk (`mbr`)."""
    support_weight: Annotated[float, Field(ge=0, le=100)] = 0.0
    """How much a printed candidate's [support](checking.md) counts in its
    [ranking](generating.md#search-and-ranking). At 0 it does not."""
    extractive: tuple[Weight, Weight, Weight, Weight] | None = None
    """The weights of [ABS+'s four features](systems.md#extractive-features): a word ends a unigram,
    a bigram or a trigram of the source, or goes back in it. `null` uses none."""
    duc_extractive: tuple[Weight, Weight, Weight, Weight] | None = None
    """The weights that replace `extractive` for DUC's sets, whose recall scores favour weights that
    lengthen headlines. `null` keeps `extractive` there too."""
    batch_size: PositiveInt = 32
    """The number of sources that are searched at once. It changes speed and memory, and also
    rounding, which can flip a near tie."""
    precision: Literal["float32", "bfloat16", "int8", "auto"] = "float32"
    """The number type of the search's matrix products. `bfloat16` and `int8` are
    [approximate](speed.md#approximate-search). Hardware that lacks the type searches in float32,
    with a warning. `auto` takes int8 on a CPU that multiplies it fast, and else float32."""
    shortlist: Annotated[int, Field(ge=100)] | None = None
    """Restricts the search to this many of the most frequent words, and the source's own. This is
    [approximate](speed.md#approximate-search). `null` allows all words."""

    @field_validator("extractive", "duc_extractive", mode="before")
    @classmethod
    def _four_or_none(cls, value: object) -> object:
        return listed(value) or None

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError(f"min_words ({self.min_words}) is over max_words ({self.max_words})")
        return self

    def with_min_words(self, words: int) -> "DecodeConfig":
        """Return these settings with a new minimum, and `max_words` raised to it if need be."""
        return self.model_copy(update={"min_words": words, "max_words": max(words, self.max_words)})

    def for_protocol(self, protocol: str) -> "DecodeConfig":
        """Return a protocol's settings. DUC has its own weights, and its own default length."""
        if protocol != "duc":
            return self
        weighted = self.model_copy(update={"extractive": self.duc_extractive or self.extractive})
        if self.max_bytes or self.target_bytes:
            return weighted
        longer = weighted.with_min_words(max(self.min_words, self.duc_min_words))
        return longer.model_copy(update={"target_bytes": _DUC_BYTES})


class TuneConfig(Config):
    """The search for the best `decode.` settings, after training."""

    size: NonNegativeInt = 1_000
    """The most items of each set that tuning decodes. 0 switches tuning off."""
    length_penalty: tuple[Penalty, ...] = ()
    """The values to [try](training.md#tuning-the-search) for `decode.length_penalty`. With none
    (`null`), that setting stands."""
    selection: tuple[Selection, ...] = ()
    """The values to try for `decode.selection`. With none (`null`), that setting stands."""
    duc_min_words: tuple[Words, ...] = ()
    """The values to try for `decode.duc_min_words`. With none (`null`), that setting stands."""
    extractive_rounds: Annotated[int, Field(ge=0, le=100)] = 0
    """The number of rounds that [fit](systems.md#extractive-features) `decode.extractive` and
    `decode.duc_extractive`. Weights that are given stand, and the first then serve DUC too."""
    at_checkpoints: bool = False
    """Whether early stopping scores each checkpoint with the values of `tune.length_penalty` and
    `tune.selection` that suit it best."""

    @field_validator("length_penalty", "selection", "duc_min_words", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return listed(value)

    def for_model(self, has_own_goal: bool) -> "TuneConfig":
        """Return what to try. A ranking that ROUGE picks would undo a reward of the user's own."""
        return self.model_copy(
            update={"length_penalty": (), "selection": ()} if has_own_goal else {}
        )
