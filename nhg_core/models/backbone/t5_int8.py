"""`Int8T5`: a T5 that is rebuilt for searching in int8 on a CPU.

Layers that read one input are one product, and nothing runs on padding. Keys and values lie in
tables that rows index, so nothing is copied when a beam is reordered or a source leaves the batch.
A source's numbers are the same in any batch, as int8 would magnify a difference in the last bit.

B sources, S source ids, K hypotheses, N rows of all sources, T steps so far, H heads of width D.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from nhg_core.kernels.compiled import Attended, attend
from nhg_core.kernels.low_precision import Layer, RotatedInt8
from nhg_core.models.backbone.adapters import lora_factors
from nhg_core.models.backbone.frozen import t5_layers
from nhg_core.models.backbone.network import Backbone
from nhg_core.models.interface import Encoding, State, StepOutput
from nhg_core.models.vocabulary import PAD_ID, Source
from nhg_core.runtime import page_out, release_freed_memory

_ROWS_AT_ONCE = 512  # of the encoder, so that what passes between layers stays in the CPU's cache
_STEPS_OF_ROOM = 16


class _Sublayer(NamedTuple):
    """The products that read the normalised states, and the one whose result is added to them."""

    first: Layer
    last: Layer


@dataclass
class _Tables:
    """The decoder's keys and values for one batch. Each is (layers, rows, 2 * H * D)."""

    sources: Tensor
    prefixes: Tensor
    size: int = 0  # of the rows of `prefixes` that are in use

    def reserve(self, count: int) -> slice:
        """Make room for so many prefixes, and return their rows."""
        first, self.size = self.size, self.size + count
        layers, room, width = self.prefixes.shape
        if self.size > room:
            larger = self.prefixes.new_empty(layers, self.size + _STEPS_OF_ROOM * count, width)
            larger[:, :first] = self.prefixes[:, :first]
            self.prefixes = larger
        return slice(first, self.size)


