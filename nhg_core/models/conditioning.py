"""What a decoder may be told beside its last word and its context.

B sources, S source words, K hypotheses, H hidden, M memory size.
"""

import zlib
from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor, nn

from nhg_core.annotation.amr import Node, graph_tree
from nhg_core.kernels.linear import in_float32
from nhg_core.models.attention import Memory, without_padding
from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import TargetLength, WordEmbedding
from nhg_core.models.fused_decoders import DecoderOutput
from nhg_core.models.interface import State, pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Source, WordVocabulary

Own = tuple[Tensor, ...]  # a hint's part of the encoding, each (B, ...)

_MOST_BYTES = 300
_BYTES_A_UNIT = 10  # keeps LenInit's first cell within reach of an LSTM's steps


class Conditioner(nn.Module):
    """It has `parts` tensors in the encoding, and carries one (B, K, ...) from step to step."""

    parts = 1
    input_size = 0  # of what it gives the decoder before a step
    context_size = 0  # of what it joins to the context after one
    required_annotations: tuple[str, ...] = ()

    def encode(self, memory: Memory, examples: Sequence[Source]) -> Own:
        raise NotImplementedError

    def init_state(self, memory: Memory, own: Own, first: State) -> tuple[State, Tensor]:
        """The decoder's first (B, H) state, perhaps changed, and what to carry."""
        return first, memory.ids[:, 0]

    def before(
        self, memory: Memory, own: Own, carried: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """Further (B, K, _) inputs for the step after the ids in `previous`."""
        return [], carried

    def after(
        self, memory: Memory, own: Own, carried: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        return decoded, carried


class SelectiveRead(Conditioner):
    """COPYNET's scores for copying, which take attention's place on the way to the output.

    The next step reads the states where the chosen word stands, weighed by those scores.
    """

    def __init__(self, size: int, memory_size: int) -> None:
        super().__init__()
        self.key, self.input_size = nn.Linear(memory_size, size), memory_size

    def encode(self, memory: Memory, examples: Sequence[Source]) -> Own:
        return (self.key(memory.states).float().tanh(),)

    def init_state(self, memory: Memory, own: Own, first: State) -> tuple[State, Tensor]:
        return first, memory.states.new_zeros(memory.ids.shape)

    @in_float32()
    def before(
        self, memory: Memory, own: Own, carried: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        stands = previous[..., None] == memory.ids[:, None]  # (B, K, S)
        is_other = ~stands & stands.any(dim=-1, keepdim=True)
        weights = carried.masked_fill(is_other, -inf).softmax(dim=-1) * stands
        return [weights @ memory.states], carried

    @in_float32()
    def after(
        self, memory: Memory, own: Own, carried: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        scores = decoded.hidden.float() @ own[0].mT  # (B, K, S)
        return decoded._replace(log_attention=without_padding(scores, memory)), scores


class LenEmb(Conditioner):
    """LenEmb: an embedding of the bytes that are left, which stop at zero."""

    parts = 3
    sizes: Tensor

    def __init__(self, vocabulary: WordVocabulary, size: int) -> None:
        super().__init__()
        self.wanted, self.input_size = TargetLength(), size
        # Waves of many lengths, so that a rare row starts out between its neighbours.
        angles = torch.arange(_MOST_BYTES)[:, None] * torch.logspace(-0.5, -2, size)
        self.weight = nn.Parameter((angles + torch.arange(size) % 2 * torch.pi / 2).sin())
        sizes = vocabulary.byte_sizes("")
        sizes[UNK_ID] = vocabulary.unknown_bytes
        self.register_buffer("sizes", torch.tensor(sizes))

    def encode(self, memory: Memory, examples: Sequence[Source]) -> Own:
        """The wanted bytes, those between two words, and those of each source word."""
        device = memory.ids.device
        sizes = pad([[len(word.encode()) for word in it.words] for it in examples], device)
        return self.wanted(examples), pad([[it.gap for it in examples]], device)[0], sizes

    def init_state(self, memory: Memory, own: Own, first: State) -> tuple[State, Tensor]:
        wanted, gaps, _ = own
        return first, wanted + gaps  # the first word pays for a gap that it lacks

    def before(
        self, memory: Memory, own: Own, carried: Tensor, previous: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        _, gaps, source_sizes = own
        known = len(self.sizes)
        copied = source_sizes.gather(1, (previous - known).clamp(min=0))
        spent = torch.where(previous < known, self.sizes[previous.clamp(EOS_ID, known - 1)], copied)
        left = (carried - (spent + gaps[:, None]) * (previous > EOS_ID)).clamp(min=0)
        return [nn.functional.embedding(left.clamp(max=_MOST_BYTES - 1), self.weight)], left


class LenInit(Conditioner):
    """LenInit: the first memory cell is a learnt vector times the wanted length."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.wanted = TargetLength()
        self.weight = nn.Parameter(torch.randn(size) / 4)

    def encode(self, memory: Memory, examples: Sequence[Source]) -> Own:
        return (self.wanted(examples).clamp(max=_MOST_BYTES),)

    def init_state(self, memory: Memory, own: Own, first: State) -> tuple[State, Tensor]:
        hidden, _, *rest = first
        return (hidden, own[0][:, None] / _BYTES_A_UNIT * self.weight, *rest), own[0]


# MERGED models/graphs:
# Attention over an AMR graph, read by a child-sum Tree-LSTM (Takase et al. 2016).
#
# B sources, G nodes of a graph, N nodes of one depth, K hypotheses, H hidden size.

_ROLES = 1_024  # rows that roles are hashed to; AMR has about 200, with their inverses
_NO_GRAPH = [Node("", "", -1)]


class TreeLstm(nn.Module):
    """A node hears from each child its state and the role of the edge between them."""

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self._vocabulary, self._size = vocabulary, config.hidden_size
        self.concepts = WordEmbedding(len(vocabulary), config.embedding_size)
        self.roles = nn.Embedding(_ROLES, config.feature_size)
        self.of_concept = nn.Linear(config.embedding_size, 4 * self._size)
        self.of_child = nn.Linear(self._size + config.feature_size, 4 * self._size, bias=False)

    @in_float32()
    def forward(self, trees: Sequence[Sequence[Node]]) -> Tensor:
        """(B, G, H) states, zero past the end of a tree. All nodes of one depth go at once."""
        size, width, device = self._size, max(map(len, trees)), self.roles.weight.device
        states = torch.zeros(len(trees) * width, size, device=device)
        below = None
        for level in reversed(self._levels(trees, width)):
            slots, concepts, roles, parents = pad(level, device).T
            gates, keep = self.of_concept(self.concepts(concepts)).split([3 * size, size], dim=1)
            kept = torch.zeros_like(keep)  # (N, H)
            if below is not None:
                heard, cells, above = below
                gates = gates.index_add(0, above, heard[:, : 3 * size])
                kept = kept.index_add(0, above, (keep[above] + heard[:, -size:]).sigmoid() * cells)
            admit, new, show = gates.chunk(3, dim=1)
            cell = kept + admit.sigmoid() * new.tanh()
            hidden = show.sigmoid() * cell.tanh()
            states = states.index_copy(0, slots, hidden)
            below = self.of_child(torch.cat([hidden, self.roles(roles)], dim=1)), cell, parents
        return states.unflatten(0, (len(trees), width))

    def _levels(self, trees: Sequence[Sequence[Node]], width: int) -> list[list[list[int]]]:
        """By depth, each node's slot, concept, role, and parent's row in the level above."""
        levels: list[list[list[int]]] = []
        for row, tree in enumerate(trees):
            concepts = self._vocabulary.encode_target([node.concept for node in tree], None)
            found = {-1: (-1, 0)}  # each node's depth, and its row there
            for place, node in enumerate(tree):
                depth, parent = found[node.parent]
                if depth + 1 == len(levels):
                    levels.append([])
                found[place] = depth + 1, len(levels[depth + 1])
                role = zlib.crc32(node.role.encode(errors="replace")) % _ROLES
                levels[depth + 1].append([row * width + place, concepts[place], role, parent])
        return levels


class GraphAttention(Conditioner):
    """The decoder's state weighs the nodes, and their mean joins the context."""

    parts = 2
    required_annotations = ("amr",)

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self.context_size = size = config.hidden_size
        self.tree, self.query = TreeLstm(config, vocabulary), nn.Linear(size, size, bias=False)

    def encode(self, memory: Memory, examples: Sequence[Source]) -> Own:
        graphs = (source.annotations.amr for source in examples)
        trees = [graph_tree(graph) if graph else _NO_GRAPH for graph in graphs]
        return self.tree(trees), pad([[1] * len(tree) for tree in trees], memory.ids.device) < 0

    @in_float32()
    def after(
        self, memory: Memory, own: Own, carried: Tensor, decoded: DecoderOutput
    ) -> tuple[DecoderOutput, Tensor]:
        nodes, is_padding = own
        scores = self.query(decoded.hidden.float()) @ nodes.mT  # (B, K, G)
        read = scores.masked_fill(is_padding[:, None], -inf).softmax(dim=-1) @ nodes
        return decoded._replace(context=torch.cat([decoded.context, read], dim=-1)), carried
