"""Decoders that are written as one step, which teacher forcing repeats (section 2.1.3).

They take any cell, any number of layers and any hints. `decoders` has faster forms of the two
commonest. B sources, S source words, K hypotheses, C context words, E embedding, H hidden size.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor, nn

from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import in_float32
from nhg_core.models.attention import (
    AdditiveAttention,
    Attention,
    DotAttention,
    Memory,
    NoAttention,
    ScaledAttention,
    attend,
    read_places,
)
from nhg_core.models.cells import StackedCell
from nhg_core.models.conditioning import Conditioner, Own
from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import WordEmbedding
from nhg_core.models.fused_decoders import Decoder, DecoderOutput
from nhg_core.models.interface import Encoding, State, select_batch
from nhg_core.models.prefix_trie import PrefixTrie
from nhg_core.models.vocabulary import EOS_ID, Source

_ATTENTION = {"none": NoAttention, "bahdanau": AdditiveAttention, "dot": ScaledAttention}


class StepwiseDecoder(Decoder):
    """An encoding is a Memory and then the hints' parts. A state ends in what they carry."""

    def __init__(self, config: ModelConfig, memory_size: int, hints: Sequence[Conditioner]) -> None:
        super().__init__()
        attention = _ATTENTION.get(config.attention, DotAttention)
        self.attention: Attention = attention(config.hidden_size, memory_size)
        self.hints = nn.ModuleList(hints)
        self._hints, self._told = tuple(hints), sum(hint.input_size for hint in hints)
        self.required_annotations = tuple(
            name for hint in hints for name in hint.required_annotations
        )
        self.size = config.hidden_size + memory_size + sum(hint.context_size for hint in hints)

    @abstractmethod
    def _first(self, memory: Memory) -> State:
        """Each part is (B, ...)."""

    @abstractmethod
    def _advance(
        self, memory: Memory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        """`inputs` are the (B, K, E) embeddings of the `previous` ids, and then the hints."""

    def precompute(self, memory: Memory, examples: Sequence[Source]) -> Encoding:
        memory = memory._replace(keys=self.attention.key(memory.keys).float())
        return (*memory, *(part for hint in self._hints for part in hint.encode(memory, examples)))

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        parts = self._start(encoding)
        return tuple(part[:, None].expand(-1, hypotheses, *part.shape[1:]) for part in parts)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        memory, count = Memory.of(encoding), len(state) - len(self._hints)
        inputs, carried = [embedded], list(state[count:])
        for place, (hint, own) in enumerate(self._with_parts(encoding)):
            told, carried[place] = hint.before(memory, own, carried[place], previous)
            inputs += told
        decoded, state = self._advance(memory, state[:count], previous, inputs)
        for place, (hint, own) in enumerate(self._with_parts(encoding)):
            decoded, carried[place] = hint.after(memory, own, carried[place], decoded)
        return decoded, (*state, *carried)

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        state, steps = self._start(encoding), []
        words = (part.split(prefixes.sizes) for part in (prefixes.previous, embedded))
        for level, previous, vectors in zip(prefixes.levels, *words, strict=True):
            if level.kept is not None:
                encoding = select_batch(encoding, level.kept)
            spread, collect = level.grid.spread, level.grid.collect
            state = tuple(map(spread, select_batch(state, level.parents)))
            decoded, state = self.step(encoding, state, spread(previous), spread(vectors))
            state = tuple(map(collect, state))
            steps.append(tuple(map(collect, decoded)))
        return DecoderOutput(*map(torch.cat, zip(*steps, strict=True)))

    def _start(self, encoding: Encoding) -> State:
        memory = Memory.of(encoding)
        first, carried = self._first(memory), []
        for hint, own in self._with_parts(encoding):
            first, part = hint.init_state(memory, own, first)
            carried.append(part)
        return (*first, *carried)

    def _with_parts(self, encoding: Encoding) -> Iterator[tuple[Conditioner, Own]]:
        rest = iter(encoding[len(Memory._fields) :])
        return ((hint, tuple(islice(rest, hint.parts))) for hint in self._hints)


class NnlmDecoder(StepwiseDecoder):
    """ABS's: h = tanh(U E[c]) of the last C words, which ask for attention by a table G."""

    shows_word = False

    def __init__(
        self,
        config: ModelConfig,
        memory_size: int,
        hints: Sequence[Conditioner],
        vocabulary_size: int,
    ) -> None:
        super().__init__(config, memory_size, hints)
        self._shape = config.context_words, config.embedding_size
        joined = config.context_words * config.embedding_size
        self.hidden = nn.Linear(joined + self._told, config.hidden_size)
        self.asking = None
        if config.attention != "none":
            table = WordEmbedding(vocabulary_size, config.embedding_size)
            self.asking = nn.Sequential(table, nn.Flatten(2), nn.Linear(joined, config.hidden_size))

    def _first(self, memory: Memory) -> State:
        count = len(memory.ids)
        ids = memory.ids.new_full((count, self._shape[0]), EOS_ID)
        return memory.states.new_zeros(count, *self._shape), ids

    def _advance(
        self, memory: Memory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        words = torch.cat([state[0][:, :, 1:], inputs[0][:, :, None]], dim=2)  # (B, K, C, E)
        ids = torch.cat([state[1][..., 1:], previous[..., None]], dim=2)  # (B, K, C)
        hidden = self.hidden(torch.cat([words.flatten(2), *inputs[1:]], dim=-1)).float().tanh()
        query = hidden if self.asking is None else self.asking(ids)
        return DecoderOutput(hidden, *self.attention(query, memory)), (words, ids)


class BahdanauDecoder(StepwiseDecoder):
    """s[j-1] scores the source, and s[j] = f(s[j-1], y[j-1], c[j])."""

    def __init__(self, config: ModelConfig, memory_size: int, hints: Sequence[Conditioner]) -> None:
        super().__init__(config, memory_size, hints)
        self.shows_word = config.attention != "dot"  # Chopra et al.'s output sees s and c alone
        self.stack = _stack(config, memory_size + self._told, memory_size)

    def _first(self, memory: Memory) -> State:
        return self.stack.first(memory.summary)

    def _advance(
        self, memory: Memory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        context, log_weights = self.attention(self.stack.top(state), memory)
        state = self.stack(torch.cat([*inputs, context], dim=-1), state)
        return DecoderOutput(self.stack.top(state), context, log_weights), state


class InputFeedingDecoder(StepwiseDecoder):
    """Luong et al.'s: s[j] scores the source. tanh(W [c; s]) feeds the output and the next step."""

    shows_word = False

    def __init__(self, config: ModelConfig, memory_size: int, hints: Sequence[Conditioner]) -> None:
        super().__init__(config, memory_size, hints)
        self.size -= memory_size
        self.stack = _stack(config, config.hidden_size + self._told, memory_size)
        self.combine = nn.Linear(memory_size + config.hidden_size, config.hidden_size, bias=False)

    def _first(self, memory: Memory) -> State:
        first = self.stack.first(memory.summary)
        return (*first, torch.zeros_like(first[0]))

    def _advance(
        self, memory: Memory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        state = self.stack(torch.cat([*inputs, state[-1]], dim=-1), state[:-1])
        context, log_weights = self.attention(self.stack.top(state), memory)
        fed = self.combine(torch.cat([context, self.stack.top(state)], dim=-1)).float().tanh()
        return DecoderOutput(fed, context[..., :0], log_weights), (*state, fed)


class CopyAwareDecoder(StepwiseDecoder):
    """What `LuongDecoder` computes."""

    def __init__(self, config: ModelConfig, memory_size: int, hints: Sequence[Conditioner]) -> None:
        super().__init__(config, memory_size, hints)
        self.stack = _stack(config, memory_size + self._told, memory_size)
        self.reuse, self.dropout = nn.Linear(config.hidden_size, 1), Dropout()

    def _first(self, memory: Memory) -> State:
        return (*self.stack.first(memory.summary), torch.zeros_like(memory.ids, dtype=torch.bool))

    def _advance(
        self, memory: Memory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        stands = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        used = state[-1] | stands
        state = self.stack(torch.cat([*inputs, read_places(stands, memory)], dim=-1), state[:-1])
        hidden = self.dropout(self.stack.top(state))
        with in_float32():
            scores = hidden @ memory.keys.mT + used * self.reuse(hidden)
        return DecoderOutput(hidden, *attend(scores, memory)), (*state, used)


def _stack(config: ModelConfig, beside_word: int, memory_size: int) -> StackedCell:
    assert config.decoder != "nnlm"
    inputs = config.embedding_size + beside_word
    return StackedCell(
        config.decoder, inputs, config.hidden_size, config.decoder_layers, memory_size
    )
