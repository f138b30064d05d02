"""Batched beam search. B sources, S source words, K hypotheses, V ids."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf

import torch
from torch import Tensor

from nhg_core.decoding.constraints import Constraints, Hypothesis
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.decoding.mert import add_extractive_scores
from nhg_core.kernels.selection import topk
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import (
    Encoding,
    HeadlineModel,
    pad,
    reorder_beam,
    select_batch,
    to_device,
)
from nhg_core.models.sampling import align
from nhg_core.models.vocabulary import EOS_ID, PAD_ID

Continuation = tuple[float, int, int, int]  # log-probability, hypothesis, id, place in the source

_MOST_REFUSALS = 300  # continuations that guards may turn down at one step, for one source
_NOTHING = Hypothesis(log_prob=-inf)


class _Beam:
    """One source's drafts. A draft ends when its end mark is among the best continuations."""

    def __init__(self, brief: Constraints, width: int, keep: int) -> None:
        self.brief, self._width, self._keep = brief, width, keep
        self.open, self.parents = [Hypothesis()], [0]
        self._ended: dict[str, Hypothesis] = {}
        self._early_ends: list[tuple[float, Hypothesis]] = []

    def advance(self, continuations: Iterable[Continuation], end_scores: list[float]) -> None:
        if not self._ended:
            self._early_ends += zip(end_scores, self.open, strict=False)
        taken: list[tuple[Hypothesis, int]] = []
        for score, parent, word, place in continuations:
            if not score > -inf:  # or NaN, as a diverged network gives
                break
            if word == EOS_ID and self.brief.must_fill:
                continue
            if self.brief.is_cut_before(self.open[parent], word, place):
                score, word, place = end_scores[parent], EOS_ID, PAD_ID
            if draft := self._extended(self.open[parent], word, place, score):
                taken.append((draft, parent))
                if draft.is_finished and score > self._ended.get(draft.text, _NOTHING).log_prob:
                    self._ended[draft.text] = draft
                if len(taken) == self._width:
                    break
        best = self._best()
        to_beat = best[-1].log_prob if len(best) == self._keep else -inf
        taken = [it for it in taken if not it[0].is_finished and it[0].log_prob > to_beat]
        self.open, self.parents = [draft for draft, _ in taken], [parent for _, parent in taken]

    def result(self) -> list[Hypothesis]:
        """If every draft ran into a dead end, the likeliest place where one could have ended.

        Under fixLen the longest, as it comes nearest to the bytes that none could fill.
        """
        if self._ended:
            return self._best()
        ends = sorted((it for it in self._early_ends if it[0] > -inf), reverse=True)
        if self.brief.must_fill:
            ends.sort(key=lambda it: -it[1].words)
        for score, draft in ends:
            if ended := self._extended(draft, EOS_ID, PAD_ID, score):
                return [ended]
        return []

    def _best(self) -> list[Hypothesis]:
        return sorted(self._ended.values(), key=lambda draft: -draft.log_prob)[: self._keep]

    def _extended(
        self, draft: Hypothesis, word: int, place: int, score: float
    ) -> Hypothesis | None:
        return self.brief.draft((*draft.ids, word), (*draft.positions, place), score)


@torch.no_grad()
def beam_search(
    network: HeadlineModel,
    encoding: Encoding,
    sources: Tensor,
    briefs: Sequence[Constraints],
    config: DecodeConfig,
    limits: LengthMask,
    keep: int = 1,
) -> list[list[Hypothesis]]:
    """For each of (B, S) sources, the `keep` likeliest headlines found that meet its brief.

    A source leaves the batch once no open draft can beat those, whatever the other sources do.
    """
    device = network.device
    state = network.init_state(encoding, 1)
    beams = all_beams = [_Beam(brief, config.beam, keep) for brief in briefs]
    while True:
        previous = pad([[(EOS_ID, *d.ids)[-1] for d in beam.open] for beam in beams], device)
        step = network.step(encoding, state, previous, config.shortlist)
        if config.extractive:
            before = [[(EOS_ID, EOS_ID, *d.ids)[-2] for d in beam.open] for beam in beams]
            add_extractive_scores(
                step.log_probs, sources, pad(before, device), previous, config.extractive
            )
        limits.apply(step, sources, [(beam.brief, beam.open) for beam in beams])
        scores = [[draft.log_prob for draft in beam.open] for beam in beams]
        scores = [row + [-inf] * (previous.shape[1] - len(row)) for row in scores]
        totals = step.log_probs.add_(to_device(torch.tensor(scores), device)[..., None])
        ranked = _ranked(totals, step.attention, sources, config)
        for beam, found, ends in zip(beams, ranked, totals[..., EOS_ID].tolist(), strict=True):
            beam.advance(found, ends)

        kept = [row for row, beam in enumerate(beams) if beam.open]
        if not kept:
            return [beam.result() for beam in all_beams]
        state = step.state
        if len(kept) < len(beams):
            rows, beams = pad([kept], device)[0], [beams[row] for row in kept]
            encoding, state = select_batch(encoding, rows), select_batch(state, rows)
            sources = sources[rows]
        state = reorder_beam(state, pad([beam.parents for beam in beams], device).clamp(min=0))


def _ranked(
    totals: Tensor, attention: Tensor, sources: Tensor, config: DecodeConfig
) -> list[Iterator[Continuation]]:
    """Each source's continuations by their (B, K, V) totals. Most never need more than a few."""

    def best(rows: slice, count: int) -> list[list[Continuation]]:
        scores, chosen = topk(totals[rows].flatten(1), count)
        parents, words = chosen // totals.shape[2], chosen % totals.shape[2]
        [weights] = reorder_beam((attention[rows],), parents)
        places = align(words, weights, sources[rows], config.replace_unknown)
        lists = (part.tolist() for part in (scores, parents, words, places))
        return [list(zip(*row, strict=True)) for row in zip(*lists, strict=True)]

    def in_order(row: int, first: list[Continuation]) -> Iterator[Continuation]:
        yield from first
        seen = set(first)
        [more] = best(slice(row, row + 1), config.beam + _MOST_REFUSALS)
        yield from (continuation for continuation in more if continuation not in seen)

    spare = 0 if config.allow_repeats else config.beam
    return [in_order(*pair) for pair in enumerate(best(slice(None), config.beam + spare))]
