"""`Model`, a network with its vocabulary and settings, and saving and loading its folder."""

import json
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import safetensors.torch
import torch
from safetensors import SafetensorError

from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.kernels.cuda import use_prebuilt_kernels
from nhg_core.models.backbone.prompt import Prompt
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.encoder_decoder import build_network
from nhg_core.models.entailment import EntailmentModel
from nhg_core.models.format import (
    BACKBONE,
    ENTAILMENT,
    MODEL,
    SPELLINGS,
    TRAINED_ON,
    VOCABULARY,
    WEIGHTS,
)
from nhg_core.models.interface import HOST, HeadlineModel
from nhg_core.models.migration import migrated
from nhg_core.models.oom import how_to_free, is_oom, report_oom
from nhg_core.models.origin import Origin
from nhg_core.models.vocabulary import Source, Vocabulary, WordVocabulary
from nhg_core.text.config import TextConfig
from nhg_core.text.sentences import split_sentences
from nhg_core.text.tokenise import normalise, split_tokens

if TYPE_CHECKING:
    from nhg_core.models.backbone.tokenizer import SubwordVocabulary


@dataclass
class Model:
    """A network with the vocabulary and the settings that it needs to write headlines."""

    network: HeadlineModel
    vocabulary: Vocabulary
    config: ModelConfig
    text: TextConfig
    decode: DecodeConfig
    origin: Origin = field(default_factory=Origin)
    trained_on: bytes = b""  # to be stored; loading leaves it in the folder
    spellings: dict[str, str] = field(default_factory=dict)  # see `general_casing`
    entailment: EntailmentModel | None = None  # what `config.entailment` names, once it is loaded

    @classmethod
    def build(
        cls, config: ModelConfig, vocabulary: WordVocabulary, text: TextConfig, decode: DecodeConfig
    ) -> "Model":
        """Build an untrained model."""
        return cls(build_network(config, vocabulary), vocabulary, config, text, decode)

    @classmethod
    def pretrained(
        cls, name: str, config: ModelConfig, text: TextConfig, decode: DecodeConfig
    ) -> "Model":
        """Load a pretrained backbone, by its hub name or from its folder."""
        from nhg_core.models.backbone.loading import open_backbone

        with report_oom("loading the model", how_to_free(HOST)):
            network, vocabulary = open_backbone(name, config.prompt, text)
        vocabulary.as_written = config.as_written
        return cls(network, vocabulary, config, text, decode)

    def changed(self, **settings: object) -> "Model":
        """Return a model of the same backbone, with other `model.` settings."""
        config = self.config.model_copy(update=settings)
        vocabulary = cast("SubwordVocabulary", self.vocabulary)
        return replace(
            self, config=config, vocabulary=vocabulary.changed(config.prompt, config.as_written)
        )

    def for_tokens(self) -> "Model":
        """Return the model as it reads and writes tokens, such as benchmark text."""
        return self.changed(as_written=False) if self.config.as_written else self

    def to(self, device: torch.device) -> "Model":
        """Move the network, and make `device` ready to run it."""
        use_prebuilt_kernels(device)
        with report_oom("loading the model", how_to_free(device)):
            self.network.to(device)
            if self.entailment:
                self.entailment.to(device)
        return self

    @property
    def separator(self) -> str:
        """The text between two tokens of benchmark text."""
        return self.text.language.separator

    def tokens(self, written: str) -> list[str]:
        """Normalise tokenised text for the network. A backbone keeps digits, and as a rule case."""
        if self.config.as_written:
            return written.split()
        if not self.config.backbone:
            return split_tokens(normalise(written, self.text))
        return split_tokens(normalise(written, _with_digits(self.text, self.config.lowercase)))

    def words_read(self, written: str) -> list[str]:
        """The tokens of a source that the network reads. Text as written ends with a sentence."""
        limit = self.config.max_source_words
        words = self.tokens(written)[: limit + 1]
        if len(words) <= limit or not self.config.as_written:
            return words[:limit]
        *whole, _ = split_sentences(" ".join(words), self.text)
        count = sum(len(sentence.split()) for sentence in whole)
        return words[: count if limit <= 2 * count <= 2 * limit else limit]

    def encode_source(
        self,
        written: str,
        surface: str | None = None,
        annotations: Annotations = NO_ANNOTATIONS,
        wanted_bytes: int | None = None,
    ) -> Source:
        """Encode tokens as written. `surface` holds the same tokens as a headline prints them."""
        limit = self.config.max_source_words
        words = self.words_read(written)
        source = self.vocabulary.encode_source(
            words, split_tokens(surface)[:limit] if surface else None, wanted_bytes
        )
        gap = len(self.separator)
        return Source(source.words, source.surface, source.ids, annotations, wanted_bytes, gap)

    def with_wanted_bytes(self, source: Source, wanted_bytes: int | None) -> Source:
        """Return the same source, asking for a headline of this length."""
        ids = source.ids
        if Prompt(self.config.prompt).has_length:
            ids = self.vocabulary.encode_source(source.words, None, wanted_bytes).ids
        return replace(source, ids=ids, wanted_bytes=wanted_bytes)


