"""Cheap fine-tuning of a backbone: frozen layers and LoRA."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from nhg_core.errors import InputError
from nhg_core.models.config import ModelConfig

_ADAPTER = "nhg"  # part of the names of the weights in a checkpoint


@contextmanager
def adapted(transformer: Any, config: ModelConfig) -> Iterator[None]:
    """Freeze all that `config` does not train. On leaving, merge LoRA into the weights."""
    earlier_flags = [(weight, weight.requires_grad) for weight in transformer.parameters()]
    lora = None
    if config.frozen_layers or config.lora_rank:
        layers = _trained_layers(transformer, config.frozen_layers)
        transformer.requires_grad_(False)
        if config.lora_rank:
            lora = _with_lora(transformer, layers, config.lora_rank)
        else:
            for layer in layers:
                layer.requires_grad_(True)
    yield
    if lora:
        # peft compares the output layer with the encoder's table, and unties it if they differ.
        is_tied = getattr(transformer.config, "tie_word_embeddings", False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
            lora.merge_and_unload()
        transformer.config.tie_word_embeddings = is_tied
    for weight, requires_grad in earlier_flags:
        weight.requires_grad_(requires_grad)


def lora_factors(layer: Any) -> tuple[Tensor, Tensor] | None:
    """Return `down` and `up`, if LoRA adds `up @ down` to a layer's weight."""
    if not hasattr(layer, "lora_A"):
        return None
    return layer.lora_A[_ADAPTER].weight, layer.lora_B[_ADAPTER].weight


def _trained_layers(transformer: Any, frozen: int | Literal["encoder"]) -> list[nn.Module]:
    def layers_of(stack: nn.Module) -> list[nn.Module]:
        lists = (module for module in stack.modules() if isinstance(module, nn.ModuleList))
        return list(next(lists, [stack]))

    decoder = layers_of(transformer.get_decoder())
    if transformer.config.is_encoder_decoder:
        encoder = layers_of(transformer.get_encoder())
    else:  # its lower half stands in, and saves as large a share of the backward pass
        encoder, decoder = decoder[: len(decoder) // 2], decoder[len(decoder) // 2 :]
    if frozen == "encoder":
        return decoder
    layers = encoder + decoder
    if frozen >= len(layers):
        raise InputError(
            f"model.frozen_layers is {frozen}, and the backbone has {len(layers)} layers in all: "
            "lower it, so that some can learn"
        )
    return layers[frozen:]


def _with_lora(transformer: Any, layers: list[nn.Module], rank: int) -> Any:
    from peft import LoraConfig, LoraModel

    inside = {module for layer in layers for module in layer.modules()}
    targets = {
        name: module
        for name, module in transformer.named_modules()
        if module in inside and isinstance(module, nn.Linear | Conv1D)
    }
    # GPT-2's Conv1D is a linear layer with its weight transposed.
    is_transposed = any(isinstance(module, Conv1D) for module in targets.values())
    settings = LoraConfig(
        r=rank, lora_alpha=rank, target_modules=list(targets), fan_in_fan_out=is_transposed
    )
    return LoraModel(transformer, settings, _ADAPTER)
