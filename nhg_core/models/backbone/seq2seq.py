"""`Seq2SeqBackbone`: any transformers encoder-decoder, run through its own forward pass.

B sources, S source ids, K hypotheses, T headline ids, E features, R headlines in all.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from inspect import signature
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache

from nhg_core.models.backbone.network import Backbone
from nhg_core.models.config import ModelConfig
from nhg_core.models.interface import (
    Encoding,
    State,
    StepOutput,
    pad,
    select_batch,
    to_device,
)
from nhg_core.models.vocabulary import PAD_ID, Source


class Seq2SeqBackbone(Backbone):
    """A pretrained transformers encoder-decoder behind the `HeadlineModel` interface.

    The encoding holds the encoder's states and the cross-attention's keys and values, once for each
    source. But transformers wants a row of them for each hypothesis. In `step` that is a view if
    there is one source or one hypothesis, and else a copy that lasts for the call. `score` copies
    the states for each headline. `T5Backbone` needs neither copy.
    """

    def __init__(self, transformer: Any, opening: list[int], ends: Sequence[int]) -> None:
        """The decoder reads `opening` first, and may stop with any of `ends`, in its native ids."""
        super().__init__(transformer, ends, padding=opening[0])
        self._opening = opening
        takes = signature(transformer.forward).parameters  # transformers 5 has had both names
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._is_encoder_frozen = False
        self._kept: tuple[list[list[int]], Tensor] | None = None  # sources' ids, and their states
        self._encoder_output: Any = None  # the class, which some decoders insist on

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return the (B, S) mask, the states, and each layer's cross-attention keys and values.

        Training only scores, which takes no cache, so in that mode the last are left out.
        """
        encoding = sources != PAD_ID, self._states(sources, examples)
        if self.transformer.training:
            return encoding
        # Only a pass through the decoder projects the states in the way of every architecture.
        first = torch.full_like(sources[:, :1], self._opening[0])
        output = self._decode(encoding, decoder_input_ids=first, use_cache=True)
        return *encoding, *_cached_tensors(output)[1]

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the ids read so far. A step adds each layer's self-attention keys and values."""
        return (encoding[0].new_zeros(len(encoding[0]), hypotheses, 0, dtype=torch.long),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        shape = previous.shape
        prefix, *past = (tensor.flatten(0, 1) for tensor in state)
        new = self._native(previous.flatten())[:, None]  # (B * K, 1)
        if not prefix.shape[1]:
            new = pad([self._opening], self.device).expand(len(new), -1)
        prefix = torch.cat([prefix, new], dim=1)
        is_word, states, *cross = (
            tensor[:, None].expand(*shape, *tensor.shape[1:]).flatten(0, 1) for tensor in encoding
        )
        cache = EncoderDecoderCache(_as_cache(past), _as_cache(cross)) if cross else None
        output = self._decode(
            (is_word, states),
            decoder_input_ids=new if cross else prefix,
            **{self._cache_name: cache},
            use_cache=True,
            output_attentions=True,
        )
        attention = None
        if layers := output.get("cross_attentions"):
            attention = layers[-1][:, :, -1, : is_word.shape[1]].mean(dim=1)
            attention = attention.float().unflatten(0, shape)
        past = _cached_tensors(output)[0] if cross else []
        return StepOutput(
            self._log_probs(output.logits[:, -1]).unflatten(0, shape),
            attention,
            tuple(tensor.unflatten(0, shape) for tensor in (prefix, *past)),
        )

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        flat = headlines.flatten(0, 1)
        rows = (flat[:, 0] != PAD_ID).nonzero()[:, 0]
        words, rows = (to_device(tensor, self.device) for tensor in (flat[rows], rows))  # (R, T)
        opening = pad([self._opening], self.device).expand(len(words), -1)
        output = self._decode(
            select_batch(encoding[:2], rows // headlines.shape[1]),
            decoder_input_ids=torch.cat([opening, self._native(words[:, :-1])], dim=1),
            use_cache=False,
        )
        log_probs = output.logits[:, -words.shape[1] :].log_softmax(dim=-1, dtype=torch.float32)
        picked = self._fold_ends(log_probs).gather(2, self._native(words)[..., None])[..., 0]
        picked = picked.lerp(log_probs.mean(dim=-1), smoothing) if smoothing else picked
        picked = picked.masked_fill(words == PAD_ID, 0)
        return picked.new_zeros(flat.shape).index_copy(0, rows, picked).view(headlines.shape)

    @contextmanager
    def in_training(self, config: ModelConfig) -> Iterator[None]:
        with super().in_training(config):
            encoder = self.transformer.get_encoder()
            self._is_encoder_frozen = not any(w.requires_grad for w in encoder.parameters())
            try:
                yield
            finally:
                self._is_encoder_frozen = False

    def release_copies(self) -> None:
        super().release_copies()
        self._kept = None

    def _states(self, sources: Tensor, examples: Sequence[Source]) -> Tensor:
        """Return the encoder's (B, S, E) states.

        MRT encodes a batch for its search, and again to score it. So within `frozen_in`, a frozen
        encoder's states are kept from a pass without gradients until the next pass with them.
        """
        if not (self._is_encoder_frozen and self._frozen_precision and examples):
            return self._run_encoder(sources)
        ids, kept = [example.ids for example in examples], self._kept
        states = kept[1] if kept and kept[0] == ids else self._run_encoder(sources)
        self._kept = None if torch.is_grad_enabled() else (ids, states)
        return states

    def _run_encoder(self, sources: Tensor) -> Tensor:
        encoder = self.transformer.get_encoder()
        if self._is_encoder_frozen:
            encoder.eval()
        output = encoder(input_ids=self._native(sources), attention_mask=(sources != PAD_ID).long())
        self._encoder_output = type(output)
        return output.last_hidden_state

    def _decode(self, encoding: Encoding, **inputs: Any) -> Any:
        is_word, states = encoding
        encoded = self._encoder_output(last_hidden_state=states)
        return self.transformer(encoder_outputs=encoded, attention_mask=is_word.long(), **inputs)


def _cached_tensors(output: Any) -> tuple[list[Tensor], list[Tensor]]:
    """Return each layer's keys and values: those of self-attention, and those of cross-attention.

    A decoder with another kind of cache gives none, and so reads its whole prefix at each step.
    """
    cache: Any = next((output[key] for key in ("cache", "past_key_values") if key in output), None)
    if not isinstance(cache, EncoderDecoderCache):
        return [], []
    own, cross = cache.self_attention_cache, cache.cross_attention_cache
    if type(own) is not DynamicCache or any(own.is_sliding):
        return [], []
    pairs: list[tuple[Any, Any]] = list(zip(own.layers, cross.layers, strict=False))
    # Where the encoder is the deeper, some configs give the cache layers that stay empty.
    pairs = [pair for pair in pairs if pair[0].is_initialized]
    return (
        [tensor for layer, _ in pairs for tensor in (layer.keys, layer.values)],
        [tensor for _, layer in pairs for tensor in (layer.keys, layer.values)],
    )


def _as_cache(tensors: Sequence[Tensor]) -> DynamicCache:
    """Wrap each layer's keys and values. `DynamicCache`'s constructor would copy them."""
    cache: Any = DynamicCache()
    for index, (keys, values) in enumerate(zip(tensors[::2], tensors[1::2], strict=True)):
        cache.update(keys[:0], values[:0], index)
        cache.layers[index].keys, cache.layers[index].values = keys, values
    return cache
