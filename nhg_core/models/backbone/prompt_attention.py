"""Causal self-attention in which all continuations of a prompt share its keys and values.

transformers' cache wants a copy of the prompt for each hypothesis. So a model gets this attention
in place of its own, through transformers' `AttentionInterface`, and no cache.

B prompts, S prompt positions, K continuations of each, T new positions in one, P earlier ones, N
new positions that are run, H key/value heads, G query heads for each of those, D a head's width.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from math import inf
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

_NAME = "nhg_prompt"
_CURRENT: ContextVar["PromptAttention"] = ContextVar(_NAME)


def use_prompt_attention(transformer: Any) -> None:
    """Make a model's layers call the `PromptAttention` in whose context they run."""
    AttentionInterface.register(_NAME, _attend)
    transformer.set_attn_implementation(_NAME)


class PromptAttention:
    """The attention of one forward pass, as a context. It collects the layers' keys and values."""

    def __init__(
        self,
        slots: Tensor,
        packed: Tensor,
        prompt: Sequence[Tensor] = (),
        lengths: Tensor | None = None,
        past: Sequence[Tensor] = (),
    ) -> None:
        """(B, K, T) `slots` index the N positions, and (N,) `packed` is the way back.

        `prompt` has each layer's (B, H, S, D) keys and values, of which the first (B,) `lengths`
        count. `past` has the continuations' (B, K, H, P, D) ones. Padding comes last in each
        continuation, where no other position sees it.
        """
        self.cache: list[Tensor] = []  # `past`, with the new positions
        self._slots, self._packed = slots, packed
        self._prompt, self._lengths, self._past = prompt, lengths, past
        self._biases: dict[int | None, Tensor] = {}  # by the width of a sliding window
        self._on_prompt: list[Tensor] = []  # each layer's (B, K, S), for the last new position

    def __enter__(self) -> None:
        self._token = _CURRENT.set(self)

    def __exit__(self, *error: object) -> None:
        _CURRENT.reset(self._token)

    def mean_on_prompt(self) -> Tensor:
        """Return the (B, K, S) weights on the prompt, averaged over layers and heads."""
        return torch.stack(self._on_prompt).mean(dim=0)

    def attend(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        window: int | None,
        softcap: float | None,
        dropout: float,
    ) -> Tensor:
        """Run the next layer on (N, H * G, D) scaled queries, and (N, H, D) keys and values."""
        layer, (_, width, length) = slice(len(self.cache), len(self.cache) + 2), self._slots.shape
        keys, values = self._laid_out(keys), self._laid_out(values)
        if past := self._past[layer]:
            keys, values = torch.cat([past[0], keys], dim=3), torch.cat([past[1], values], dim=3)
        self.cache += [keys, values]  # (B, K, H, P + T, D)
        # (B, K, H, G * T, D), so that no key is repeated for its G queries
        queries = self._laid_out(queries).unflatten(2, (keys.shape[2], -1)).flatten(3, 4)

        def with_prompt(rows: Tensor, shared: Tensor) -> Tensor:
            """Multiply (B, K, H, G * T, ...) by (B, H, ...), without a copy of it for each K."""
            product = rows.transpose(1, 2).flatten(2, 3) @ shared
            return product.unflatten(2, (width, -1)).transpose(1, 2)

        scores = queries @ keys.mT
        if prompt := self._prompt[layer]:
            scores = torch.cat([with_prompt(queries, prompt[0].mT), scores], dim=-1)
        if softcap:
            scores = (scores / softcap).tanh() * softcap
        scores = scores.unflatten(3, (-1, length)) + self._bias(window, keys.shape[3])
        weights = scores.softmax(dim=-1, dtype=torch.float32)  # (B, K, H, G, T, S + P + T)
        size = weights.shape[-1] - keys.shape[3]  # S
        if past:
            self._on_prompt.append(weights[..., -1, :size].mean(dim=(2, 3)))
        weights = nn.functional.dropout(weights, dropout, dropout > 0).flatten(3, 4)
        weights = weights.to(values.dtype)
        attended = weights[..., size:] @ values
        if prompt:
            attended = attended + with_prompt(weights[..., :size], prompt[1])
        attended = attended.unflatten(3, (-1, length)).flatten(2, 3).transpose(2, 3)
        return attended.flatten(0, 2).index_select(0, self._packed)  # (N, H * G, D)

    def _laid_out(self, packed: Tensor) -> Tensor:
        """Turn (N, heads, D) into (B, K, heads, T, D)."""
        rows = packed.index_select(0, self._slots.flatten())
        return rows.unflatten(0, self._slots.shape).transpose(2, 3).contiguous()

    def _bias(self, window: int | None, own: int) -> Tensor:
        """Return (B, 1, 1, 1, T, S + P + T): -inf at each key that a query may not see, else 0."""
        if window not in self._biases:
            positions = torch.arange(own, device=self._slots.device)
            queries = positions[own - self._slots.shape[2] :, None]
            distances = (queries - positions)[None]  # (1, T, P + T)
            if self._lengths is not None:
                size = self._prompt[0].shape[2]
                back = self._lengths[:, None, None] - torch.arange(size, device=positions.device)
                to_prompt = (queries + back).masked_fill(back <= 0, -1)  # (B, T, S)
                distances = torch.cat([to_prompt, distances.expand(len(back), -1, -1)], dim=-1)
            is_hidden = (distances < 0) | (distances >= (window or inf))
            self._biases[window] = torch.where(is_hidden, -inf, 0.0)[:, None, None, None]
        return self._biases[window]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    """What transformers calls in each layer, with tensors of (N, heads, 1, D)."""
    scaling = options.get("scaling") or query.shape[-1] ** -0.5
    window = options["sliding_window"] if "sliding_window" in options else _window(module)
    attended = _CURRENT.get().attend(
        query[:, :, 0] * scaling,
        key[:, :, 0],
        value[:, :, 0],
        window,
        options.get("softcap"),
        options.get("dropout", 0.0),
    )
    return attended[:, None], None


def _window(module: Any) -> int | None:
    """The sliding window of a layer that leaves it to transformers' masks."""
    config = getattr(module, "config", None)
    kinds = getattr(config, "layer_types", None)
    slides = not kinds or kinds[module.layer_idx] == "sliding_attention"
    return getattr(config, "sliding_window", None) if slides else None
