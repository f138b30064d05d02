"""The shape of a network: the `model.` settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from nhg_core.config import Config

Cell = Literal["gru", "lstm"]
Size = Annotated[int, Field(ge=1, le=100_000)]


class ModelConfig(Config):
    vocabulary_size: Annotated[int, Field(ge=3)] = 30_000  # with <unk> and the end mark
    embedding_size: Size = 600
    hidden_size: Size = 1_000
    encoder: Cell = "gru"
    encoder_size: Size | None = None  # of each direction; hidden_size if None
    bidirectional: bool = True
    decoder: Cell = "gru"
    attention: Literal["bahdanau", "luong"] = "bahdanau"
    output: Literal["softmax", "copy"] = "softmax"
    tie_embeddings: bool = False  # one table for source words, headline words and the softmax
    max_source_words: PositiveInt = 200  # the rest of an article is not read

    # A pretrained network in place of the one above: a Hugging Face name or a folder.
    backbone: Annotated[str, Field(min_length=1)] | None = None
    prompt: str = ""  # stands before each source
    lowercase: bool = False  # it reads lower case; set by itself for a corpus without capitals
    frozen_layers: NonNegativeInt = 0  # from the encoder's first on into the decoder
    lora_rank: Annotated[int, Field(ge=1, le=1_024)] | None = None  # None trains the layers whole
    frozen_precision: Literal["float32", "int8"] = "float32"  # int8 where the CPU has it

    @model_validator(mode="after")
    def _has_a_backbone_to_steer(self) -> Self:
        if not self.backbone and (self.prompt or self.frozen_layers or self.lora_rank):
            raise ValueError("prompt, frozen_layers and lora_rank need model.backbone")
        return self
