"""`EncoderDecoder`, the network that the `model.` settings compose from parts (section 2.1)."""

from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import isabstract, isclass
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.errors import InputError
from nhg_core.kernels.dropout import Dropout
from nhg_core.models import copying, decoders
from nhg_core.models.attention import EncoderMemory
from nhg_core.models.conditioning import GraphAttention, LenEmb, LenInit, SelectiveRead
from nhg_core.models.config import SYSTEMS_PACKAGE, ModelConfig
from nhg_core.models.decoders import Conditioner, Decoder, DecoderOutput
from nhg_core.models.embeddings import Features, WordEmbedding
from nhg_core.models.encoders import BagOfWords, Convolution, RecurrentEncoder, TimeDelay
from nhg_core.models.fused_decoders import FusedBahdanauDecoder, FusedCopyAwareDecoder
from nhg_core.models.interface import Encoding, HeadlineModel, State, StepOutput, to_device
from nhg_core.models.outputs import Output, SoftmaxOutput, Targets
from nhg_core.models.prefix_trie import build_prefix_trie
from nhg_core.models.vocabulary import PAD_ID, Source, WordVocabulary

_FUSED_DECODERS = {"bahdanau": FusedBahdanauDecoder, "copy-aware": FusedCopyAwareDecoder}
_OUTPUTS = {
    "softmax": SoftmaxOutput,
    "copy": copying.CopyOutput,
    "switch": copying.SwitchOutput,
    "copynet": copying.SharedSoftmax,
    "pointer-softmax": copying.PointerSoftmax,
}


def build_encoder(config: ModelConfig, input_size: int) -> tuple[nn.Module, int]:
    """Build the encoder that the settings name, and give the size of its states."""
    size, layers = config.encoder_size or config.hidden_size, config.encoder_layers
    encoder: BagOfWords | TimeDelay | Convolution | RecurrentEncoder
    match config.encoder:
        case "bow":
            encoder = BagOfWords(input_size)
        case "attentive-bow":
            encoder = BagOfWords(input_size, config.window)
        case "tdnn":
            encoder = TimeDelay(input_size, size, config.window, layers)
        case "convolution":
            encoder = Convolution(input_size, config.window, config.max_source_words)
        case cell:
            encoder = RecurrentEncoder(cell, input_size, size, config.bidirectional, layers)
    return encoder, encoder.memory_size


def build_decoder(config: ModelConfig, vocabulary: WordVocabulary, memory_size: int) -> Decoder:
    """Build the decoder that the settings name, in its fused form where it has one."""
    conditioners = _build_conditioners(config, vocabulary, memory_size)
    if config.decoder == "nnlm":
        return decoders.NnlmDecoder(config, memory_size, conditioners, len(vocabulary))
    is_plain = config.decoder != "elman" and config.decoder_layers == 1 and not conditioners
    if is_plain and (fused := _FUSED_DECODERS.get(config.attention)):
        return fused(config.decoder, config.embedding_size, config.hidden_size, memory_size)
    if config.attention == "input-feeding":
        return decoders.InputFeedingDecoder(config, memory_size, conditioners)
    if config.attention == "copy-aware":
        return decoders.CopyAwareDecoder(config, memory_size, conditioners)
    return decoders.BahdanauDecoder(config, memory_size, conditioners)


def build_output(config: ModelConfig, vocabulary_size: int, feature_size: int) -> SoftmaxOutput:
    """Build the output layer that the settings name."""
    kind = _OUTPUTS[config.output]
    return kind(feature_size, config.embedding_size, vocabulary_size, config.batch_vocabulary)


def _build_conditioners(
    config: ModelConfig, vocabulary: WordVocabulary, memory_size: int
) -> list[Conditioner]:
    conditioners: list[Conditioner] = []
    if config.length == "embedding":
        conditioners.append(LenEmb(vocabulary, config.feature_size))
    if config.length == "init":
        conditioners.append(LenInit(config.hidden_size))
    if config.output == "copynet":
        conditioners.append(SelectiveRead(config.hidden_size, memory_size))
    if config.amr:
        conditioners.append(GraphAttention(config, vocabulary))
    return conditioners