@cache
def _with_digits(text: TextConfig, lowercase: bool) -> TextConfig:
    return text.model_copy(update={"lowercase": lowercase, "mask_digits": False})


def save_model(model: Model, folder: Path) -> None:
    """Write a model into a folder that `MODEL.publishing` gave."""
    if isinstance(model.vocabulary, WordVocabulary):
        # named_parameters lists a tied table once, and safetensors stores no tensor twice.
        tensors = (*model.network.named_parameters(), *model.network.named_buffers())
        weights = {name: value.detach().cpu() for name, value in tensors}
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
        words = json.dumps(model.vocabulary.words[2:], ensure_ascii=False, indent=0)
        (folder / VOCABULARY).write_text(words + "\n", encoding="utf-8")
    else:
        from nhg_core.models.backbone.loading import save_backbone

        save_backbone(model.network, model.vocabulary, folder / BACKBONE)
    if model.entailment:
        model.entailment.save(folder / ENTAILMENT)
    if model.spellings:
        spellings = json.dumps(sorted(model.spellings.values()), ensure_ascii=False, indent=0)
        (folder / SPELLINGS).write_text(spellings + "\n", encoding="utf-8")
    if model.trained_on:
        (folder / TRAINED_ON).write_bytes(model.trained_on)
    settings = {"model": model.config, "text": model.text, "decode": model.decode}
    fields = {name: config.model_dump(mode="json") for name, config in settings.items()}
    MODEL.write_manifest(folder, {**fields, "origin": model.origin.stored()})


def load_model(url: str, device: torch.device, entailment: bool = True) -> Model:
    """Load a model folder, checked against its checksums. Any damage raises `InputError`.

    Without `entailment`, any entailment model is left in the folder.
    """
    entries = MODEL.entries - MODEL.extras - (set() if entailment else {ENTAILMENT})
    with (
        MODEL.reading(url, entries) as (folder, manifest, _),
        report_oom("loading the model", how_to_free(HOST)),
    ):
        try:
            config = ModelConfig(**migrated(manifest["model"]))
            text, decode = TextConfig(**manifest["text"]), DecodeConfig(**manifest["decode"])
            if config.backbone:
                model = Model.pretrained(str(folder / BACKBONE), config, text, decode)
            else:
                words = WordVocabulary(json.loads((folder / VOCABULARY).read_bytes()))
                model = Model.build(config, words, text, decode)
                safetensors.torch.load_model(model.network, folder / WEIGHTS)
            if config.entailment and entailment:
                model.entailment = EntailmentModel.load(folder / ENTAILMENT)
            if (folder / SPELLINGS).exists():
                spellings = json.loads((folder / SPELLINGS).read_bytes())
                model.spellings = {text.language.lower(word): word for word in spellings}
            model.origin = Origin.model_validate(manifest["origin"])
        except (OSError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
            if is_oom(error):
                raise
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"the model folder {url} is damaged: {cause}") from None
    model.network.eval()
    return model.to(device)
