"""The limits on a headline's length, in words and in bytes.

`max_bytes` has that name everywhere, from `--max-bytes` down. It counts the UTF-8 bytes of the
printed headline. One place guarantees it, and three others each have a job of their own:

1. `text_rules.MaxBytes` is the guarantee. It refuses any candidate whose text is too long.
2. `LengthMask`, here, steers the search. Under `length_control: limit` it masks the ids that
   cannot fit, from a table of their sizes, so the beam fills with those that can. It also sets
   aside the bytes that `min_words` still needs. The table counts a separator before every word,
   so it may overestimate.
3. Under `fixlen` and `fixrng` (Kikuchi et al. 2016) that mask is off, and `beam_search` puts the
   end mark in place of a word that would overflow.
4. `PostProcessor.process` keeps the guarantee. It leaves out an accent or a space that would take
   the headline past the limit.

`target_bytes` enforces nothing. It is what a length-aware network is asked to aim at, and reaches
it as `Source.wanted_bytes`, which is never above `max_bytes`.

B sources, S source ids, K hypotheses per source, N hypotheses in all, V output ids.
"""

from collections.abc import Sequence
from math import inf

import numpy as np
import torch
from torch import Tensor

from nhg_core.decoding.constraints import Beam, Candidates, Constraint, SearchRequest
from nhg_core.decoding.spelling import continuation_table
from nhg_core.errors import InputError
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import StepOutput, pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Vocabulary

_NATS_WITHIN_A_WORD = 2.0


class LengthMask(Constraint):
    """The constraint that every search has: it masks the ids that would break a limit on length.

    Its state is (N, 3): the least words, the most words and the most ids of each hypothesis.
    With `whole_words`, or with `max_bytes`, no word stops where the network would go on with it.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        config: DecodeConfig,
        separator: str,
        device: torch.device,
        whole_words: bool = False,
    ) -> None:
        self._config, self._gap, self._device = config, len(separator), device
        self._vocabulary = vocabulary
        self._whole_words = whole_words or config.max_bytes is not None
        self._is_inner = None  # (V,) whether an id goes on with a word
        if vocabulary.is_subword:
            self._is_inner = torch.tensor(continuation_table(vocabulary), device=device)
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

    def start(self, requests: Sequence[SearchRequest]) -> np.ndarray:
        max_ids = self._vocabulary.max_ids
        return np.array([(r.min_words, r.max_words, max_ids(r.max_words)) for r in requests])

    def mask(self, state: np.ndarray, candidates: Candidates) -> np.ndarray:
        """A piece may spell several tokens, which `mask_vocabulary` cannot foresee."""
        is_long_enough = (candidates.ids != EOS_ID) | (candidates.words >= state[:, 0])
        return is_long_enough & (candidates.words <= state[:, 1])

    def keep_words_whole(self, log_probs: Tensor, is_required: Tensor | None) -> None:
        """Where the likeliest piece goes on with a word, allow only pieces that do so too.

        They must be nearly as likely, or else required: if the likely pieces are refused, an
        unlikely one would only garble the word. Both arguments are (B, K, V).
        """
        if self._is_inner is None or not self._whole_words:
            return
        highest, best = log_probs.max(dim=-1, keepdim=True)  # (B, K, 1)
        is_unlikely = log_probs < highest - _NATS_WITHIN_A_WORD
        if is_required is not None:
            is_unlikely &= ~is_required
        log_probs.masked_fill_(self._is_inner[best] & (~self._is_inner | is_unlikely), -inf)

    def mask_vocabulary(
        self, state: np.ndarray, beam: Beam, step: StepOutput, sources: Tensor
    ) -> None:
        min_words, max_words, max_ids = state.T
        log_probs, ends, others = step.log_probs, slice(EOS_ID, EOS_ID + 1), slice(EOS_ID + 1, None)
        if (is_short := beam.words < min_words).any():
            log_probs[..., ends].masked_fill_(self._by_slot(beam, is_short), -inf)
        if (is_last := max_ids <= beam.ids.shape[1]).any():
            log_probs[..., others].masked_fill_(self._by_slot(beam, is_last), -inf)
        if self._is_inner is not None and (is_full := beam.words >= max_words).any():
            starts_word = ~self._is_inner[others]
            log_probs[..., others].masked_fill_(self._by_slot(beam, is_full) & starts_word, -inf)
        # fixLen and fixRng must see the word that overflows, to end the headline in its place.
        max_bytes = self._config.max_bytes
        if max_bytes is not None and not all(r.ends_at_max_bytes for r in beam.requests):
            reserved = np.maximum(min_words - beam.words - 1, 0) * self._shortest
            used = np.where(beam.sizes > 0, beam.sizes, -self._gap)  # no separator comes first
            room = beam.grid(max_bytes - used - reserved, 0, self._device)  # (B, K)
            log_probs.masked_fill_(self._overflows(room, beam, step, sources), -inf)

    def _by_slot(self, beam: Beam, flags: np.ndarray) -> Tensor:
        return beam.grid(flags, False, self._device)[..., None]  # (B, K, 1)

    def _overflows(self, room: Tensor, beam: Beam, step: StepOutput, sources: Tensor) -> Tensor:
        """(B, K, V) whether each id, with the separator before it, takes more than (B, K) bytes."""
        if self._vocabulary.is_subword:
            return self._sizes > room[..., None]
        count, length = sources.shape
        rows = [[len(w.encode()) + self._gap for w in r.source.surface] for r in beam.requests]
        rows = [row + [0] * (length - len(row)) for row in rows]
        source_sizes = pad(rows, self._device)  # (B, S)
        table = torch.nn.functional.pad(self._sizes, (0, length)).repeat(count, 1)
        # A word that the source holds is printed as one of its spellings there: allow the longest.
        table.scatter_reduce_(
            1, sources.clamp(min=EOS_ID), source_sizes, "amax", include_self=False
        )
        table[:, EOS_ID] = 0
        overflows = table[:, None, : step.log_probs.shape[2]] > room[..., None]
        if self._config.replace_unknown and step.attention is not None:
            overflows[..., UNK_ID] = source_sizes.gather(1, step.attention.argmax(dim=-1)) > room
        return overflows