class EncoderDecoder(HeadlineModel):
    """A network of an input layer, an encoder, a decoder and an output layer."""

    output: Output

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self.copies = config.output != "softmax"
        self.source_words = WordEmbedding(len(vocabulary), config.embedding_size)
        self.headline_words = WordEmbedding(len(vocabulary), config.embedding_size)
        self.features = Features(config, len(vocabulary))
        self.encoder, memory_size = build_encoder(config, self.features.size)
        self.dropout = Dropout()
        self.decoder = build_decoder(config, vocabulary, memory_size)
        self.required_annotations = (
            *self.features.required_annotations,
            *self.decoder.required_annotations,
        )
        self.feature_size = self.decoder.size + self.decoder.shows_word * config.embedding_size
        self.output = output = build_output(config, len(vocabulary), self.feature_size)
        if config.tie_embeddings:
            output.words.weight = self.headline_words.weight = self.source_words.weight

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        inputs = self.features(self.source_words(sources), sources, examples)
        encoded, summary, keys = self.encoder(inputs, sources != PAD_ID)
        states = self.dropout(encoded.float())
        keys = states if keys is encoded else keys
        return self.decoder.precompute(EncoderMemory(sources, states, keys, summary), examples)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        return self.decoder.init_state(encoding, hypotheses)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        embedded = self.headline_words(previous)  # (B, K, E)
        decoded, state = self.decoder.step(encoding, state, previous, embedded)
        features, scores = self._features(decoded, embedded), decoded.log_attention
        log_probs = self.output.distribution(
            features, scores, EncoderMemory.of(encoding).ids, shortlist
        )
        return StepOutput(log_probs, scores.softmax(dim=-1), state)

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        return self._teacher_forced(encoding, headlines, smoothing, is_mle=False)

    def likelihood(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        return self._teacher_forced(encoding, headlines, smoothing, is_mle=True)

    def _teacher_forced(
        self, encoding: Encoding, headlines: Tensor, smoothing: float, is_mle: bool
    ) -> Tensor:
        prefixes = build_prefix_trie(headlines, self.device)
        headlines = to_device(headlines, self.device)
        embedded = self.headline_words(prefixes.previous)  # (N, E)
        decoded = self.decoder.teacher_force(encoding, prefixes, headlines, embedded)
        targets = Targets(
            self._features(decoded, embedded),
            decoded.log_attention,
            EncoderMemory.of(encoding).ids[prefixes.sources],
            prefixes.word_prefixes,
            headlines.flatten()[prefixes.word_indices],
            is_mle,
        )
        log_probs = self.output.score(targets, smoothing)
        padded = log_probs.new_zeros(headlines.numel())
        return padded.index_copy(0, prefixes.word_indices, log_probs).view(headlines.shape)

    def _features(self, decoded: DecoderOutput, embedded: Tensor) -> Tensor:
        word = [embedded] if self.decoder.shows_word else []
        return torch.cat([decoded.hidden, decoded.context, *word], dim=-1)


def build_network(config: ModelConfig, vocabulary: WordVocabulary) -> HeadlineModel:
    """Build an untrained network: that of `model.system`, or else an `EncoderDecoder`."""
    if config.system is None:
        return EncoderDecoder(config, vocabulary)
    return system_class(config.system)(config, vocabulary)


def system_class(name: str) -> Callable[[ModelConfig, WordVocabulary], HeadlineModel]:
    """Return the one public `HeadlineModel` class that a system's module defines.

    Imported and abstract classes do not count, nor those whose names start with an underscore.
    """
    module = import_module(f"{SYSTEMS_PACKAGE}.{name.replace('-', '_')}")
    classes: set[Any] = {
        value
        for key, value in vars(module).items()
        if isclass(value) and value.__module__ == module.__name__ and not key.startswith("_")
    }
    networks = [cls for cls in classes if issubclass(cls, HeadlineModel)]
    complete = [cls for cls in networks if not isabstract(cls)]
    if len(complete) == 1:
        return complete[0]
    if complete:
        names = ", ".join(sorted(cls.__name__ for cls in complete))
        raise InputError(
            f"{module.__name__} defines several networks ({names}): "
            "start the names of all but the system's own with an underscore"
        )
    lacking = sorted({method for cls in networks for method in cls.__abstractmethods__})
    remedy = f"implement {', '.join(lacking)}" if lacking else "see docs/systems.md"
    raise InputError(f"{module.__name__} defines no complete subclass of HeadlineModel: {remedy}")
