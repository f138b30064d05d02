"""The `Decoder` interface, and decoders that are written as one step (section 2.1.3).

They take any cell, any number of layers and any conditioners. `fused_decoders` has faster forms of
the two commonest. B sources, S source words, K hypotheses, T headline words, N prefixes,
C context words, E embedding, H hidden, M memory size.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import in_float32
from nhg_core.models.attention import (
    AdditiveAttention,
    Attention,
    DotAttention,
    EncoderMemory,
    NoAttention,
    ScaledAttention,
    attend,
    mean_state,
)
from nhg_core.models.cells import StackedCell
from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import WordEmbedding
from nhg_core.models.interface import Encoding, State, select_batch
from nhg_core.models.prefix_trie import PrefixTrie
from nhg_core.models.vocabulary import EOS_ID, Source

ConditionerCache = tuple[Tensor, ...]  # a conditioner's part of the encoding, each (B, ...)

_ATTENTION = {"none": NoAttention, "bahdanau": AdditiveAttention, "dot": ScaledAttention}


class DecoderOutput(NamedTuple):
    """What a decoder gives the output layer: (B, K) rows after a step, N after teacher forcing."""

    hidden: Tensor  # (..., H)
    context: Tensor  # (..., M)
    log_attention: Tensor  # (..., S); for a shared softmax, raw scores


class Decoder(nn.Module, ABC):
    """The part of an `EncoderDecoder` that reads the headline so far and attends to the source."""

    size: int  # the width of its hidden state and its context together
    shows_word = True  # whether the output layer also sees the last word
    required_annotations: tuple[str, ...] = ()

    @abstractmethod
    def precompute(self, memory: EncoderMemory, examples: Sequence[Source]) -> Encoding:
        """Compute, once, what every step needs. `memory.keys` are not yet projected."""

    @abstractmethod
    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the state before the first word."""

    @abstractmethod
    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        """Read the (B, K) previous ids, given with their embeddings."""

    @abstractmethod
    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        """Read every prefix of (B, K, T) headlines, given its last word's (N, E) embedding."""


