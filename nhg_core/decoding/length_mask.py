"""Ruling out, all at once, the ids that would make a headline too short or too long.

B sources, S source words, K hypotheses, V ids.
"""

from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor

from nhg_core.decoding.constraints import Constraints, Hypothesis
from nhg_core.errors import InputError
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import StepOutput, pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Vocabulary

Beams = Sequence[tuple[Constraints, Sequence[Hypothesis]]]

_NATS_WITHIN_A_WORD = 2.0


class LengthMask:
    def __init__(
        self,
        vocabulary: Vocabulary,
        config: DecodeConfig,
        separator: str,
        device: torch.device,
        whole_words: bool = False,
    ) -> None:
        """With `whole_words`, or a limit on bytes, no word stops where the network would go on."""
        self._config, self._gap, self._device = config, len(separator), device
        self._vocabulary = vocabulary
        self._whole_words = whole_words or config.max_bytes is not None
        self._is_inner = None  # (V,) whether an id goes on with a word
        if vocabulary.is_subword:
            self._is_inner = torch.tensor(vocabulary.continuation_mask(), device=device)
        if config.max_bytes is not None:
            sizes = vocabulary.byte_sizes(separator)
            self._sizes = torch.tensor(sizes, device=device)
            shortest = min(sizes[UNK_ID + 1 : config.shortlist], default=sizes[UNK_ID])
            self._shortest = max(shortest, 1 + self._gap)
            if config.min_words * self._shortest > config.max_bytes + self._gap:
                raise InputError(
                    f"{config.min_words} word(s) cannot fit in {config.max_bytes} byte(s): "
                    "lower the minimum of words or raise the maximum of bytes"
                )

    def apply(self, step: StepOutput, sources: Tensor, beams: Beams) -> None:
        """Set to -inf, in `step.log_probs`, whatever breaks a limit."""
        log_probs, is_inner = step.log_probs, self._is_inner
        if is_inner is not None and self._whole_words:
            highest, best = log_probs.max(dim=-1, keepdim=True)  # (B, K, 1)
            # If the likely pieces are refused, an unlikely one would only garble the word.
            is_unfit = ~is_inner | (log_probs < highest - _NATS_WITHIN_A_WORD)
            log_probs.masked_fill_(is_inner[best] & is_unfit, -inf)
        width = log_probs.shape[1]
        short, full, last = [], [], []
        for row, (brief, drafts) in enumerate(beams):
            most_ids = self._vocabulary.max_ids(brief.max_words)
            for place, draft in enumerate(drafts, row * width):
                if len(draft.ids) >= most_ids:
                    last.append(place)
                elif draft.words >= brief.max_words:
                    full.append(place)
                if draft.words < brief.min_words:
                    short.append(place)
        flat = log_probs.view(-1, log_probs.shape[2])  # (B * K, V)
        flat[short, EOS_ID] = -inf
        flat[last, EOS_ID + 1 :] = -inf
        if full and is_inner is not None:
            flat[full, EOS_ID + 1 :] = flat[full].masked_fill(~is_inner, -inf)[:, EOS_ID + 1 :]
        # fixLen and fixRng must see the word that overflows, to end the headline in its place.
        if self._config.max_bytes is not None and any(it.cut_at is None for it, _ in beams):
            room = pad([[self._room(b, d) for d in drafts] for b, drafts in beams], self._device)
            log_probs.masked_fill_(self._next_sizes(step, sources, beams) > room[..., None], -inf)

    def _room(self, brief: Constraints, draft: Hypothesis) -> int:
        """Bytes for the next id, once those are set aside that `min_words` still wants."""
        assert self._config.max_bytes is not None
        reserved = max(brief.min_words - draft.words - 1, 0) * self._shortest
        used = len(draft.text.encode()) if draft.text else -self._gap  # no separator comes first
        return self._config.max_bytes - used - reserved

    def _next_sizes(self, step: StepOutput, sources: Tensor, beams: Beams) -> Tensor:
        """(B, K, V) bytes that each next id would add, with the separator before it."""
        if self._vocabulary.is_subword:
            return self._sizes
        rows = [[len(w.encode()) + self._gap for w in brief.source.surface] for brief, _ in beams]
        rows = [row + [0] * (sources.shape[1] - len(row)) for row in rows]
        source_sizes = pad(rows, self._device)  # (B, S)
        count, hypotheses, width = step.log_probs.shape
        table = torch.nn.functional.pad(self._sizes, (0, sources.shape[1])).repeat(count, 1)
        # A word that the source holds is printed as one of its spellings there: allow the longest.
        table.scatter_reduce_(
            1, sources.clamp(min=EOS_ID), source_sizes, "amax", include_self=False
        )
        table[:, EOS_ID] = 0
        table = table[:, None, :width].repeat(1, hypotheses, 1)
        if self._config.replace_unknown:
            table[..., UNK_ID] = source_sizes.gather(1, step.attention.argmax(dim=-1))
        return table
