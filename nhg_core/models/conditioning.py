"""Conditioners, a decoder's extra inputs: COPYNET's selective read, a length, and an AMR graph.

B sources, S source words, K hypotheses, G nodes of a graph, N nodes of one depth, H hidden size.
"""

import zlib
from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor, nn

from nhg_core.annotation.amr import Node, graph_tree
from nhg_core.kernels.linear import in_float32
from nhg_core.models.attention import EncoderMemory, without_padding
from nhg_core.models.config import ModelConfig
from nhg_core.models.decoders import Conditioner, ConditionerCache, DecoderOutput
from nhg_core.models.embeddings import TargetLength, WordEmbedding
from nhg_core.models.interface import State, pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Source, WordVocabulary

_MAX_BYTES = 300
_BYTES_PER_UNIT = 10  # keeps LenInit's first cell within reach of an LSTM's steps


class SelectiveRead(Conditioner):
    """COPYNET's copy scores, which the output layer gets in place of attention.

    The next step reads the states where the chosen word occurs, weighed by those scores.
    """

    def __init__(self, size: int, memory_size: int) -> None:
        super().__init__()
        self.key, self.input_size = nn.Linear(memory_size, size), memory_size

    def encode(self, memory: EncoderMemory, examples: Sequence[Source]) -> ConditionerCache:
        return (self.key(memory.states).float().tanh(),)

    def init_state(
        self, memory: EncoderMemory, cache: ConditionerCache, first: State
    ) -> tuple[State, Tensor]:
        return first, memory.states.new_zeros(memory.ids.shape)

    @in_float32()
    def before(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        matches = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        is_other = ~matches & matches.any(dim=-1, keepdim=True)
        weights = state.masked_fill(is_other, -inf).softmax(dim=-1) * matches
        return [weights @ memory.states], state

    @in_float32()
    def after(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        scores = decoded.hidden.float() @ cache[0].mT  # (B, K, S)
        return decoded._replace(log_attention=without_padding(scores, memory)), scores


class LenEmb(Conditioner):
    """LenEmb (Kikuchi et al. 2016): an embedding of the remaining bytes, which stop at zero."""

    cache_size = 3
    sizes: Tensor

    def __init__(self, vocabulary: WordVocabulary, size: int) -> None:
        super().__init__()
        self.wanted, self.input_size = TargetLength(), size
        # Waves of many lengths, so that a rare row starts out between its neighbours.
        angles = torch.arange(_MAX_BYTES)[:, None] * torch.logspace(-0.5, -2, size)
        self.weight = nn.Parameter((angles + torch.arange(size) % 2 * torch.pi / 2).sin())
        sizes = vocabulary.byte_sizes("")
        sizes[UNK_ID] = vocabulary.unknown_bytes
        self.register_buffer("sizes", torch.tensor(sizes))

    def encode(self, memory: EncoderMemory, examples: Sequence[Source]) -> ConditionerCache:
        """Return the wanted bytes, those between two words, and those of each source word."""
        device = memory.ids.device
        sizes = pad([[len(word.encode()) for word in source.words] for source in examples], device)
        return self.wanted(examples), pad([[source.gap for source in examples]], device)[0], sizes

    def init_state(
        self, memory: EncoderMemory, cache: ConditionerCache, first: State
    ) -> tuple[State, Tensor]:
        wanted, gaps, _ = cache
        return first, wanted + gaps  # the first word pays for a gap that it lacks

    def before(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        _, gaps, source_sizes = cache
        known = len(self.sizes)
        copied = source_sizes.gather(1, (previous - known).clamp(min=0))
        spent = torch.where(previous < known, self.sizes[previous.clamp(EOS_ID, known - 1)], copied)
        left = (state - (spent + gaps[:, None]) * (previous > EOS_ID)).clamp(min=0)
        return [nn.functional.embedding(left.clamp(max=_MAX_BYTES - 1), self.weight)], left


class LenInit(Conditioner):
    """LenInit (Kikuchi et al. 2016): the first memory cell is a learnt vector times the length."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.wanted = TargetLength()
        self.weight = nn.Parameter(torch.randn(size) / 4)

    def encode(self, memory: EncoderMemory, examples: Sequence[Source]) -> ConditionerCache:
        return (self.wanted(examples).clamp(max=_MAX_BYTES),)

    def init_state(
        self, memory: EncoderMemory, cache: ConditionerCache, first: State
    ) -> tuple[State, Tensor]:
        hidden, _, *rest = first
        return (hidden, cache[0][:, None] / _BYTES_PER_UNIT * self.weight, *rest), cache[0]


_ROLES = 1_024  # rows that roles are hashed to; AMR has about 200, with their inverses
_NO_GRAPH = [Node("", "", -1)]


class TreeLstm(nn.Module):
    """A child-sum Tree-LSTM, in which a node reads each child's state and its edge's role."""

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self._vocabulary, self._size = vocabulary, config.hidden_size
        self.concepts = WordEmbedding(len(vocabulary), config.embedding_size)
        self.roles = nn.Embedding(_ROLES, config.feature_size)
        self.of_concept = nn.Linear(config.embedding_size, 4 * self._size)
        self.of_child = nn.Linear(self._size + config.feature_size, 4 * self._size, bias=False)

    @in_float32()
    def forward(self, trees: Sequence[Sequence[Node]]) -> Tensor:
        """Compute (B, G, H) states, zero past a tree's end. All nodes of one depth go at once."""
        size, width, device = self._size, max(map(len, trees)), self.roles.weight.device
        states = torch.zeros(len(trees) * width, size, device=device)
        below = None
        for level in reversed(self._levels(trees, width)):
            slots, concepts, roles, parents = pad(level, device).T
            gates = self.of_concept(self.concepts(concepts))
            gates, forget_gate = gates.split([3 * size, size], dim=1)
            carried_cell = torch.zeros_like(forget_gate)  # (N, H)
            if below is not None:
                child_gates, cells, child_parents = below
                gates = gates.index_add(0, child_parents, child_gates[:, : 3 * size])
                kept = (forget_gate[child_parents] + child_gates[:, -size:]).sigmoid() * cells
                carried_cell = carried_cell.index_add(0, child_parents, kept)
            input_gate, new, output_gate = gates.chunk(3, dim=1)
            cell = carried_cell + input_gate.sigmoid() * new.tanh()
            hidden = output_gate.sigmoid() * cell.tanh()
            states = states.index_copy(0, slots, hidden)
            below = self.of_child(torch.cat([hidden, self.roles(roles)], dim=1)), cell, parents
        return states.unflatten(0, (len(trees), width))

    def _levels(self, trees: Sequence[Sequence[Node]], width: int) -> list[list[list[int]]]:
        """List, by depth, each node's slot, concept, role, and parent's row in the level above."""
        levels: list[list[list[int]]] = []
        for row, tree in enumerate(trees):
            concepts = self._vocabulary.encode_target([node.concept for node in tree], None)
            depth_and_row = {-1: (-1, 0)}  # each node's depth, and its row there
            for index, node in enumerate(tree):
                depth, parent = depth_and_row[node.parent]
                if depth + 1 == len(levels):
                    levels.append([])
                depth_and_row[index] = depth + 1, len(levels[depth + 1])
                role = zlib.crc32(node.role.encode(errors="replace")) % _ROLES
                levels[depth + 1].append([row * width + index, concepts[index], role, parent])
        return levels


class GraphAttention(Conditioner):
    """Attention over an AMR graph's nodes, whose result joins the context (Takase et al. 2016)."""

    cache_size = 2
    required_annotations = ("amr",)

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self.context_size = size = config.hidden_size
        self.tree, self.query = TreeLstm(config, vocabulary), nn.Linear(size, size, bias=False)

    def encode(self, memory: EncoderMemory, examples: Sequence[Source]) -> ConditionerCache:
        graphs = (source.annotations.amr for source in examples)
        trees = [graph_tree(graph) if graph else _NO_GRAPH for graph in graphs]
        return self.tree(trees), pad([[1] * len(tree) for tree in trees], memory.ids.device) < 0

    @in_float32()
    def after(
        self, memory: EncoderMemory, cache: ConditionerCache, state: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        nodes, is_padding = cache
        scores = self.query(decoded.hidden.float()) @ nodes.mT  # (B, K, G)
        read = scores.masked_fill(is_padding[:, None], -inf).softmax(dim=-1) @ nodes
        return decoded._replace(context=torch.cat([decoded.context, read], dim=-1)), state
