"""Attention over an AMR graph, read by a child-sum Tree-LSTM (Takase et al. 2016).

B sources, G nodes of a graph, N nodes of one depth, K hypotheses, H hidden size.
"""

import zlib
from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor, nn

from nhg_core.annotation.graphs import Node, graph_tree
from nhg_core.kernels.products import in_float32
from nhg_core.models.attention import Memory
from nhg_core.models.config import ModelConfig
from nhg_core.models.decoders import DecoderOutput
from nhg_core.models.hints import Conditioner, Own
from nhg_core.models.inputs import WordEmbedding
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import Source, WordVocabulary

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

    def encode(self, memory: Memory, details: Sequence[Source]) -> Own:
        graphs = (source.annotations.amr for source in details)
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
