"""What a decoder offers (section 2.1.3), and fast forms of the two commonest.

B sources, S source words, K hypotheses, T headline words, N prefixes, U distinct parents,
E embedding, H hidden, M memory size.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nhg_core.kernels.distinct import Distinct
from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import in_float32
from nhg_core.kernels.repeated_linear import RepeatedLinear
from nhg_core.models.attention import Memory, attend, energies, read_places
from nhg_core.models.cells import RECURRENT_LAYERS, CellStep, from_inputs
from nhg_core.models.config import Cell
from nhg_core.models.interface import Encoding, State, select_batch
from nhg_core.models.prefix_trie import PrefixTrie
from nhg_core.models.vocabulary import EOS_ID, Source


class DecoderOutput(NamedTuple):
    """Each has (B, K) rows after a step, and N after teacher forcing."""

    hidden: Tensor  # (..., H)
    context: Tensor  # (..., M)
    log_attention: Tensor  # (..., S); for a shared softmax, raw scores


class Decoder(nn.Module, ABC):
    size: int  # of its hidden state and its context together
    shows_word = True  # whether the output layer also sees the last word
    required_annotations: tuple[str, ...] = ()  # annotations

    @abstractmethod
    def precompute(self, memory: Memory, examples: Sequence[Source]) -> Encoding:
        """Work out, once, what every step needs. The keys come as the encoder's addresses."""

    @abstractmethod
    def init_state(self, encoding: Encoding, hypotheses: int) -> State: ...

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


class AttentiveDecoder(Decoder):
    """One layer of a GRU or an LSTM."""

    def __init__(self, cell: Cell, embedding_size: int, size: int, memory_size: int) -> None:
        super().__init__()
        self.rnn = RECURRENT_LAYERS[cell](embedding_size + memory_size, size)
        self.bridge = nn.Linear(memory_size, size)
        self.key = nn.Linear(memory_size, size, bias=False)
        self.size = size + memory_size

    def precompute(self, memory: Memory, examples: Sequence[Source]) -> Encoding:
        return memory._replace(keys=self.key(memory.keys).float())

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        first = self._first(Memory(*encoding))
        return tuple(part[:, None].expand(-1, hypotheses, -1) for part in first)

    def _first(self, memory: Memory) -> State:
        hidden = self.bridge(memory.summary).float().tanh()
        return (hidden, torch.zeros_like(hidden)) if isinstance(self.rnn, nn.LSTM) else (hidden,)