class Conditioner(nn.Module):
    """An extra decoder input, with its own cache in the encoding and one state tensor."""

    cache_size = 1  # its tensors in the encoding
    input_size = 0  # of the extra inputs that it gives the decoder before a step
    context_size = 0  # of what it concatenates to the context after a step
    required_annotations: tuple[str, ...] = ()

    def encode(self, memory: EncoderMemory, examples: Sequence[Source]) -> ConditionerCache:
        """Compute its cache, once for each source."""
        raise NotImplementedError

    def init_state(
        self, memory: EncoderMemory, cache: ConditionerCache, first: State
    ) -> tuple[State, Tensor]:
        """Return the decoder's first (B, H) state, perhaps changed, and its own (B, ...) one."""
        return first, memory.ids[:, 0]

    def before(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """Return extra (B, K, _) inputs for the step after `previous`, and its next state."""
        return [], state

    def after(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        """Return the step's output, perhaps changed, and its next state."""
        return decoded, state


class StepwiseDecoder(Decoder):
    """A decoder that defines one step, which teacher forcing repeats.

    Its encoding is an `EncoderMemory` and then the conditioners' caches. Its state ends in theirs.
    """

    def __init__(
        self, config: ModelConfig, memory_size: int, conditioners: Sequence[Conditioner]
    ) -> None:
        super().__init__()
        attention = _ATTENTION.get(config.attention, DotAttention)
        self.attention: Attention = attention(config.hidden_size, memory_size)
        self.hints = nn.ModuleList(conditioners)  # the name is a key of stored weights
        self._conditioners = tuple(conditioners)
        self._extra_size = sum(conditioner.input_size for conditioner in conditioners)
        self.required_annotations = tuple(
            name for conditioner in conditioners for name in conditioner.required_annotations
        )
        extra_context = sum(conditioner.context_size for conditioner in conditioners)
        self.size = config.hidden_size + memory_size + extra_context

    @abstractmethod
    def _first(self, memory: EncoderMemory) -> State:
        """Return the first state, as (B, ...) tensors."""

    @abstractmethod
    def _advance(
        self, memory: EncoderMemory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        """Take a step, given the (B, K, E) embeddings of `previous` and any extra inputs."""

    def precompute(self, memory: EncoderMemory, examples: Sequence[Source]) -> Encoding:
        memory = memory._replace(keys=self.attention.key(memory.keys).float())
        caches = (conditioner.encode(memory, examples) for conditioner in self._conditioners)
        return *memory, *chain.from_iterable(caches)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        parts = self._start_state(encoding)
        return tuple(part[:, None].expand(-1, hypotheses, *part.shape[1:]) for part in parts)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        memory, count = EncoderMemory.of(encoding), len(state) - len(self._conditioners)
        inputs, states = [embedded], list(state[count:])  # the conditioners' own
        for index, (conditioner, cache) in enumerate(self._with_caches(encoding)):
            extra_inputs, states[index] = conditioner.before(memory, cache, states[index], previous)
            inputs += extra_inputs
        decoded, state = self._advance(memory, state[:count], previous, inputs)
        for index, (conditioner, cache) in enumerate(self._with_caches(encoding)):
            decoded, states[index] = conditioner.after(memory, cache, states[index], decoded)
        return decoded, (*state, *states)

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        state, steps = self._start_state(encoding), []
        words = (part.split(prefixes.sizes) for part in (prefixes.previous, embedded))
        for level, previous, vectors in zip(prefixes.levels, *words, strict=True):
            if level.kept is not None:
                encoding = select_batch(encoding, level.kept)
            to_padded, to_packed = level.layout.to_padded, level.layout.to_packed
            state = tuple(map(to_padded, select_batch(state, level.parents)))
            decoded, state = self.step(encoding, state, to_padded(previous), to_padded(vectors))
            state = tuple(map(to_packed, state))
            steps.append(tuple(map(to_packed, decoded)))
        return DecoderOutput(*map(torch.cat, zip(*steps, strict=True)))

    def _start_state(self, encoding: Encoding) -> State:
        memory = EncoderMemory.of(encoding)
        first, states = self._first(memory), []
        for conditioner, cache in self._with_caches(encoding):
            first, part = conditioner.init_state(memory, cache, first)
            states.append(part)
        return (*first, *states)

    def _with_caches(self, encoding: Encoding) -> Iterator[tuple[Conditioner, ConditionerCache]]:
        rest = iter(encoding[len(EncoderMemory._fields) :])
        return (
            (conditioner, tuple(islice(rest, conditioner.cache_size)))
            for conditioner in self._conditioners
        )


class NnlmDecoder(StepwiseDecoder):
    """The feed-forward decoder of Rush et al. (2015).

    h = tanh(U E[c]) of the last C words. A second embedding table G makes the attention's query.
    """

    shows_word = False

    def __init__(
        self,
        config: ModelConfig,
        memory_size: int,
        conditioners: Sequence[Conditioner],
        vocabulary_size: int,
    ) -> None:
        super().__init__(config, memory_size, conditioners)
        self._shape = config.context_words, config.embedding_size
        joined = config.context_words * config.embedding_size
        self.hidden = nn.Linear(joined + self._extra_size, config.hidden_size)
        self.asking = None  # makes the attention's query; the name is a key of stored weights
        if config.attention != "none":
            table = WordEmbedding(vocabulary_size, config.embedding_size)
            self.asking = nn.Sequential(table, nn.Flatten(2), nn.Linear(joined, config.hidden_size))

    def _first(self, memory: EncoderMemory) -> State:
        count = len(memory.ids)
        ids = memory.ids.new_full((count, self._shape[0]), EOS_ID)
        return memory.states.new_zeros(count, *self._shape), ids

    def _advance(
        self, memory: EncoderMemory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        words = torch.cat([state[0][:, :, 1:], inputs[0][:, :, None]], dim=2)  # (B, K, C, E)
        ids = torch.cat([state[1][..., 1:], previous[..., None]], dim=2)  # (B, K, C)
        hidden = self.hidden(torch.cat([words.flatten(2), *inputs[1:]], dim=-1)).float().tanh()
        query = hidden if self.asking is None else self.asking(ids)
        return DecoderOutput(hidden, *self.attention(query, memory)), (words, ids)


class BahdanauDecoder(StepwiseDecoder):
    """The decoder of Bahdanau et al.: s[j-1] attends, and s[j] = f(s[j-1], y[j-1], c[j])."""

    def __init__(
        self, config: ModelConfig, memory_size: int, conditioners: Sequence[Conditioner]
    ) -> None:
        super().__init__(config, memory_size, conditioners)
        self.shows_word = config.attention != "dot"  # Chopra et al.'s output sees s and c alone
        self.stack = _stack(config, memory_size + self._extra_size, memory_size)

    def _first(self, memory: EncoderMemory) -> State:
        return self.stack.first(memory.summary)

    def _advance(
        self, memory: EncoderMemory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        context, log_weights = self.attention(self.stack.top(state), memory)
        state = self.stack(torch.cat([*inputs, context], dim=-1), state)
        return DecoderOutput(self.stack.top(state), context, log_weights), state


class InputFeedingDecoder(StepwiseDecoder):
    """The decoder of Luong et al. (2015), with input feeding.

    s[j] attends to the source. tanh(W [c; s]) feeds the output layer and the next step.
    """

    shows_word = False

    def __init__(
        self, config: ModelConfig, memory_size: int, conditioners: Sequence[Conditioner]
    ) -> None:
        super().__init__(config, memory_size, conditioners)
        self.size -= memory_size
        self.stack = _stack(config, config.hidden_size + self._extra_size, memory_size)
        self.combine = nn.Linear(memory_size + config.hidden_size, config.hidden_size, bias=False)

    def _first(self, memory: EncoderMemory) -> State:
        first = self.stack.first(memory.summary)
        return (*first, torch.zeros_like(first[0]))

    def _advance(
        self, memory: EncoderMemory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        state = self.stack(torch.cat([*inputs, state[-1]], dim=-1), state[:-1])
        context, log_weights = self.attention(self.stack.top(state), memory)
        fed = self.combine(torch.cat([context, self.stack.top(state)], dim=-1)).float().tanh()
        return DecoderOutput(fed, context[..., :0], log_weights), (*state, fed)


class CopyAwareDecoder(StepwiseDecoder):
    """NHG's own decoder, in which s[j] attends to the source and is not fed the context.

    Two signals stand in for that feedback, and both come from the words already written. The cell
    reads the source states where the previous word occurs, which tells it where to go on copying.
    And attention learns a bias against the source words that the headline already has.
    """

    def __init__(
        self, config: ModelConfig, memory_size: int, conditioners: Sequence[Conditioner]
    ) -> None:
        super().__init__(config, memory_size, conditioners)
        self.stack = _stack(config, memory_size + self._extra_size, memory_size)
        self.reuse, self.dropout = nn.Linear(config.hidden_size, 1), Dropout()

    def _first(self, memory: EncoderMemory) -> State:
        return (*self.stack.first(memory.summary), torch.zeros_like(memory.ids, dtype=torch.bool))

    def _advance(
        self, memory: EncoderMemory, state: State, previous: Tensor, inputs: list[Tensor]
    ) -> tuple[DecoderOutput, State]:
        matches = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        used = state[-1] | matches
        state = self.stack(torch.cat([*inputs, mean_state(matches, memory)], dim=-1), state[:-1])
        hidden = self.dropout(self.stack.top(state))
        with in_float32():
            scores = hidden @ memory.keys.mT + used * self.reuse(hidden)
        return DecoderOutput(hidden, *attend(scores, memory)), (*state, used)


def _stack(config: ModelConfig, extra_size: int, memory_size: int) -> StackedCell:
    assert config.decoder != "nnlm"
    inputs = config.embedding_size + extra_size
    return StackedCell(
        config.decoder, inputs, config.hidden_size, config.decoder_layers, memory_size
    )
