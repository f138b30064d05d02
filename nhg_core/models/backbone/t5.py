"""T5's decoder, run over its own layers so that hypotheses share all they can.

transformers projects the source anew for each hypothesis, and copies the result at each step. Here
that is done once for each source, and no layer is run on padding or twice on a shared prefix.
B sources, S source ids, K hypotheses, T headline ids, N prefixes, H heads, D the width of a head.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.models.backbone.network import Backbone
from nhg_core.models.interface import Encoding, State, Step, to_device
from nhg_core.models.prefixes import Grid, prefixes_of
from nhg_core.models.vocabulary import NO_WORD

# From a layer's number and the (N, H * D) queries, keys and values, to what each prefix reads.
LookBack = Callable[[int, Tensor, Tensor, Tensor], Tensor]


class T5Backbone(Backbone):
    def __init__(self, transformer: Any, opening: list[int], end: int) -> None:
        super().__init__(transformer, opening, end)
        config = transformer.config
        self._heads = (config.num_heads, config.d_kv)
        is_scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self._scale = config.d_model**-0.5 if is_scaled else 1.0
        if config.dense_act_fn == "gelu_new":  # the same function, in one pass instead of eight
            for module in list(transformer.modules()):
                if hasattr(module, "act"):
                    module.act = nn.GELU("tanh")

    def encode(self, sources: Tensor) -> Encoding:
        """(B, 1, 1, S) -inf at padding, then each layer's (B, H, S, D) keys and values."""
        states = self._states(sources)
        encoding = [torch.where(sources == NO_WORD, -inf, 0.0)[:, None, None]]
        for block in self.transformer.decoder.block:
            cross = block.layer[1].EncDecAttention
            encoding += [self._by_head(part(states)).contiguous() for part in (cross.k, cross.v)]
        return tuple(encoding)

    def start(self, encoding: Encoding, hypotheses: int) -> State:
        """Each layer's (B, K, H, T, D) keys and values."""
        heads, width = self._heads
        return tuple(it.new_zeros(len(it), hypotheses, heads, 0, width) for it in encoding[1:])

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> Step:
        length, (count, width) = state[0].shape[3], previous.shape
        grid = Grid((previous != NO_WORD).flatten().nonzero()[:, 0], (count, width))
        ids = self._own(grid.collect(previous))
        bias, after = self._position_bias(length + 1)[:, -1:], []

        def look_back(layer: int, *parts: Tensor) -> Tensor:
            query, key, value = (self._by_head(grid.spread(it)[:, :, None]) for it in parts)
            keys = torch.cat([state[2 * layer], key], dim=3)
            values = torch.cat([state[2 * layer + 1], value], dim=3)
            after.extend((keys, values))
            return grid.collect(self._attend(query, keys, values, bias)[0][:, :, 0])

        ids = ids if length else torch.full_like(ids, self._opening[0])
        logits, attention = self._logits(ids, encoding, grid, look_back)
        return Step(grid.spread(self._log_probs(logits)), attention.mean(dim=1), tuple(after))

    def score(self, encoding: Encoding, headlines: Tensor) -> Tensor:
        prefixes, length = prefixes_of(headlines, self.device), headlines.shape[2]
        words = to_device(headlines, self.device).flatten()
        # The prefix before each place of each headline. Padding comes last, so nothing reads it.
        at = torch.zeros_like(words).index_copy_(0, prefixes.word_places, prefixes.word_prefixes)
        bias = self._position_bias(length)

        def look_back(layer: int, *parts: Tensor) -> Tensor:
            laid_out = (it.index_select(0, at).unflatten(0, (-1, length)) for it in parts)
            query, keys, values = map(self._by_head, laid_out)
            read, _ = self._attend(query, keys, values, bias)  # (B * K, T, H * D)
            return read.flatten(0, 1).index_select(0, prefixes.places)

        is_first = prefixes.places % length == 0
        ids = self._own(prefixes.previous).masked_fill(is_first, self._opening[0])
        logits, _ = self._logits(ids, encoding, prefixes.grid, look_back)
        log_probs = logits.log_softmax(dim=-1, dtype=torch.float32)
        picked = log_probs[prefixes.word_prefixes, self._own(words[prefixes.word_places])]
        padded = picked.new_zeros(len(words)).index_copy(0, prefixes.word_places, picked)
        return padded.view(headlines.shape)

    def _logits(
        self, ids: Tensor, encoding: Encoding, grid: Grid, look_back: LookBack
    ) -> tuple[Tensor, Tensor]:
        """After (N,) prefixes that end in `ids`; and the last layer's attention, on the grid."""
        decoder = self.transformer.decoder
        hidden = decoder.dropout(decoder.embed_tokens(ids))
        for number, block in enumerate(decoder.block):
            first, second, feed_forward = block.layer
            own, normed = first.SelfAttention, first.layer_norm(hidden)
            read = look_back(number, own.q(normed), own.k(normed), own.v(normed))
            hidden = hidden + first.dropout(own.o(read))

            cross, (keys, values) = second.EncDecAttention, encoding[1 + 2 * number :][:2]
            query = self._by_head(grid.spread(cross.q(second.layer_norm(hidden))))
            read, attention = self._attend(query, keys, values, encoding[0])
            hidden = feed_forward(hidden + second.dropout(cross.o(grid.collect(read))))
        hidden = decoder.dropout(decoder.final_layer_norm(hidden)) * self._scale
        return self.transformer.lm_head(hidden), attention

    def _attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What (..., H, T, D) queries read, as (..., T, H * D), and with which weights."""
        weights = (queries @ keys.mT + bias).softmax(dim=-1, dtype=torch.float32)
        return (weights.to(values.dtype) @ values).transpose(-3, -2).flatten(-2), weights

    def _by_head(self, tensor: Tensor) -> Tensor:
        """(..., T, H * D) as (..., H, T, D)."""
        return tensor.unflatten(-1, self._heads).transpose(-3, -2)

    def _position_bias(self, length: int) -> Tensor:
        """(H, T, T), with -inf wherever a place would see a later one."""
        attention = self.transformer.decoder.block[0].layer[0].SelfAttention
        bias = attention.compute_bias(length, length)[0]
        return bias + torch.full_like(bias[0], -inf).triu(1)
