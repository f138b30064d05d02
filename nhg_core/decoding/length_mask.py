"""The limits on a headline's length: in words, characters and bytes.

A headline for print is never squeezed or cut to fit. `WholeWithinLimit` drops the hypotheses that
run over, and lets the others go on and end only as the network would. So there may be none.

Benchmark text must have a headline, and so has rules of its own for `max_bytes`:

1. `text_rules.MaxBytes` is the guarantee. It refuses any candidate whose text is too long.
2. `LengthMask` steers the search. Under `length_control: limit` it masks the ids that cannot fit,
   from a table of their sizes, so the beam fills with those that can. It also sets aside the bytes
   that `min_words` still needs. The table counts a separator before every word, so it may
   overestimate.
3. Under `fixlen` and `fixrng` (Kikuchi et al. 2016) that mask is off, and `beam_search` puts the
   end mark in place of a word that would overflow. These two serve print as well, if asked for.

`target_bytes` enforces nothing. It is what a length-aware network is asked to aim at, and reaches
it as `Source.wanted_bytes`, which is never above the limit.

B sources, S source ids, K hypotheses per source, N hypotheses in all, V output ids.
"""

from collections.abc import Sequence
from math import inf

import numpy as np
import torch
from torch import Tensor

from nhg_core.decoding.constraints import Beam, Candidates, Constraint, SearchRequest, StepScores
from nhg_core.decoding.spelling import continuation_table
from nhg_core.errors import InputError
from nhg_core.kernels.selection import keep_above
from nhg_core.models.backbone.replies import ReplyVocabulary
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Vocabulary

# By how much an id may be less likely than the network's first choice.
_NATS_WITHIN_A_WORD = 2.0
_NATS_TO_END = 1.5
_NATS_NEAR_THE_LIMIT = 2.5
_NEAR_THE_LIMIT = 0.6  # of the limit


class WholeWithinLimit(Constraint):
    """A headline ends where the network would end it, within any limits on its length.

    Near a limit, the likely words may not fit. The unlikely ones that do would change the meaning,
    so there they are refused too. Its state is (N, 2): the settled characters, and all of them.
    """

    def __init__(self, max_chars: int | None, max_bytes: int | None) -> None:
        self._max_chars, self._max_bytes = max_chars or inf, max_bytes or inf

    def start(self, requests: Sequence[SearchRequest]) -> np.ndarray:
        return np.zeros((len(requests), 2), np.int64)

    def mask(self, state: np.ndarray, candidates: Candidates) -> np.ndarray:
        characters = self.advance(state, candidates)[:, 1]
        return (characters <= self._max_chars) & (candidates.sizes <= self._max_bytes)

    def advance(self, state: np.ndarray, candidates: Candidates) -> np.ndarray:
        added = [(spelling.settled, len(spelling.recent)) for spelling in candidates.spellings]
        before = np.where(candidates.ids == EOS_ID, 0, state[:, 0])  # an end spells the whole text
        return before[:, None] + np.array(added, np.int64).reshape(-1, 2)

    def mask_vocabulary(self, state: np.ndarray, beam: Beam, scores: StepScores) -> None:
        best, ends = scores.best[0], scores.log_probs[..., EOS_ID : EOS_ID + 1]  # (B, K, 1)
        ends.masked_fill_(ends < best - _NATS_TO_END, -inf)
        used = np.maximum(state[:, 1] / self._max_chars, beam.sizes / self._max_bytes)
        max_words = np.array([request.max_words for request in beam.requests])[beam.rows]
        if (is_near := (used > _NEAR_THE_LIMIT) | (beam.words >= max_words)).any():
            keep_above(scores.log_probs, _floors(beam, best, is_near, _NATS_NEAR_THE_LIMIT))


def _floors(beam: Beam, best: Tensor, has_floor: np.ndarray, nats: float) -> Tensor:
    """(B, K, 1) `nats` below the `best` of those of N hypotheses that have a floor, else -inf."""
    below = np.where(has_floor, np.float32(nats), inf)[:, None]
    return best - beam.grid(below, inf, best.device)


