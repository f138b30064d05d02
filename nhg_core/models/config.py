"""The shape of a network: the `model.` settings."""

from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from nhg_core.config import Config, listed
from nhg_core.models.backbone.prompt import Prompt

Cell = Literal["rnn", "elman", "gru", "lstm"]
Size = Annotated[int, Field(ge=1, le=100_000)]
Few = Annotated[int, Field(ge=1, le=32)]


class ModelConfig(Config):
    vocabulary_size: Annotated[int, Field(ge=3)] = 30_000  # with <unk> and the end mark
    embedding_size: Size = 600
    hidden_size: Size = 1_000
    tie_embeddings: bool = False  # one table for source words, headline words and the softmax
    max_source_words: PositiveInt = 200  # the rest of an article is not read

    inputs: tuple[Literal["position", "pos", "ner", "tf", "idf"], ...] = ()  # beside the word
    feature_size: Size = 16  # of a tag's, a count's, a length's or a role's embedding
    amr: bool = False  # whether the decoder also attends to the source's graph

    encoder: Literal["bow", "attentive-bow", "tdnn", "convolution", "rnn", "gru", "lstm"] = "gru"
    encoder_size: Size | None = None  # of each direction; hidden_size if None
    encoder_layers: Few = 1
    bidirectional: bool = True
    window: Few = 5  # source words that a convolution or a smoothing spans

    decoder: Literal["nnlm", "elman", "gru", "lstm"] = "gru"
    decoder_layers: Few = 1
    context_words: Few = 5  # of the headline, that an NNLM sees
    attention: Literal["none", "bahdanau", "dot", "input-feeding", "copy-aware"] = "bahdanau"
    length: Literal["unaware", "embedding", "init"] = "unaware"  # how it learns of a wanted one

    output: Literal["softmax", "copy", "switch", "copynet", "pointer-softmax"] = "softmax"
    batch_vocabulary: Annotated[int, Field(ge=3)] | None = None  # the large-vocabulary trick

    system: str | None = None  # a module of `systems`, for what the parts cannot compose
    prior_weight: NonNegativeFloat = 0.1  # asc-fsc's lambda

    # A pretrained network in place of the one above: a Hugging Face name or a folder.
    backbone: Annotated[str, Field(min_length=1)] | None = None
    prompt: str = ""  # stands before each source
    lowercase: bool = False  # it reads lower case; set by itself for a corpus without capitals
    frozen_layers: NonNegativeInt = 0  # from the encoder's first on into the decoder
    lora_rank: Annotated[int, Field(ge=1, le=1_024)] | None = None  # None trains the layers whole
    frozen_precision: Literal["float32", "int8"] = "float32"  # int8 where the CPU has it

    @field_validator("inputs", mode="before")
    @classmethod
    def _words_are_always_read(cls, value: object) -> object:
        names = listed(value)
        return [it for it in names if it != "word"] if isinstance(names, list | tuple) else names

    @field_validator("attention", mode="before")
    @classmethod
    def _none_is_a_name(cls, value: object) -> object:
        return "none" if value is None else value  # settings read `none` as null

    @field_validator("attention", mode="before")
    @classmethod
    def _luong_is_ambiguous(cls, value: object) -> object:
        if value == "luong":
            raise ValueError(
                "luong has been renamed copy-aware, as it is NHG's own attention: give copy-aware "
                "for the same network, or input-feeding for that of Luong et al."
            )
        return value

    @field_validator("prompt")
    @classmethod
    def _is_a_template(cls, template: str) -> str:
        Prompt(template)
        return template

    @field_validator("system")
    @classmethod
    def _exists(cls, name: str | None) -> str | None:
        if name is not None and name not in system_names():
            raise ValueError(f"choose one of {', '.join(system_names())}")
        return name

    @model_validator(mode="after")
    def _has_a_backbone_to_steer(self) -> Self:
        if not self.backbone and (self.prompt or self.frozen_layers or self.lora_rank):
            raise ValueError("prompt, frozen_layers and lora_rank need model.backbone")
        return self

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.backbone and (self.system or self.inputs or self.amr or self.length != "unaware"):
            raise ValueError("a backbone is whole: it takes no system, inputs, amr or length")
        if self.backbone and self.batch_vocabulary:
            raise ValueError("a backbone trains its whole softmax: it takes no batch_vocabulary")
        if self.decoder == "nnlm" and self.attention in ("input-feeding", "copy-aware"):
            raise ValueError("an nnlm has no state to feed: give attention dot, bahdanau or none")
        if self.decoder == "nnlm" and self.decoder_layers > 1:
            raise ValueError("an nnlm has one layer: lower decoder_layers")
        if self.attention == "none" and self.output not in ("softmax", "copynet"):
            raise ValueError(f"output {self.output} points by attention: give one, or use softmax")
        if self.length == "init" and self.decoder != "lstm":
            raise ValueError("length init sets a memory cell, so it needs decoder lstm")
        return self


def system_names() -> list[str]:
    """The values of `model.system`: the modules of `systems/`, listed without importing any."""
    modules = iter_modules([str(Path(__file__).with_name("systems"))])
    return sorted(module.name.replace("_", "-") for module in modules)
