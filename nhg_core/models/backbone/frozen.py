"""A backbone's frozen linear layers as a stage of training runs them: converted once, and fused.

P layers in a group, E inputs, O outputs of one layer, R the rank of LoRA.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from nhg_core.kernels.frozen_linear import FrozenLinear, LowRank
from nhg_core.kernels.linear import for_products
from nhg_core.kernels.low_precision import Layer
from nhg_core.models.backbone.adapters import lora_factors

Group = tuple[Any, ...]  # linear layers of one shape that read the same inputs, with any LoRA


class FrozenLayers:
    """The linear layers of a transformer that are frozen now, and their converted weights."""

    def __init__(self, transformer: Any) -> None:
        self._output = transformer.get_output_embeddings()
        self._layers = {
            layer
            for layer in transformer.modules()
            if type(layer) is nn.Linear
            and not any(weight.requires_grad for weight in layer.parameters())
        }
        self._converted: dict[tuple[Group, str], FrozenLinear] = {}

    def fused(self, group: Group, precision: str) -> FrozenLinear | None:
        """Return a group as one layer, without its LoRA. None unless its weights are frozen."""
        if (group, precision) not in self._converted:
            layers: list[Any] = [getattr(layer, "base_layer", layer) for layer in group]
            if not self._layers.issuperset(layers):
                return None
            feeds_softmax = self._output in layers
            self._converted[group, precision] = FrozenLinear(layers, precision, feeds_softmax)
        return self._converted[group, precision]

    @contextmanager
    def replaced(self, precision: str) -> Iterator[None]:
        """Make the transformer's own forward pass multiply by them in `precision`."""
        for layer in self._layers:
            vars(layer)["forward"] = self.fused((layer,), precision)
        try:
            yield
        finally:
            for layer in self._layers:
                del layer.forward

    def release(self) -> None:
        """Free the converted weights. They are made again when they are needed."""
        self._converted.clear()


class Projections:
    """Applies groups of linear layers: each of `fused` as one layer, and the others one by one."""

    def __init__(self, fused: dict[Group, Layer]) -> None:
        self._fused = fused

    def __call__(self, inputs: Tensor, *group: Any) -> Sequence[Tensor]:
        """Return each layer's (..., O) outputs for (..., E) inputs."""
        if group not in self._fused:
            return [layer(inputs) for layer in group]
        outputs = self._fused[group](inputs)
        return outputs.chunk(len(group), dim=-1) if len(group) > 1 else [outputs]


def t5_layers(layer: Any) -> tuple[Group, Any]:
    """The group that reads a T5 sublayer's input, and the layer that writes its output."""
    part = next(layer.children())
    if hasattr(part, "wo"):
        return ((part.wi_0, part.wi_1) if hasattr(part, "wi_0") else (part.wi,)), part.wo
    return ((part.q, part.k, part.v) if hasattr(layer, "SelfAttention") else (part.q,)), part.o


def fused_projections(
    frozen: FrozenLayers, groups: Sequence[Group], precision: str, merges: bool = False
) -> Projections:
    """Fuse the groups that are frozen or learn only by LoRA, for one forward pass or one search.

    If it `merges` LoRA into a copy of the weights, a group is one product, and has no gradient.
    """
    layers = {group: layer for group in groups if (layer := frozen.fused(group, precision))}
    fused: dict[Group, Layer] = {**layers}
    for group, update in _updates(list(layers), merges).items():
        layer = layers[group]
        fused[group] = layer.merged(update) if merges else partial(layer, update=update)
    return Projections(fused)


def _updates(groups: Sequence[Group], keeps_float32: bool) -> dict[Group, LowRank]:
    """The LoRA of each group that has any, as one update whose `up` is block-diagonal."""
    adapted = {
        group: pairs for group in groups if (pairs := [*filter(None, map(lora_factors, group))])
    }
    if not adapted:
        return {}
    sides = [side for pairs in adapted.values() for side in zip(*pairs, strict=True)]
    # One copy and one cast serve all groups, where each would take several kernels of its own.
    flat = torch.cat([weight.flatten() for side in sides for weight in side])
    flat = flat if keeps_float32 else for_products(flat)
    parts = flat.split([len(side) * side[0].numel() for side in sides])
    eye = torch.eye(max(map(len, adapted)), dtype=flat.dtype, device=flat.device)
    updates = {}
    for (group, pairs), down, up in zip(adapted.items(), parts[::2], parts[1::2], strict=True):
        count, rank = len(group), len(pairs[0][0])
        if count > 1:
            up = up.view(count, -1, 1, rank) * eye[:count, None, :count, None]  # (P, O, P, R)
        updates[group] = LowRank(down.view(count * rank, -1), up.view(-1, count * rank))
    return updates