class LengthMask(Constraint):
    """The constraint that every search has: it masks the ids that would break a limit on length.

    Its state is (N, 3): the least words, the most words and the most ids of each hypothesis.
    If it `is_printed`, or with `max_bytes`, no word stops where the network would go on with it.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        config: DecodeConfig,
        separator: str,
        device: torch.device,
        is_printed: bool = False,
    ) -> None:
        self._config, self._gap, self._device = config, len(separator), device
        self._vocabulary = vocabulary
        self._whole_words = is_printed or config.max_bytes is not None
        self._is_printed = is_printed
        self._steers = not (is_printed and config.length_control == "limit")
        self._is_inner = None  # (V,) whether an id goes on with a word
        if vocabulary.is_subword:
            self._is_inner = torch.tensor(continuation_table(vocabulary), device=device)
        self._is_reply = isinstance(vocabulary, ReplyVocabulary)
        if isinstance(vocabulary, ReplyVocabulary):
            breaks, self._text_and_break = vocabulary.line_breaks
            self._ends = torch.tensor([EOS_ID, *breaks], device=device)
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

    def end_at_line_breaks(self, beam: Beam, log_probs: Tensor) -> None:
        """Make the likeliest line break of a reply count as its end, in (B, K, V) `log_probs`.

        So greedy search gives the first line of what the network would write.
        """
        if not self._is_reply:
            return
        ending = log_probs.index_select(2, self._ends).amax(dim=-1, keepdim=True)
        log_probs.index_fill_(2, self._ends, -inf)
        if beam.ids.size and (has_ended := np.isin(beam.ids[:, -1], self._text_and_break)).any():
            log_probs.masked_fill_(self._by_slot(beam, has_ended), -inf)
            ending.masked_fill_(self._by_slot(beam, has_ended), 0.0)
        log_probs[..., EOS_ID : EOS_ID + 1] = ending

    def keep_words_whole(self, beam: Beam, scores: StepScores, is_required: Tensor | None) -> None:
        """Where the likeliest piece goes on with a word, allow only pieces that do so too.

        They must be nearly as likely, or else (B, K, V) required: if the likely pieces are refused,
        an unlikely one would only garble the word. A printed figure is exempt, as its own rules
        keep it whole and may want "7 million" where the network prefers "7m".
        """
        if self._is_inner is None or not self._whole_words:
            return
        may_be_within = np.ones(len(beam.rows), bool)
        if self._is_reply:  # whose first word has no space before it
            may_be_within &= beam.words > 0
        if self._is_printed:
            may_be_within &= [not spelling.recent[-1:].isdigit() for spelling in beam.spellings]
        log_probs, (best, best_ids) = scores.log_probs, scores.best
        floors = _floors(beam, best, may_be_within, _NATS_WITHIN_A_WORD)
        floors = floors.where(self._is_inner.take(best_ids), -inf)
        if is_required is None:
            keep_above(log_probs, floors, self._is_inner)
        else:
            required = log_probs.where(is_required & self._is_inner, -inf)
            keep_above(log_probs, floors, self._is_inner)
            log_probs.clamp_(min=required)

    def mask_vocabulary(self, state: np.ndarray, beam: Beam, scores: StepScores) -> None:
        min_words, max_words, max_ids = state.T
        log_probs = scores.log_probs
        ends, others = slice(EOS_ID, EOS_ID + 1), slice(EOS_ID + 1, None)
        if (is_short := beam.words < min_words).any():
            log_probs[..., ends].masked_fill_(self._by_slot(beam, is_short), -inf)
        if (is_last := max_ids <= beam.ids.shape[1]).any():
            log_probs[..., others].masked_fill_(self._by_slot(beam, is_last), -inf)
        if self._is_inner is not None and (is_full := beam.words >= max_words).any():
            starts_word = ~self._is_inner[others]
            log_probs[..., others].masked_fill_(self._by_slot(beam, is_full) & starts_word, -inf)
        # fixLen and fixRng must see the word that overflows, to end the headline in its place.
        max_bytes = self._config.max_bytes if self._steers else None
        if max_bytes is not None and not all(r.ends_at_max_bytes for r in beam.requests):
            reserved = np.maximum(min_words - beam.words - 1, 0) * self._shortest
            used = np.where(beam.sizes > 0, beam.sizes, -self._gap)  # no separator comes first
            room = beam.grid(max_bytes - used - reserved, 0, self._device)  # (B, K)
            log_probs.masked_fill_(self._overflows(room, beam, scores), -inf)

    def _by_slot(self, beam: Beam, flags: np.ndarray) -> Tensor:
        return beam.grid(flags[:, None], False, self._device)  # (B, K, 1)

    def _overflows(self, room: Tensor, beam: Beam, scores: StepScores) -> Tensor:
        """(B, K, V) whether each id, with the separator before it, takes more than (B, K) bytes."""
        if self._vocabulary.is_subword:
            return self._sizes > room[..., None]
        sources, attention = scores.sources, scores.attention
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
        overflows = table[:, None, : scores.log_probs.shape[2]] > room[..., None]
        if self._config.replace_unknown and attention is not None:
            overflows[..., UNK_ID] = source_sizes.gather(1, attention.argmax(dim=-1)) > room
        return overflows