class FusedBahdanauDecoder(AttentiveDecoder):
    """The paper's decoder: s[j-1] scores the source, and s[j] = f(s[j-1], y[j-1], c[j])."""

    def __init__(self, cell: Cell, embedding_size: int, size: int, memory_size: int) -> None:
        super().__init__(cell, embedding_size, size, memory_size)
        self.query = nn.Linear(size, size)
        self.energy = nn.Linear(size, 1, bias=False)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """The state's last part is a number that hypotheses share if their states are equal."""
        numbers = torch.arange(len(encoding[0]), device=encoding[0].device)
        return (*super().init_state(encoding, hypotheses), numbers[:, None].expand(-1, hypotheses))

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        memory = Memory(*encoding)
        # Hypotheses that grew from one parent differ only in their last word, which enters the
        # cell alone. So attention and most products are taken once a parent, and one once a word.
        shape, (*own, numbers) = previous.shape, (part.flatten(0, 1) for part in state)
        parents, words = Distinct(numbers), Distinct(previous.flatten())
        hidden, keys = parents.once(own[0]), memory.keys.index_select(0, parents.rows // shape[1])
        scores = energies(keys.add_(self.query(hidden)[:, None]).mul_(2), self.energy)  # (U, S)
        context, log_weights = attend(parents.for_all(scores).unflatten(0, shape), memory)
        of_word, of_context, bias = self._input_weights(embedded)
        gates = words.for_all(linear(words.once(embedded.flatten(0, 1)), of_word, bias))
        gates += parents.for_all(linear(parents.once(context.flatten(0, 1)), of_context))
        recur = CellStep(self.rnn)
        new = recur(gates, tuple(own), parents.for_all(recur.from_hidden(hidden)))
        numbers = torch.arange(len(numbers), device=numbers.device)
        state = tuple(part.unflatten(0, shape) for part in (*new, numbers))
        return DecoderOutput(state[0], context, log_weights), state

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        memory = Memory(*encoding)
        of_word, of_context, bias = self._input_weights(embedded)
        from_words = linear(embedded, of_word, bias)
        from_context, recur = RepeatedLinear(of_context), CellStep(self.rnn)
        query = RepeatedLinear(self.query.weight, self.query.bias)
        state, steps = self._first(memory), []
        for level, gates in zip(prefixes.levels, from_words.split(prefixes.sizes), strict=True):
            state = select_batch(state, level.parents)
            if level.kept is not None:
                memory = Memory(*select_batch(memory, level.kept))
            queries = level.grid.spread(2 * query(state[0]))[:, :, None]  # (B, K, 1, H)
            scores = energies(torch.add(queries, memory.keys[:, None], alpha=2), self.energy)
            context, log_weights = map(level.grid.collect, attend(scores, memory))
            state = recur(gates + from_context(context), state)
            steps.append((state[0], context, log_weights))
        return DecoderOutput(*map(torch.cat, zip(*steps, strict=True)))

    def _input_weights(self, embedded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The cell's weights for the word and for the context, and its bias."""
        weight, size = self.rnn.get_parameter("weight_ih_l0"), embedded.shape[-1]
        of_word, of_context = weight.split([size, weight.shape[1] - size], dim=1)
        return of_word, of_context, self.rnn.get_parameter("bias_ih_l0")


class FusedCopyAwareDecoder(AttentiveDecoder):
    """s[j] scores the source and is not fed the context, so attention runs outside the time loop.

    Two signals stand in for that feedback, and both come from the words already written. The cell
    reads the source states where the previous word stands, which tells it where to go on copying.
    And attention learns a bias against the source words that the headline already has.
    """

    def __init__(self, cell: Cell, embedding_size: int, size: int, memory_size: int) -> None:
        super().__init__(cell, embedding_size, size, memory_size)
        self.reuse = nn.Linear(size, 1)
        self.dropout = Dropout()

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        used = torch.zeros_like(encoding[0], dtype=torch.bool)[:, None].expand(-1, hypotheses, -1)
        return (*super().init_state(encoding, hypotheses), used)  # used: (B, K, S)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        memory = Memory(*encoding)
        # EOS_ID stands in no source, so the first step matches nothing.
        stands = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        used = state[-1] | stands
        inputs = torch.cat([embedded, read_places(stands, memory)], dim=-1).flatten(0, 1)
        own = tuple(part.flatten(0, 1) for part in state[:-1])
        own = CellStep(self.rnn)(from_inputs(self.rnn, inputs), own)
        state = tuple(part.unflatten(0, previous.shape) for part in own)
        hidden = self.dropout(state[0])
        return DecoderOutput(hidden, *self._look(hidden, used, memory)), (*state, used)

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        memory = Memory(*encoding)
        previous = nn.functional.pad(headlines[..., :-1], (1, 0), value=EOS_ID)
        stands = previous[..., None] == memory.ids[:, None, None]  # (B, K, T, S)
        grid, places = prefixes.grid, prefixes.places
        stands, used = (
            grid.spread(x.flatten(0, 2)[places]) for x in (stands, stands.cumsum(2) > 0)
        )
        read = grid.collect(read_places(stands, memory))  # (N, M)
        all_gates = from_inputs(self.rnn, torch.cat([embedded, read], dim=-1))
        state, recur, steps = self._first(memory), CellStep(self.rnn), []
        for level, gates in zip(prefixes.levels, all_gates.split(prefixes.sizes), strict=True):
            state = recur(gates, select_batch(state, level.parents))
            steps.append(state[0])
        hidden = self.dropout(torch.cat(steps))
        return DecoderOutput(
            hidden, *map(grid.collect, self._look(grid.spread(hidden), used, memory))
        )

    @in_float32()
    def _look(self, hidden: Tensor, used: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        return attend(hidden @ memory.keys.mT + used * self.reuse(hidden), memory)
