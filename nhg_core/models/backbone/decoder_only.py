"""`DecoderOnlyBackbone`: a transformers causal language model, whose prompt is the source.

B sources, S source ids, K hypotheses, T headline ids, N positions that are no padding.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from nhg_core.models.backbone.network import Backbone, prefixes_before, slots_to_run
from nhg_core.models.backbone.prompt_attention import PromptAttention, use_prompt_attention
from nhg_core.models.interface import Encoding, State, StepOutput, to_device
from nhg_core.models.prefix_trie import build_prefix_trie
from nhg_core.models.vocabulary import PAD_ID, Source


class DecoderOnlyBackbone(Backbone):
    """A causal language model behind the `HeadlineModel` interface.

    The encoding is the prompt's key/value cache, which all hypotheses of a source read where it
    lies. The prompt's last id is the first input of `step` and `score`, so no other position of the
    prompt gets logits. No layer runs twice on a prefix that headlines share, nor, on a CPU, on
    padding.
    """

    def __init__(self, transformer: Any, ends: Sequence[int], positions: int) -> None:
        """It may stop with any of `ends`, in its native ids, and can read so many `positions`."""
        super().__init__(transformer, ends)
        self._last_position = positions - 1
        use_prompt_attention(transformer)

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return each prompt's last (B,) position and id, and each layer's keys and values."""
        packed = slots_to_run(sources)
        attention = PromptAttention(_slots(packed, sources[:, None]), packed)
        positions = packed % sources.shape[1]
        self._run(self.transformer.base_model, sources.flatten()[packed], positions, attention)
        last = (sources != PAD_ID).sum(dim=1) - 1
        cache = (tensor[:, 0] for tensor in attention.cache)
        return last, sources.gather(1, last[:, None])[:, 0], *cache

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return each layer's keys and values of the hypotheses' own ids: none so far."""
        return tuple(
            part.new_zeros(len(part), hypotheses, part.shape[1], 0, part.shape[3])
            for part in encoding[2:]
        )

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        """The attention is the mean over all layers and heads, as no layer is set apart for it."""
        (last, last_ids, *prompt), length = encoding, state[0].shape[3]
        packed = slots_to_run(previous)
        slots, rows = _slots(packed, previous[..., None]), packed // previous.shape[1]
        ids = previous.flatten()[packed] if length else last_ids[rows]
        attention = PromptAttention(slots, packed, prompt, last, state)
        logits = self._run(self.transformer, ids, last[rows] + length, attention).logits[:, 0]
        log_probs = self._log_probs(logits)
        if len(packed) < previous.numel():
            log_probs = log_probs.index_select(0, slots.flatten())
        weights = attention.mean_on_prompt()
        return StepOutput(log_probs.unflatten(0, previous.shape), weights, tuple(attention.cache))

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        (last, last_ids, *prompt), prefixes = encoding, build_prefix_trie(headlines, self.device)
        words = to_device(headlines, self.device)
        slots = prefixes_before(prefixes, words)
        lengths = prefixes.indices % words.shape[2]
        ids = torch.where(lengths == 0, last_ids[prefixes.sources], prefixes.previous)
        attention = PromptAttention(slots, prefixes.indices, prompt, last)
        output = self._run(self.transformer, ids, last[prefixes.sources] + lengths, attention)
        return self._scores_in_trie(output.logits[:, 0], words, prefixes, smoothing)

    def _run(self, module: Any, ids: Tensor, positions: Tensor, attention: PromptAttention) -> Any:
        """Run (N,) ids as N sequences of one. Only `attention` knows which belong together."""
        with attention:
            return module(
                input_ids=self._native(ids)[:, None],
                position_ids=positions.clamp(max=self._last_position)[:, None],
                use_cache=False,
            )


def _slots(packed: Tensor, ids: Tensor) -> Tensor:
    """Each id's index among the `packed` ones. An id that is not run gets a neighbour's."""
    is_run = ids.new_zeros(ids.numel()).index_fill_(0, packed, 1)
    return (is_run.cumsum(0) - 1).clamp(min=0).view(ids.shape)
