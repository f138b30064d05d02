"""The multiplies that a result needs, from the network's equations.

Padding, recomputation, element-wise work and the optimiser count for nothing.
"""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.speed.workload import TextPair
from nhg_core.models.config import ModelConfig
from nhg_core.models.decode_config import DecodeConfig

_GATES = {"gru": 3, "lstm": 4}


def training_multiplies(model: ModelConfig, pairs: Sequence[TextPair]) -> float:
    """The mean multiplies to train on a pair. The backward pass has twice the forward pass's."""
    lengths = ((len(source.split()), len(headline.split()) + 1) for source, headline in pairs)
    return 3 * fmean(forward_multiplies(model, *pair, model.vocabulary_size) for pair in lengths)


def decoding_multiplies(model: ModelConfig, config: DecodeConfig, sources: Sequence[str]) -> float:
    """The mean multiplies to decode a source: one hypothesis at first, and then a full beam."""
    steps = 1 + config.beam * config.max_words
    words = min(dict(config).get("shortlist") or model.vocabulary_size, model.vocabulary_size)
    return fmean(forward_multiplies(model, len(text.split()), steps, words) for text in sources)


def forward_multiplies(
    model: ModelConfig, source_words: int, steps: int, softmax_words: int
) -> int:
    """The multiplies to encode one source and take `steps` decoder steps."""
    embedding, hidden = model.embedding_size, model.hidden_size
    direction = model.encoder_size or hidden
    memory = direction * (1 + model.bidirectional)
    encoder = _GATES[model.encoder] * memory * (embedding + direction)
    keys = bridge = memory * hidden
    cell = _GATES[model.decoder] * hidden * (embedding + memory + hidden)
    query = hidden * hidden if model.attention == "bahdanau" else 0
    attention = source_words * (hidden + memory)
    output = (hidden + memory + embedding + softmax_words) * embedding
    return source_words * (encoder + keys) + bridge + steps * (cell + query + attention + output)
