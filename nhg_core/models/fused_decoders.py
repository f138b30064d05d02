"""Fast forms of the two commonest decoders in `decoders`, which tests hold equal to those.

B sources, S source words, K hypotheses, T headline words, N prefixes, U distinct parents,
E embedding, H hidden, M memory size.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nhg_core.kernels.distinct import UniqueRows
from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import Linear, differentiable_linear, in_float32
from nhg_core.kernels.repeated_linear import RepeatedLinear
from nhg_core.models.attention import EncoderMemory, attend, energies, mean_state
from nhg_core.models.cells import RECURRENT_LAYERS, CellStep, from_inputs, over_trie
from nhg_core.models.config import Cell
from nhg_core.models.decoders import Decoder, DecoderOutput
from nhg_core.models.interface import Encoding, State, select_batch
from nhg_core.models.prefix_trie import PrefixTrie
from nhg_core.models.vocabulary import EOS_ID, Source


class FusedDecoder(Decoder):
    """Base for a fused decoder: one GRU or LSTM layer, and no conditioners."""

    def __init__(self, cell: Cell, embedding_size: int, size: int, memory_size: int) -> None:
        super().__init__()
        self.rnn = RECURRENT_LAYERS[cell](embedding_size + memory_size, size)
        self.bridge = Linear(memory_size, size)
        self.key = Linear(memory_size, size, bias=False)
        self.size = size + memory_size

    def precompute(self, memory: EncoderMemory, examples: Sequence[Source]) -> Encoding:
        return memory._replace(keys=self.key(memory.keys).float())

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        first = self._first(EncoderMemory(*encoding))
        return tuple(part[:, None].expand(-1, hypotheses, -1) for part in first)

    def _first(self, memory: EncoderMemory) -> State:
        hidden = self.bridge(memory.summary).float().tanh()
        return (hidden, torch.zeros_like(hidden)) if isinstance(self.rnn, nn.LSTM) else (hidden,)


class FusedBahdanauDecoder(FusedDecoder):
    """`BahdanauDecoder`, the paper's, with each product taken once for all rows that share it."""

    def __init__(self, cell: Cell, embedding_size: int, size: int, memory_size: int) -> None:
        super().__init__(cell, embedding_size, size, memory_size)
        self.query = nn.Linear(size, size)
        self.energy = nn.Linear(size, 1, bias=False)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Add a last tensor to the state: a number that hypotheses with equal states share."""
        numbers = torch.arange(len(encoding[0]), device=encoding[0].device)
        return (*super().init_state(encoding, hypotheses), numbers[:, None].expand(-1, hypotheses))

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, embedded: Tensor
    ) -> tuple[DecoderOutput, State]:
        memory = EncoderMemory(*encoding)
        # Hypotheses that grew from one parent differ only in their last word, which enters the
        # cell alone. So attention and most products are taken once a parent, and one once a word.
        shape, (*cell_state, numbers) = previous.shape, (part.flatten(0, 1) for part in state)
        parents, words = UniqueRows(numbers), UniqueRows(previous.flatten())
        hidden, keys = (
            parents.unique(cell_state[0]),
            memory.keys.index_select(0, parents.rows // shape[1]),
        )
        scores = energies(keys.add_(self.query(hidden)[:, None]).mul_(2), self.energy)  # (U, S)
        context, log_weights = attend(parents.expand(scores).unflatten(0, shape), memory)
        of_word, of_context, bias = self._input_weights(embedded)
        gates = words.expand(linear(words.unique(embedded.flatten(0, 1)), of_word, bias))
        gates += parents.expand(linear(parents.unique(context.flatten(0, 1)), of_context))
        cell_step = CellStep(self.rnn)
        new = cell_step(gates, tuple(cell_state), parents.expand(cell_step.from_hidden(hidden)))
        numbers = torch.arange(len(numbers), device=numbers.device)
        state = tuple(part.unflatten(0, shape) for part in (*new, numbers))
        return DecoderOutput(state[0], context, log_weights), state

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        memory = EncoderMemory(*encoding)
        of_word, of_context, bias = self._input_weights(embedded)
        from_words = differentiable_linear(embedded, of_word, bias)
        from_context, cell_step = RepeatedLinear(of_context), CellStep(self.rnn)
        query = RepeatedLinear(self.query.weight, self.query.bias)
        state, steps = self._first(memory), []
        for level, gates in zip(prefixes.levels, from_words.split(prefixes.sizes), strict=True):
            state = select_batch(state, level.parents)
            if level.kept is not None:
                memory = EncoderMemory(*select_batch(memory, level.kept))
            queries = level.layout.to_padded(2 * query(state[0]))[:, :, None]  # (B, K, 1, H)
            scores = energies(torch.add(queries, memory.keys[:, None], alpha=2), self.energy)
            context, log_weights = map(level.layout.to_packed, attend(scores, memory))
            state = cell_step(gates + from_context(context), state)
            steps.append((state[0], context, log_weights))
        return DecoderOutput(*map(torch.cat, zip(*steps, strict=True)))

    def _input_weights(self, embedded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the cell's weights for the word and for the context, and its bias."""
        weight, size = self.rnn.get_parameter("weight_ih_l0"), embedded.shape[-1]
        of_word, of_context = weight.split([size, weight.shape[1] - size], dim=1)
        return of_word, of_context, self.rnn.get_parameter("bias_ih_l0")


class FusedCopyAwareDecoder(FusedDecoder):
    """`CopyAwareDecoder`, with attention outside the time loop, as no step is fed its result."""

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
        memory = EncoderMemory(*encoding)
        # EOS_ID occurs in no source, so the first step matches nothing.
        matches = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        used = state[-1] | matches
        inputs = torch.cat([embedded, mean_state(matches, memory)], dim=-1).flatten(0, 1)
        cell_state = tuple(part.flatten(0, 1) for part in state[:-1])
        cell_state = CellStep(self.rnn)(from_inputs(self.rnn, inputs), cell_state)
        state = tuple(part.unflatten(0, previous.shape) for part in cell_state)
        hidden = self.dropout(state[0])
        return DecoderOutput(hidden, *self._attend(hidden, used, memory)), (*state, used)

    def teacher_force(
        self, encoding: Encoding, prefixes: PrefixTrie, headlines: Tensor, embedded: Tensor
    ) -> DecoderOutput:
        memory = EncoderMemory(*encoding)
        previous = nn.functional.pad(headlines[..., :-1], (1, 0), value=EOS_ID)
        matches = previous[..., None] == memory.ids[:, None, None]  # (B, K, T, S)
        layout, indices = prefixes.layout, prefixes.indices
        matches, used = (
            layout.to_padded(x.flatten(0, 2)[indices]) for x in (matches, matches.cumsum(2) > 0)
        )
        read = layout.to_packed(mean_state(matches, memory))  # (N, M)
        all_gates = from_inputs(self.rnn, torch.cat([embedded, read], dim=-1))
        parents = [level.parents for level in prefixes.levels]
        hidden = self.dropout(over_trie(self.rnn, all_gates, self._first(memory), parents))
        return DecoderOutput(
            hidden, *map(layout.to_packed, self._attend(layout.to_padded(hidden), used, memory))
        )

    @in_float32()
    def _attend(self, hidden: Tensor, used: Tensor, memory: EncoderMemory) -> tuple[Tensor, Tensor]:
        return attend(hidden @ memory.keys.mT + used * self.reuse(hidden), memory)
