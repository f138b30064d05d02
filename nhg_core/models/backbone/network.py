"""Any transformers encoder-decoder, through its own forward pass.

B sources, S source ids, K hypotheses, T headline ids, V output ids, R headlines in all.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, EncoderDecoderCache

from nhg_core.errors import InputError
from nhg_core.kernels.frozen_linear import frozen_in_int8
from nhg_core.models.config import ModelConfig
from nhg_core.models.interface import (
    Encoding,
    HeadlineModel,
    State,
    StepOutput,
    select_batch,
    to_device,
)
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, Source

# MERGED models/backbone/adapters:
# Making a large network cheap to train: frozen layers, LoRA, and int8 for what is frozen.


@contextmanager
def adapted(transformer: Any, config: ModelConfig) -> Iterator[None]:
    """Inside, only what `config` lets train needs a gradient. After, LoRA is in the weights."""
    wanted = [(weight, weight.requires_grad) for weight in transformer.parameters()]
    lora = None
    if config.frozen_layers or config.lora_rank:
        layers = _trained_layers(transformer, config.frozen_layers)
        transformer.requires_grad_(False)
        if config.lora_rank:
            lora = _with_lora(transformer, layers, config.lora_rank)
        else:
            for layer in layers:
                layer.requires_grad_(True)
    in_int8 = frozen_in_int8(transformer, transformer.get_output_embeddings())
    with in_int8 if config.frozen_precision == "int8" else nullcontext():
        yield
    if lora:
        # peft compares the output layer with the encoder's table, and unties it if they differ.
        is_tied = getattr(transformer.config, "tie_word_embeddings", False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
            lora.merge_and_unload()
        transformer.config.tie_word_embeddings = is_tied
    for weight, requires_grad in wanted:
        weight.requires_grad_(requires_grad)


def _trained_layers(transformer: Any, frozen: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for stack in (transformer.get_encoder(), transformer.get_decoder()):
        layers += next((it for it in stack.modules() if isinstance(it, nn.ModuleList)), [stack])
    if frozen >= len(layers):
        raise InputError(
            f"model.frozen_layers is {frozen}, and the backbone has {len(layers)} layers in all: "
            "lower it, so that some can learn"
        )
    return layers[frozen:]


def _with_lora(transformer: Any, layers: list[nn.Module], rank: int) -> Any:
    from peft import LoraConfig, LoraModel

    inside = {module for layer in layers for module in layer.modules()}
    names = [
        name
        for name, module in transformer.named_modules()
        if module in inside and isinstance(module, nn.Linear)
    ]
    return LoraModel(transformer, LoraConfig(r=rank, lora_alpha=rank, target_modules=names), "nhg")


_DROPOUT_RATES = ("dropout", "attention_dropout", "activation_dropout")


class Backbone(HeadlineModel):
    copies = False
    has_outliers = True

    def __init__(self, transformer: Any, opening: list[int], end: int) -> None:
        """The decoder reads `opening` before it writes, and ends with `end`, in its own ids."""
        super().__init__()
        self.transformer = transformer
        self._opening, self._end = opening, end
        takes = signature(transformer.forward).parameters  # transformers 5 has had both names
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._is_encoder_frozen = False
        self._last: tuple[Tensor, Tensor] | None = None  # a frozen encoder's input and output
        self._encoder_output: Any = None  # the class, which some decoders insist on

    def encode(self, sources: Tensor, details: Sequence[Source] = ()) -> Encoding:
        return sources != PAD_ID, self._states(sources)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """The ids read so far. The keys and values of each layer join them after a step."""
        return (encoding[0].new_zeros(len(encoding[0]), hypotheses, 0, dtype=torch.long),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        shape = previous.shape
        read, *cached = (tensor.flatten(0, 1) for tensor in state)
        new = self._own(previous.flatten())[:, None]  # (B * K, 1)
        if not read.shape[1]:
            new = new.new_tensor(self._opening).expand(len(new), -1)
        read = torch.cat([read, new], dim=1)
        layers = [tuple(cached[first : first + 4]) for first in range(0, len(cached), 4)]
        output = self._decode(
            tuple(tensor.repeat_interleave(shape[1], dim=0) for tensor in encoding),
            decoder_input_ids=new if cached else read,
            **{self._cache_name: EncoderDecoderCache(layers) if cached else None},
            use_cache=True,
            output_attentions=True,
        )
        attention = output.cross_attentions[-1][:, :, -1, : encoding[0].shape[1]].mean(dim=1)
        parts = (read, *_tensors_of(output.get("cache", output.get("past_key_values"))))
        return StepOutput(
            self._log_probs(output.logits[:, -1]).unflatten(0, shape),
            attention.float().unflatten(0, shape),
            tuple(tensor.unflatten(0, shape) for tensor in parts),
        )

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        flat = headlines.flatten(0, 1)
        rows = (flat[:, 0] != PAD_ID).nonzero()[:, 0]
        words, rows = (to_device(tensor, self.device) for tensor in (flat[rows], rows))  # (R, T)
        opening = words.new_tensor(self._opening).expand(len(words), -1)
        output = self._decode(
            select_batch(encoding, rows // headlines.shape[1]),
            decoder_input_ids=torch.cat([opening, self._own(words[:, :-1])], dim=1),
            use_cache=False,
        )
        log_probs = output.logits[:, -words.shape[1] :].log_softmax(dim=-1, dtype=torch.float32)
        picked = log_probs.gather(2, self._own(words)[..., None])[..., 0]
        picked = picked.lerp(log_probs.mean(dim=-1), smoothing) if smoothing else picked
        picked = picked.masked_fill(words == PAD_ID, 0)
        return picked.new_zeros(flat.shape).index_copy(0, rows, picked).view(headlines.shape)

    def set_dropout(self, rate: float) -> None:
        super().set_dropout(rate)
        for module in self.modules():
            for name in _DROPOUT_RATES:
                if isinstance(getattr(module, name, None), float):
                    setattr(module, name, rate)
            if isinstance(getattr(module, "layerdrop", None), float):
                module.layerdrop = 0.0  # type: ignore[assignment]

    @contextmanager
    def in_training(self, config: ModelConfig) -> Iterator[None]:
        with adapted(self.transformer, config):
            encoder = self.transformer.get_encoder()
            self._is_encoder_frozen = not any(w.requires_grad for w in encoder.parameters())
            try:
                yield
            finally:
                self._is_encoder_frozen, self._last = False, None

    def _states(self, sources: Tensor) -> Tensor:
        """(B, S, width). MRT reads each source twice, which a frozen encoder need not do."""
        encoder = self.transformer.get_encoder()
        if self._is_encoder_frozen:
            if self._last and torch.equal(self._last[0], sources):
                return self._last[1]
            encoder.eval()
        output = encoder(input_ids=self._own(sources), attention_mask=(sources != PAD_ID).long())
        self._encoder_output = type(output)
        if self._is_encoder_frozen and sources.is_cpu:  # on a GPU, comparing would wait
            self._last = sources, output.last_hidden_state
        return output.last_hidden_state

    def _decode(self, encoding: Encoding, **inputs: Any) -> Any:
        is_word, states = encoding
        encoded = self._encoder_output(last_hidden_state=states)
        return self.transformer(encoder_outputs=encoded, attention_mask=is_word.long(), **inputs)

    def _own(self, ids: Tensor) -> Tensor:
        """NHG's ids as the transformer's. Padding becomes an id too, to be masked."""
        own = torch.where(ids == EOS_ID, self._end, ids.masked_fill(ids == self._end, EOS_ID))
        return own.masked_fill(ids == PAD_ID, self._opening[0])

    def _log_probs(self, logits: Tensor) -> Tensor:
        """(R, V), by NHG's ids."""
        logits[:, [EOS_ID, self._end]] = logits[:, [self._end, EOS_ID]]
        return logits.log_softmax(dim=-1, dtype=torch.float32)


def _tensors_of(cache: Any) -> list[Tensor]:
    """Four for each layer. A decoder with a cache of its own kind reads all ids at each step."""
    if not isinstance(cache, EncoderDecoderCache):
        return []
    own, cross = cache.self_attention_cache, cache.cross_attention_cache
    if type(own) is not DynamicCache or any(own.is_sliding):
        return []
    layers: list[tuple[Any, Any]] = list(zip(own.layers, cross.layers, strict=False))
    # Where the encoder is the deeper, some configs give the cache layers that stay empty.
    filled = (it for pair in layers if pair[0].is_initialized for it in pair)
    return [tensor for it in filled for tensor in (it.keys, it.values)]
