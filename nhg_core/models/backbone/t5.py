"""T5's decoder, run over its own layers so that hypotheses share all they can.

transformers projects the source anew for each hypothesis, and copies the result at each step. Here
that is done once for each source, and no layer is run on padding or twice on a shared prefix.
B sources, S source ids, K hypotheses, T headline ids, N prefixes, H heads, D the width of a head.
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.models.backbone.network import prefixes_before, slots_to_run
from nhg_core.models.backbone.seq2seq import Seq2SeqBackbone
from nhg_core.models.interface import Encoding, State, StepOutput, to_device
from nhg_core.models.prefix_trie import PaddedLayout, build_prefix_trie
from nhg_core.models.vocabulary import PAD_ID, Source

# From a layer's number and the (N, H * D) queries, keys and values, to the attention's output.
SelfAttention = Callable[[int, Tensor, Tensor, Tensor], Tensor]

_GROWTH = 3


class _KeyValueStore:
    """The self-attention keys and values of every prefix that was decoded from one encoding.

    It only grows, and a hypothesis holds indices into it, so reordering a beam copies none.
    """

    def __init__(self) -> None:
        self._tables: dict[int, Tensor] = {}  # each (H, room, D)
        self._size = 0

    def reserve(self, prefixes: int) -> int:
        """Make room for so many prefixes, and return the index of the first."""
        self._size += prefixes
        return self._size - prefixes

    def add_and_read(self, table: int, new: Tensor, indices: Tensor) -> Tensor:
        """Fill the newest rows with (H, N, D) ones, and read (N, T) indices as (H, N, T, D)."""
        heads, count, width = new.shape
        rows = self._tables.get(table, new[:, :0])
        if rows.shape[1] < self._size:
            larger = new.new_empty(heads, _GROWTH * self._size, width)
            larger[:, : rows.shape[1]] = rows
            rows = self._tables[table] = larger
        rows[:, self._size - count : self._size] = new
        firsts = rows.shape[1] * torch.arange(heads, device=rows.device)
        attended = rows.flatten(0, 1).index_select(0, (firsts[:, None, None] + indices).flatten())
        return attended.view(heads, *indices.shape, width)


class T5Backbone(Seq2SeqBackbone):
    """A T5 whose decoder shares each source's keys and values, and each common prefix."""

    def __init__(self, transformer: Any, opening: list[int], ends: Sequence[int]) -> None:
        super().__init__(transformer, opening, ends)
        config = transformer.config
        self._heads = (config.num_heads, config.d_kv)
        is_scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self._scale = config.d_model**-0.5 if is_scaled else 1.0
        if config.dense_act_fn == "gelu_new":  # the same function, in one pass instead of eight
            for module in list(transformer.modules()):
                if hasattr(module, "act"):
                    module.act = nn.GELU("tanh")

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return a (B, 1, 1, S) mask, each layer's (B, H, S, D) keys and values, and a store."""
        states = self._states(sources)
        encoding = [torch.where(sources == PAD_ID, -inf, 0.0)[:, None, None]]
        for block in self.transformer.decoder.block:
            cross = block.layer[1].EncDecAttention
            encoding += [self._by_head(part(states)).contiguous() for part in (cross.k, cross.v)]
        return *encoding, _KeyValueStore()

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the (B, K, T) indices of each hypothesis's prefixes in the encoding's store."""
        return (encoding[0].new_zeros(len(encoding[0]), hypotheses, 0, dtype=torch.long),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        [earlier], store, (count, width) = state, encoding[-1], previous.shape
        layout = PaddedLayout(slots_to_run(previous), (count, width))
        ids, length = self._native(layout.to_packed(previous)), earlier.shape[2]
        new = torch.arange(len(ids), device=ids.device) + store.reserve(len(ids))
        indices = torch.cat([layout.to_packed(earlier), new[:, None]], dim=1)  # (N, T)
        bias = self._position_bias(length + 1)[:, None, -1:]  # (H, 1, 1, T)

        def self_attention(layer: int, *parts: Tensor) -> Tensor:
            query, key, value = map(self._by_head, parts)  # (H, N, D)
            keys = store.add_and_read(2 * layer, key, indices)  # (H, N, T, D)
            values = store.add_and_read(2 * layer + 1, value, indices)
            attended, _ = _attend(query[:, :, None], keys, values, bias)
            return _joined(attended[:, :, 0])

        ids = ids if length else torch.full_like(ids, self._opening[0])
        logits, attention = self._logits(ids, encoding, layout, self_attention)
        log_probs = self._log_probs(logits)
        is_full = len(ids) == count * width
        log_probs = log_probs.view(count, width, -1) if is_full else layout.to_padded(log_probs)
        return StepOutput(log_probs, attention.mean(dim=1), (layout.to_padded(indices),))

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        prefixes, length = build_prefix_trie(headlines, self.device), headlines.shape[2]
        words = to_device(headlines, self.device)
        before = prefixes_before(prefixes, words).flatten()  # padding is last, so nothing reads it
        bias = self._position_bias(length)

        def self_attention(layer: int, *parts: Tensor) -> Tensor:
            laid_out = (part.index_select(0, before).unflatten(0, (-1, length)) for part in parts)
            query, keys, values = map(self._by_head, laid_out)
            attended, _ = _attend(query, keys, values, bias)  # (B * K, H, T, D)
            return _joined(attended).flatten(0, 1).index_select(0, prefixes.indices)

        is_first = prefixes.indices % length == 0
        ids = self._native(prefixes.previous).masked_fill(is_first, self._opening[0])
        logits, _ = self._logits(ids, encoding, prefixes.layout, self_attention)
        return self._scores_in_trie(logits, words, prefixes, smoothing)

    def _logits(
        self, ids: Tensor, encoding: Encoding, layout: PaddedLayout, self_attention: SelfAttention
    ) -> tuple[Tensor, Tensor]:
        """Return the logits after N prefixes that end in `ids`, and the last layer's attention."""
        decoder = self.transformer.decoder
        hidden = decoder.dropout(decoder.embed_tokens(ids))
        for number, block in enumerate(decoder.block):
            first, second, feed_forward = block.layer
            self_layer, normed = first.SelfAttention, first.layer_norm(hidden)
            attended = self_attention(
                number, self_layer.q(normed), self_layer.k(normed), self_layer.v(normed)
            )
            hidden = hidden + first.dropout(self_layer.o(attended))

            cross, (keys, values) = second.EncDecAttention, encoding[1 + 2 * number :][:2]
            query = self._by_head(layout.to_padded(cross.q(second.layer_norm(hidden))))
            attended, attention = _attend(query, keys, values, encoding[0])
            hidden = feed_forward(
                hidden + second.dropout(cross.o(layout.to_packed(_joined(attended))))
            )
        hidden = decoder.dropout(decoder.final_layer_norm(hidden)) * self._scale
        return self.transformer.lm_head(hidden), attention

    def _by_head(self, tensor: Tensor) -> Tensor:
        """Reshape (..., T, H * D) to (..., H, T, D)."""
        return tensor.unflatten(-1, self._heads).transpose(-3, -2)

    def _position_bias(self, length: int) -> Tensor:
        """Return the (H, T, T) bias, with -inf wherever a position would see a later one."""
        attention = self.transformer.decoder.block[0].layer[0].SelfAttention
        bias = attention.compute_bias(length, length)[0]
        return bias + torch.full_like(bias[0], -inf).triu(1)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Return the attention's output and its weights."""
    weights = (queries @ keys.mT + bias).softmax(dim=-1, dtype=torch.float32)
    return weights.to(values.dtype) @ values, weights


def _joined(tensor: Tensor) -> Tensor:
    """Reshape (..., H, T, D) to (..., T, H * D)."""
    return tensor.transpose(-3, -2).flatten(-2)
