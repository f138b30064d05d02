"""Which encoder, decoder and output layer the settings name."""

from torch import nn

from nhg_core.models import copying, stepwise
from nhg_core.models.config import ModelConfig
from nhg_core.models.decoders import FusedBahdanauDecoder, Decoder, FusedCopyAwareDecoder
from nhg_core.models.encoders import RecurrentEncoder
from nhg_core.models.graphs import GraphAttention
from nhg_core.models.hints import Conditioner, LenInit, LenEmb, SelectiveRead
from nhg_core.models.outputs import SoftmaxOutput
from nhg_core.models.vocabulary import WordVocabulary
from nhg_core.models.window_encoders import BagOfWords, Convolution, TimeDelay

_FAST_DECODERS = {"bahdanau": FusedBahdanauDecoder, "luong": FusedCopyAwareDecoder}
_OUTPUTS = {
    "softmax": SoftmaxOutput,
    "copy": copying.CopyOutput,
    "switch": copying.SwitchOutput,
    "copynet": copying.SharedSoftmax,
    "pointer-softmax": copying.PointerSoftmax,
}


def build_encoder(config: ModelConfig, input_size: int) -> tuple[nn.Module, int]:
    """The encoder, and the size of its states."""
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
    hints = _hints(config, vocabulary, memory_size)
    if config.decoder == "nnlm":
        return stepwise.NnlmDecoder(config, memory_size, hints, len(vocabulary))
    is_plain = config.decoder != "elman" and config.decoder_layers == 1 and not hints
    if is_plain and (fast := _FAST_DECODERS.get(config.attention)):
        return fast(config.decoder, config.embedding_size, config.hidden_size, memory_size)
    if config.attention == "input-feeding":
        return stepwise.InputFeedingDecoder(config, memory_size, hints)
    if config.attention == "luong":
        return stepwise.CopyAwareDecoder(config, memory_size, hints)
    return stepwise.BahdanauDecoder(config, memory_size, hints)


def build_output(config: ModelConfig, vocabulary_size: int, feature_size: int) -> SoftmaxOutput:
    kind = _OUTPUTS[config.output]
    return kind(feature_size, config.embedding_size, vocabulary_size, config.batch_vocabulary)


def _hints(config: ModelConfig, vocabulary: WordVocabulary, memory_size: int) -> list[Conditioner]:
    hints: list[Conditioner] = []
    if config.length == "embedding":
        hints.append(LenEmb(vocabulary, config.feature_size))
    if config.length == "init":
        hints.append(LenInit(config.hidden_size))
    if config.output == "copynet":
        hints.append(SelectiveRead(config.hidden_size, memory_size))
    if config.amr:
        hints.append(GraphAttention(config, vocabulary))
    return hints