class Int8T5(Backbone):
    """A T5 for search alone, with any LoRA merged. It gives no attention weights."""

    has_independent_batches = True

    @torch.no_grad()
    def __init__(
        self, transformer: Any, start: int, ends: Sequence[int], scale: float, pages_out: bool
    ) -> None:
        """The decoder reads the native id `start` first, and multiplies its output by `scale`.

        If it `pages_out`, the float weights leave memory as they are converted.
        """
        super().__init__(transformer, ends, padding=start)
        config, encoder, decoder = transformer.config, transformer.encoder, transformer.decoder
        self._start, self._scale = start, scale
        self._heads, self._width = config.num_heads, config.num_heads * config.d_kv
        self._is_gated = config.is_gated_act
        act = encoder.block[0].layer[-1].DenseReluDense.act
        # GELU by erf is several times as fast as by tanh, and differs by far less than int8 does.
        self._act = nn.functional.gelu if config.dense_act_fn == "gelu_new" else act
        fused = partial(_fused, pages_out=pages_out)

        def sublayer(module: Any) -> _Sublayer:
            first, last = t5_layers(module)
            return _Sublayer(fused(first, module.layer_norm), fused([last]))

        self._head = fused([transformer.lm_head], decoder.final_layer_norm)  # the largest first
        self._encoder = [tuple(map(sublayer, block.layer)) for block in encoder.block]
        self._decoder = [tuple(map(sublayer, block.layer)) for block in decoder.block]
        crosses = (block.layer[1].EncDecAttention for block in decoder.block)
        self._source_layers = [fused([c.k, c.v], encoder.final_layer_norm) for c in crosses]
        release_freed_memory()

    def train(self, mode: bool = True) -> Self:
        """Do nothing, as it runs no layer that has dropout."""
        return self

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return the (B,) row at which each source starts in the tables, its length, and those."""
        is_word = sources != PAD_ID
        lengths, longest = is_word.sum(dim=1), sources.shape[1]
        starts = lengths.cumsum(0) - lengths
        shape = len(self._decoder), int(lengths.sum()), 2 * self._width
        table = torch.empty(shape, dtype=torch.bfloat16)
        bias = self._position_bias(self.transformer.encoder, longest)
        for group in torch.arange(len(sources)).split(max(1, _ROWS_AT_ONCE // longest)):
            ids, first = self._native(sources[group][is_word[group]]), int(starts[group[0]])
            owners, positions = is_word[group].nonzero(as_tuple=True)  # (N,)
            indices = (starts[group] - first)[owners, None] + torch.arange(longest)
            attended = Attended(indices, lengths[group][owners], bias, longest - 1 - positions)
            hidden = self.transformer.encoder.embed_tokens(ids)
            for own, feed_forward in self._encoder:
                queries, keys_values = own.first(hidden).tensor_split([self._width], dim=1)
                hidden += own.last(attend(queries, keys_values.bfloat16(), attended))
                hidden += self._feed_forward(feed_forward, hidden)
            for layer, rows in zip(self._source_layers, table, strict=True):
                rows[first : first + len(ids)] = layer(hidden)
        return starts, lengths, _Tables(table, table[:, :0])

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the (B, K, T) rows of each hypothesis's prefixes. An earlier search's are lost."""
        starts, _, tables = encoding
        tables.size = 0
        return (starts.new_zeros(len(starts), hypotheses, 0),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        (starts, lengths, tables), [earlier], decoder = encoding, state, self.transformer.decoder
        is_used, length = previous != PAD_ID, earlier.shape[2] + 1
        owners = is_used.nonzero()[:, 0]  # (N,)
        # An unused hypothesis stands in for a neighbour.
        slots = (is_used.flatten().cumsum(0) - 1).clamp(min=0).view(previous.shape)
        new, zeros = tables.reserve(len(owners)), torch.zeros_like(owners)
        paths = torch.cat([earlier, slots[..., None] + new.start], dim=2)  # (B, K, T)
        bias = self._position_bias(decoder, length)
        to_prefixes = Attended(paths[is_used], zeros + length, bias, zeros)
        positions = torch.arange(int(lengths.max()))
        no_bias = torch.zeros(len(positions), self._heads)
        to_source = Attended(starts[owners, None] + positions, lengths[owners], no_bias, zeros)

        ids = self._native(previous[is_used]) if length > 1 else zeros + self._start
        hidden = decoder.embed_tokens(ids)
        layers = zip(self._decoder, tables.prefixes, tables.sources, strict=True)
        for (own, cross, feed_forward), prefixes, sources in layers:
            queries, prefixes[new] = own.first(hidden).tensor_split([self._width], dim=1)
            hidden += own.last(attend(queries, prefixes, to_prefixes))
            hidden += cross.last(attend(cross.first(hidden), sources, to_source))
            hidden += self._feed_forward(feed_forward, hidden)
        logits = self._head(hidden)  # (N, V)
        log_probs = self._log_probs(logits if self._scale == 1 else logits.mul_(self._scale))
        if len(owners) < previous.numel():
            log_probs = log_probs.index_select(0, slots.flatten())
        return StepOutput(log_probs.unflatten(0, previous.shape), None, (paths,))

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        raise NotImplementedError("a T5 in int8 only searches")

    def _feed_forward(self, sublayer: _Sublayer, hidden: Tensor) -> Tensor:
        inner = sublayer.first(hidden)
        if not self._is_gated:
            return sublayer.last(self._act(inner))
        gate, inner = inner.chunk(2, dim=1)
        return sublayer.last(self._act(gate.contiguous()).mul_(inner))

    def _position_bias(self, stack: Any, length: int) -> Tensor:
        """Return the (2 * length - 1, H) bias of a key, from the farthest before its query on."""
        attention = stack.block[0].layer[0].SelfAttention
        return attention.compute_bias(length, 2 * length - 1)[0, :, -1].T.contiguous()


def _fused(layers: Sequence[nn.Linear], norm: Any = None, *, pages_out: bool) -> Layer:
    """Join the layers that read one input, and any norm before them."""
    weights = [
        layer.weight.addmm(*lora[::-1]) if (lora := lora_factors(layer)) else layer.weight
        for layer in layers
    ]
    weight = torch.cat(weights) if len(weights) > 1 else weights[0]
    fused = RotatedInt8(weight, *((norm.weight, norm.variance_epsilon) if norm else ()))
    for layer in layers if pages_out else ():
        page_out(layer.weight)
    return fused
