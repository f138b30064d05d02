"""A network composed of an input layer, an encoder, a decoder and an output layer (section 2.1)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from nhg_core.kernels.dropout import Dropout
from nhg_core.models.attention import Memory
from nhg_core.models.config import ModelConfig
from nhg_core.models.decoders import DecoderOutput
from nhg_core.models.inputs import Features, WordEmbedding
from nhg_core.models.interface import Encoding, HeadlineModel, State, StepOutput, to_device
from nhg_core.models.outputs import Output, Targets
from nhg_core.models.parts import build_decoder, build_encoder, build_output
from nhg_core.models.prefixes import build_prefix_trie
from nhg_core.models.vocabulary import PAD_ID, Source, WordVocabulary


class EncoderDecoder(HeadlineModel):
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

    def encode(self, sources: Tensor, details: Sequence[Source] = ()) -> Encoding:
        inputs = self.features(self.source_words(sources), sources, details)
        read, summary, addresses = self.encoder(inputs, sources != PAD_ID)
        states = self.dropout(read.float())
        keys = states if addresses is read else addresses
        return self.decoder.precompute(Memory(sources, states, keys, summary), details)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        return self.decoder.init_state(encoding, hypotheses)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        embedded = self.headline_words(previous)  # (B, K, E)
        decoded, state = self.decoder.step(encoding, state, previous, embedded)
        features, scores = self._features(decoded, embedded), decoded.log_attention
        log_probs = self.output.distribution(features, scores, Memory.of(encoding).ids, shortlist)
        return StepOutput(log_probs, scores.softmax(dim=-1), state)

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        return self._forced(encoding, headlines, smoothing, is_taught=False)

    def likelihood(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        return self._forced(encoding, headlines, smoothing, is_taught=True)

    def _forced(
        self, encoding: Encoding, headlines: Tensor, smoothing: float, is_taught: bool
    ) -> Tensor:
        prefixes = build_prefix_trie(headlines, self.device)
        headlines = to_device(headlines, self.device)
        embedded = self.headline_words(prefixes.previous)  # (N, E)
        decoded = self.decoder.teacher_force(encoding, prefixes, headlines, embedded)
        picks = Targets(
            self._features(decoded, embedded),
            decoded.log_attention,
            Memory.of(encoding).ids[prefixes.sources],
            prefixes.word_prefixes,
            headlines.flatten()[prefixes.word_places],
            is_taught,
        )
        log_probs = self.output.score(picks, smoothing)
        padded = log_probs.new_zeros(headlines.numel())
        return padded.index_copy(0, prefixes.word_places, log_probs).view(headlines.shape)

    def _features(self, decoded: DecoderOutput, embedded: Tensor) -> Tensor:
        word = [embedded] if self.decoder.shows_word else []
        return torch.cat([decoded.hidden, decoded.context, *word], dim=-1)
