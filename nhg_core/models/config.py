"""The shape of a network: the `model.` settings."""

from importlib import import_module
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

SYSTEMS_PACKAGE = "nhg_core.models.systems"
ARTICLE_SLOT, LENGTH_SLOT = "{article}", "{length}"  # of `model.prompt`

Cell = Literal["rnn", "elman", "gru", "lstm"]
Size = Annotated[int, Field(ge=1, le=100_000)]
Few = Annotated[int, Field(ge=1, le=32)]


class ModelConfig(Config):
    """The shape of the network. A stage that starts from another model takes it from that model."""

    vocabulary_size: Annotated[int, Field(ge=3)] = 30_000
    """The most words in the vocabulary, counting `<unk>` and the end token."""
    embedding_size: Size = 600
    """The size of a word embedding."""
    hidden_size: Size = 1_000
    """The size of the decoder's state."""
    tie_embeddings: bool = False
    """Whether source words, headline words and the softmax share one embedding table."""
    max_source_words: PositiveInt = 200
    """The most tokens of an article that are read. The rest is cut off, with `as_written` at the
    end of a sentence."""
    inputs: tuple[Literal["position", "pos", "ner", "tf", "idf"], ...] = ()
    """Features of a source word beside its embedding. `position` is added to the embedding, and the
    others are concatenated to it. `pos` and `ner` need [annotations](annotations.md)."""
    feature_size: Size = 16
    """The embedding size of a tag, a count, a remaining length or an AMR role."""
    amr: bool = False
    """Whether the decoder also attends to the source's AMR graph."""
    encoder: Literal["bow", "attentive-bow", "tdnn", "convolution", "rnn", "gru", "lstm"] = "gru"
    """The encoder: see [the parts](systems.md#the-parts)."""
    encoder_size: Size | None = None
    """The size of the encoder's state in each direction. `null` takes `hidden_size`."""
    encoder_layers: Few = 1
    """The number of layers of a recurrent or `tdnn` encoder."""
    bidirectional: bool = True
    """Whether a recurrent encoder reads the source in both directions."""
    window: Few = 5
    """The number of source words that a convolution, or the smoothing of `attentive-bow`, spans."""
    decoder: Literal["nnlm", "elman", "gru", "lstm"] = "gru"
    """The decoder: feed-forward (`nnlm`), or recurrent with this cell."""
    decoder_layers: Few = 1
    """The number of layers of a recurrent decoder."""
    context_words: Few = 5
    """The number of previous headline words that an `nnlm` decoder sees."""
    attention: Literal["none", "bahdanau", "dot", "input-feeding", "copy-aware"] = "bahdanau"
    """How the decoder attends to the source: see [the parts](systems.md#the-parts). `input-feeding`
    is the attention of Luong et al., and `copy-aware` is NHG's faster variant."""
    length: Literal["unaware", "embedding", "init"] = "unaware"
    """How the decoder is told the [wanted length](systems.md#length): not at all, by an embedding
    of the remaining bytes (LenEmb), or by its initial memory cell (LenInit)."""
    output: Literal["softmax", "copy", "switch", "copynet", "pointer-softmax"] = "softmax"
    """The output layer. All but `softmax` can copy a source word: see [the
    parts](systems.md#the-parts)."""
    batch_vocabulary: Annotated[int, Field(ge=3)] | None = None
    """The large-vocabulary trick: MLE's softmax covers only a batch's own words, topped up with
    frequent ones to this many. `null` trains the whole softmax."""
    system: str | None = None
    """A system that the parts cannot compose: `ssnt`, `asc-fsc`, `hedge-trimmer`, `topiary` or
    [your own](systems.md#adding-a-system)."""
    prior_weight: NonNegativeFloat = 0.1
    """The weight (λ) of the KL divergence from the language-model prior in `asc-fsc`."""
    backbone: Annotated[str, Field(min_length=1)] | None = None
    """A [pretrained network](training.md#pretrained-backbones) to fine-tune: a folder, or a Hugging
    Face name that may end in `@REVISION`. With a backbone, `max_source_words` is the only key above
    that applies."""
    prompt: str = ""
    """The text that a backbone reads before the article. If it contains `{article}`, it is a
    template: the article goes there, and `{length}` becomes the wanted length in bytes (the
    reference's in training, and 75 if none is asked for), or with `as_written` in
    [characters](training.md#text-as-written). An input that is too long loses only the end of the
    article. A [decoder-only model](language-models.md#the-prompt) gets it in its chat template."""
    lowercase: bool = False
    """Whether a backbone reads articles in lower case. Training sets it by itself for a corpus
    without capitals."""
    as_written: bool = False
    """Whether a backbone reads and writes [text as written](training.md#text-as-written), and not
    tokens. It is then validated and scored on the headlines that it would print. Training switches
    this off for a corpus of benchmark text."""
    entailment: Annotated[str, Field(min_length=1)] | None = None
    """The entailment model that joins in a backbone's [support score](checking.md): a folder, or a
    Hugging Face name. It is stored in the model's folder. With `null`, words alone decide."""
    frozen_layers: NonNegativeInt | Literal["encoder"] = 0
    """The number of a backbone's layers that are not trained, counted from the encoder's first
    layer on into the decoder. `encoder` is all of the encoder's, however many, or the lower half of
    a [decoder-only model](language-models.md#training)."""
    lora_rank: Annotated[int, Field(ge=1, le=1_024)] | None = None
    """The rank of the LoRA update to a backbone's unfrozen layers. `null` trains those layers
    whole."""
    frozen_precision: Literal["float32", "int8"] = "float32"
    """The number type in which a backbone's frozen layers multiply during training. `int8` needs an
    x86 CPU, and other hardware ignores it."""

    @field_validator("inputs", mode="before")
    @classmethod
    def _words_are_always_read(cls, value: object) -> object:
        names = listed(value)
        if not isinstance(names, list | tuple):
            return names
        return [name for name in names if name != "word"]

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
    def _has_one_article(cls, template: str) -> str:
        if template.count(ARTICLE_SLOT) > 1:
            raise ValueError(f"give {ARTICLE_SLOT} only once")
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
        if not self.backbone and (self.as_written or self.entailment):
            raise ValueError("as_written and entailment need model.backbone")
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
    """List the values of `model.system`: the modules of `systems/`, without importing any."""
    modules = iter_modules(import_module(SYSTEMS_PACKAGE).__path__)
    return sorted(module.name.replace("_", "-") for module in modules)
