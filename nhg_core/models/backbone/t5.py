"""T5, run over its own layers so that hypotheses share all they can.

transformers projects the source anew for each hypothesis, and copies the result at each step. Here
that is done once for each source, and no layer is run twice on a shared prefix, nor, on a CPU, on
padding. In training, frozen layers that read the same inputs are fused.

B sources, S source ids, K hypotheses, T headline ids, N prefixes or ids that are run, E the width
of the network, H heads, D the width of a head.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from math import inf
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from nhg_core.kernels.linear import for_products
from nhg_core.models.backbone.frozen import Group, Projections, fused_projections, t5_layers
from nhg_core.models.backbone.network import Backbone, prefixes_before, slots_to_run
from nhg_core.models.backbone.seq2seq import Seq2SeqBackbone
from nhg_core.models.interface import Encoding, State, StepOutput, to_device
from nhg_core.models.prefix_trie import PaddedLayout, build_prefix_trie
from nhg_core.models.vocabulary import PAD_ID, Source

# From a layer's number and its (N, H * D) queries, and keys and values if they are new, to the
# attention's (N, H * D) output.
Attention = Callable[..., Tensor]

_GROWTH = 3
_ALIGNMENT = 16  # entries; CUDA's fused attention copies a bias whose rows are not so aligned
# Not cuDNN's, which would be planned anew for each shape, and so at each step.
_FUSED_ATTENTION = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class _DecoderCache:
    """What all steps from one encoding share, above all each prefix's keys and values.

    Their tables only grow, and a hypothesis holds indices into them, so reordering a beam copies
    none.
    """

    def __init__(self) -> None:
        self.project: Projections | None = None
        self.position_bias = torch.empty(0, 0, 0)  # (H, T, T), for any T so far
        self._tables: dict[int, Tensor] = {}  # each (room, 2, H, D)
        self._size = 0

    def reserve(self, prefixes: int) -> int:
        """Make room for so many prefixes, and return the index of the first."""
        self._size += prefixes
        return self._size - prefixes

    def add(self, layer: int, keys: Tensor, values: Tensor) -> Tensor:
        """Fill the newest rows with (N, H, D) keys and values, and return the layer's table."""
        table = self._tables.get(layer)
        if table is None or len(table) < self._size:
            larger = keys.new_empty(_GROWTH * self._size, 2, *keys.shape[1:])
            if table is not None:
                larger[: len(table)] = table
            table = self._tables[layer] = larger
        newest = slice(self._size - len(keys), self._size)
        table[newest, 0], table[newest, 1] = keys, values
        return table


class _FullLayout(PaddedLayout):
    """A layout whose slots are all used, in order, so that it copies nothing."""

    def to_padded(self, packed: Tensor) -> Tensor:
        return packed.unflatten(0, self.shape)

    def to_packed(self, laid_out: Tensor) -> Tensor:
        return laid_out.flatten(0, 1)


