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
    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 10
    min_words: Words = 1
    max_words: Words = 30
    max_bytes: Bytes | None = None  # as printed, in UTF-8
    length_control: LengthControl = "limit"  # how the search meets max_bytes
    target_bytes: Bytes | None = None  # a model that steers its length aims at this, or max_bytes
    duc_min_words: Words = 10  # DUC is scored by recall, which punishes short headlines
    replace_unknown: bool = True  # print the most attended source word in place of <unk>
    allow_repeats: bool = True
    length_penalty: Penalty = 0.0  # a log-probability is divided by the length to this power
    selection: Selection = "likeliest"
    # ABS+: rewards for a word that ends a unigram, bigram or trigram of the source, or goes back.
    extractive: tuple[Weight, Weight, Weight, Weight] | None = None
    batch_size: PositiveInt = 32  # changes speed, memory and rounding, which can flip a near tie
    # These two trade exactness for speed.
    precision: Literal["float32", "bfloat16", "int8"] = "float32"  # of the matrix products
    shortlist: Annotated[int, Field(ge=100)] | None = None  # frequent words, beside the source's

    @field_validator("extractive", mode="before")
    @classmethod
    def _four_or_none(cls, value: object) -> object:
        return listed(value) or None

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError(f"min_words ({self.min_words}) is over max_words ({self.max_words})")
        return self

    def with_min_words(self, words: int) -> "DecodeConfig":
        """Raise `max_words` too, where it would stand in the way."""
        return self.model_copy(update={"min_words": words, "max_words": max(words, self.max_words)})

    def for_protocol(self, protocol: str) -> "DecodeConfig":
        """DUC's own length stands, unless these settings ask for one in bytes."""
        if protocol != "duc" or self.max_bytes or self.target_bytes:
            return self
        longer = self.with_min_words(max(self.min_words, self.duc_min_words))
        return longer.model_copy(update={"target_bytes": _DUC_BYTES})


class TuneConfig(Config):
    """The values to try for the `decode.` key of the same name. With none, that key stands."""

    size: NonNegativeInt = 1_000  # at most so many items of each set
    length_penalty: tuple[Penalty, ...] = ()
    selection: tuple[Selection, ...] = ()
    duc_min_words: tuple[Words, ...] = ()
    extractive_rounds: Annotated[int, Field(ge=0, le=100)] = 0  # for decode.extractive, if null
    at_checkpoints: bool = False  # judge each checkpoint under the ranking that suits it best

    @field_validator("length_penalty", "selection", "duc_min_words", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return listed(value)