class T5Backbone(Seq2SeqBackbone):
    """A T5 whose decoder shares each source's keys and values, and each common prefix."""

    def __init__(self, transformer: Any, opening: list[int], ends: Sequence[int]) -> None:
        super().__init__(transformer, opening, ends)
        config = transformer.config
        self.training = transformer.training
        self._heads = (config.num_heads, config.d_kv)
        is_scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self._scale = config.d_model**-0.5 if is_scaled else 1.0
        if config.dense_act_fn == "gelu_new":  # the same function, in one pass instead of eight
            for module in list(transformer.modules()):
                if hasattr(module, "act"):
                    module.act = nn.GELU("tanh")

    def train(self, mode: bool = True) -> Self:
        """Switch dropout on or off. No module of the transformer needs to know."""
        self.training = mode
        return self

    def in_int8(self) -> Backbone:
        from nhg_core.models.backbone.t5_int8 import Int8T5  # Numba is slow to import

        ends, is_finished = self._ends.tolist(), self._frozen is None
        return Int8T5(self.transformer, self._opening[0], ends, self._scale, is_finished)

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return a (B, 1, 1, S) mask, each layer's (B, H, S, D) keys and values, and a cache."""
        states = for_products(self._states(sources, examples))
        crosses = [block.layer[1].EncDecAttention for block in self.transformer.decoder.block]
        groups = [(cross.k, cross.v) for cross in crosses]
        project = self._projections(groups)
        parts = (part for group in groups for part in project(states, *group))
        return (
            _mask(sources),
            *(self._by_head(part).contiguous() for part in parts),
            _DecoderCache(),
        )

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the (B, K, T) indices of each hypothesis's prefixes in the encoding's tables."""
        return (encoding[0].new_zeros(len(encoding[0]), hypotheses, 0, dtype=torch.long),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        [earlier], (mask, *crosses, shared), layout = state, encoding, _layout(previous)
        ids, length = layout.to_packed(previous), earlier.shape[2]
        count, device, heads = len(ids), ids.device, self._heads[0]
        first = shared.reserve(count)
        new = torch.arange(first, first + count, device=device)
        indices = torch.cat([layout.to_packed(earlier), new[:, None]], dim=1)  # (N, T)
        offsets = torch.arange(2 * heads, device=device).view(2, 1, heads, 1)
        rows = torch.add(offsets, indices[:, None], alpha=2 * heads)  # (2, N, H, T), of a table
        if shared.position_bias.shape[1] <= length:
            shared.position_bias = _aligned(self._causal_bias(_GROWTH * length + _ALIGNMENT))
        bias, mask = shared.position_bias[None, :, length, None, : length + 1], _aligned(mask)
        # On a CPU, merging LoRA would take longer than its products do.
        shared.project = shared.project or self._decoder_projections(merges=not ids.is_cpu)
        weights = []  # the last layer's, (B, H, K, S)

        def self_attention(layer: int, *parts: Tensor) -> Tensor:
            query, key, value = (part.unflatten(1, self._heads) for part in parts)  # (N, H, D)
            table = shared.add(layer, key, value).flatten(0, 2)
            keys, values = table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            return _attend_at_once(query[:, :, None], keys, values, bias).flatten(1)

        def cross_attention(layer: int, queries: Tensor) -> Tensor:
            queries = self._by_head(layout.to_padded(queries))
            keys, values = crosses[2 * layer : 2 * layer + 2]
            if 2 * layer + 2 < len(crosses):
                return layout.to_packed(_joined(_attend_at_once(queries, keys, values, mask)))
            weights.append(_weights(queries, keys, mask))
            return layout.to_packed(_joined(weights[0] @ values))

        ids = self._native(ids) if length else torch.full_like(ids, self._opening[0])
        logits = self._logits(ids, shared.project, self_attention, cross_attention)
        log_probs = layout.to_padded(self._log_probs(logits))
        attention = weights[0].mean(dim=1, dtype=torch.float32)
        return StepOutput(log_probs, attention, (layout.to_padded(indices),))

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        prefixes, length = build_prefix_trie(headlines, self.device), headlines.shape[2]
        words = to_device(headlines, self.device)
        before = prefixes_before(prefixes, words).flatten()  # padding is last, so nothing reads it
        bias, mask = for_products(self._causal_bias(length)), for_products(encoding[0])

        def self_attention(layer: int, *parts: Tensor) -> Tensor:
            laid_out = (part.index_select(0, before).unflatten(0, (-1, length)) for part in parts)
            queries, keys, values = map(self._by_head, laid_out)  # (B * K, H, T, D)
            attended = _joined(_weights(queries, keys, bias) @ values)
            return attended.flatten(0, 1).index_select(0, prefixes.indices)

        def cross_attention(layer: int, queries: Tensor) -> Tensor:
            queries = self._by_head(prefixes.layout.to_padded(queries))
            keys, values = encoding[1 + 2 * layer : 3 + 2 * layer]
            return prefixes.layout.to_packed(_joined(_weights(queries, keys, mask) @ values))

        is_first = prefixes.indices % length == 0
        ids = self._native(prefixes.previous).masked_fill(is_first, self._opening[0])
        logits = self._logits(ids, self._decoder_projections(), self_attention, cross_attention)
        return self._scores_in_trie(logits, words, prefixes, smoothing)

    @contextmanager
    def _replacing_frozen_layers(self, precision: str) -> Iterator[None]:
        """Choose the attention kernels. No layer is replaced: a pass asks for `_projections`."""
        with sdpa_kernel(_FUSED_ATTENTION) if self.device.type == "cuda" else nullcontext():
            yield

    def _run_encoder(self, sources: Tensor) -> Tensor:
        encoder, layout, size = self.transformer.encoder, _layout(sources), sources.shape[1]
        rate = 0.0 if self._is_encoder_frozen else self._dropout_rate()
        bias = for_products(encoder.block[0].layer[0].SelfAttention.compute_bias(size, size))
        lengths = (sources != PAD_ID).sum(dim=1).tolist() if sources.is_cpu else []
        bias = bias.contiguous() if lengths else _aligned(bias + _mask(sources))

        def attend(parts: Sequence[Tensor], bias: Tensor) -> Tensor:
            queries, keys, values = map(self._by_head, parts)  # each (..., H, S, D)
            if not rate:
                return _joined(_attend_at_once(queries, keys, values, bias))
            return _joined(nn.functional.dropout(_weights(queries, keys, bias), rate) @ values)

        def self_attention(layer: int, *parts: Tensor) -> Tensor:
            if not lengths:
                return layout.to_packed(attend([*map(layout.to_padded, parts)], bias))
            # One source's scores fit a CPU's cache, and need no padding.
            by_source = zip(lengths, *(part.split(lengths) for part in parts), strict=True)
            return torch.cat([attend(own, bias[0, :, :end, :end]) for end, *own in by_source])

        ids, project = self._native(layout.to_packed(sources)), self._projections(_groups(encoder))
        with torch.no_grad() if self._is_encoder_frozen else nullcontext():
            return layout.to_padded(_run_stack(encoder, ids, project, rate, self_attention))

    def _logits(self, ids: Tensor, project: Projections, *attentions: Attention) -> Tensor:
        """Return the (N, V) logits after N prefixes that end in `ids`."""
        decoder, output = self.transformer.decoder, self.transformer.lm_head
        hidden = _run_stack(decoder, ids, project, self._dropout_rate(), *attentions)
        return project(hidden * self._scale, output)[0]

    def _decoder_projections(self, merges: bool = False) -> Projections:
        groups = [*_groups(self.transformer.decoder), (self.transformer.lm_head,)]
        return self._projections(groups, merges)

    def _projections(self, groups: Sequence[Group], merges: bool = False) -> Projections:
        if not (self._frozen and self._frozen_precision):
            return Projections({})
        return fused_projections(self._frozen, groups, self._frozen_precision, merges)

    def _dropout_rate(self) -> float:
        return self.transformer.decoder.dropout.p if self.training else 0.0

    def _by_head(self, tensor: Tensor) -> Tensor:
        """Reshape (..., T, H * D) to (..., H, T, D)."""
        return tensor.unflatten(-1, self._heads).transpose(-3, -2)

    def _causal_bias(self, length: int) -> Tensor:
        """Return the (H, T, T) bias, with -inf wherever a position would see a later one."""
        attention = self.transformer.decoder.block[0].layer[0].SelfAttention
        bias = attention.compute_bias(length, length)[0]
        return (bias + torch.full_like(bias[0], -inf).triu(1)).contiguous()


def _run_stack(
    stack: Any, ids: Tensor, project: Projections, rate: float, *attentions: Attention
) -> Tensor:
    """Run the encoder or the decoder on (N,) ids, with dropout at `rate`. Return (N, E) states."""

    def dropped(tensor: Tensor) -> Tensor:
        return nn.functional.dropout(tensor, rate) if rate else tensor

    hidden = dropped(stack.embed_tokens(ids))
    for number, block in enumerate(stack.block):
        for index, layer in enumerate(block.layer):
            inputs, output = t5_layers(layer)
            parts = project(_normed(hidden, layer.layer_norm), *inputs)
            if index < len(attentions):
                inner = attentions[index](number, *parts)
            else:
                inner = layer.DenseReluDense.act(parts[0])
                inner = dropped(inner * parts[1] if len(parts) > 1 else inner)
            hidden = hidden + dropped(project(inner, output)[0])
    return dropped(_normed(hidden, stack.final_layer_norm))


def _groups(stack: Any) -> list[Group]:
    """All groups of linear layers that `_run_stack` applies."""
    layers = (t5_layers(layer) for block in stack.block for layer in block.layer)
    return [group for inputs, output in layers for group in (inputs, (output,))]


def _normed(hidden: Tensor, norm: Any) -> Tensor:
    return nn.functional.rms_norm(hidden, hidden.shape[-1:], norm.weight, norm.variance_epsilon)


def _weights(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    """Return the attention's weights, in the type of its scores."""
    scores = (queries @ keys.mT).add_(bias)
    return scores.softmax(dim=-1, dtype=scores.dtype)


def _attend_at_once(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """Return the attention's output, by one kernel where that is better.

    On a CPU that kernel is slower, and it adds a gradient in no fixed order.
    """
    if queries.is_cpu or torch.is_grad_enabled():
        return _weights(queries, keys, bias) @ values
    return nn.functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)


def _joined(tensor: Tensor) -> Tensor:
    """Reshape (..., H, T, D) to (..., T, H * D)."""
    return tensor.transpose(-3, -2).flatten(-2)


def _layout(ids: Tensor) -> PaddedLayout:
    """The layout of those of a grid of ids that are run."""
    slots, (rows, width) = slots_to_run(ids), ids.shape
    return (_FullLayout if len(slots) == ids.numel() else PaddedLayout)(slots, (rows, width))


def _mask(sources: Tensor) -> Tensor:
    """Return the (B, 1, 1, S) bias that hides padding."""
    return torch.where(sources == PAD_ID, -inf, 0.0)[:, None, None]


def _aligned(bias: Tensor) -> Tensor:
    """Give a bias the type and the strides that fused attention takes as they are."""
    size = bias.shape[-1]
    return nn.functional.pad(for_products(bias).contiguous(), (0, -size % _ALIGNMENT))[..., :size]
