"""Batched beam search under constraints.

The network's tensors are on its device. The beam is in arrays on the host, and each step brings
over only the likeliest continuations, so it waits for a GPU once. `tests/plain_search.py` has the
same search as plain loops.

B sources that are still being searched, S source ids, K hypotheses per source, V output ids,
R some of the B sources, C ranked continuations per source, N hypotheses or candidates in all.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nhg_core.decoding.constraints import (
    Beam,
    Candidates,
    Constraint,
    ConstraintState,
    Hypothesis,
    SearchRequest,
    StepScores,
)
from nhg_core.decoding.continuations import Continuations, Ranking
from nhg_core.decoding.length_mask import LengthMask
from nhg_core.decoding.mert import add_extractive_scores
from nhg_core.decoding.reply_spelling import speller_for
from nhg_core.decoding.spelling import Speller, Spelling
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import Encoding, HeadlineModel, reorder_beam, select_batch, to_device
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, PAD_ID
from nhg_core.pausing import pause_point

_MOST_REFUSALS = 300  # continuations that constraints may turn down at one step, for one source
_NATS_BEHIND = 10.0  # the likeliest end, beyond which a search for every end gives a hypothesis up
_UNREAD_WORD = Spelling(added_words=1)


@torch.no_grad()
def beam_search(
    network: HeadlineModel,
    encoding: Encoding,
    sources: Tensor,
    requests: Sequence[SearchRequest],
    config: DecodeConfig,
    length_mask: LengthMask,
    n_best: int = 1,
    constraints: Sequence[Constraint] = (),
    speller: Speller | None = None,
) -> list[list[Hypothesis]]:
    """Find, for each of (B, S) sources, the `n_best` likeliest headlines that are allowed.

    A hypothesis finishes when its end mark is among the `config.beam` best continuations. A source
    leaves the batch once no open hypothesis can beat its `n_best`, whatever the other sources do.
    """
    device = network.device
    search = _Search(requests, config, length_mask, n_best, constraints, speller)
    state = network.init_state(encoding, 1)
    while True:
        pause_point()
        previous = search.last_ids(1, device)
        step = network.step(encoding, state, previous, config.shortlist)
        if config.extractive:
            before = search.last_ids(2, device)
            add_extractive_scores(step.log_probs, sources, before, previous, config.extractive)
        if not (moves := search.step(StepScores(step.log_probs, step.attention, sources))):
            return search.results()
        kept, parents = moves
        state = step.state
        if len(kept) < sources.shape[0]:
            rows = to_device(torch.from_numpy(kept), device)
            encoding, state = select_batch(encoding, rows), select_batch(state, rows)
            sources = sources[rows]
        state = reorder_beam(state, parents)


class _Frame(NamedTuple):
    """The search as it stands before one step."""

    numbers: np.ndarray  # (B,) each source's index in the whole batch
    beam: Beam
    states: list[ConstraintState]  # one for each constraint


class _Search:
    """The beam, the constraints' states and the finished hypotheses of one batch."""

    def __init__(
        self,
        requests: Sequence[SearchRequest],
        config: DecodeConfig,
        length_mask: LengthMask,
        n_best: int,
        constraints: Sequence[Constraint],
        speller: Speller | None,
    ) -> None:
        vocabulary, count = requests[0].vocabulary, len(requests)
        self._config, self._n_best, self._length_mask = config, n_best, length_mask
        # The length mask comes last, so that the others see what the network itself would write.
        self._constraints = [*constraints, length_mask]
        self._speller = speller or speller_for(vocabulary)
        self._needs_text = bool(constraints or config.max_bytes or vocabulary.is_subword)
        self._ends_at_max_bytes = np.array([request.ends_at_max_bytes for request in requests])
        self._must_fill = np.array([request.must_fill for request in requests])
        self._keeps_every_end = all(request.keeps_every_end for request in requests)
        self._may_cut = bool(self._ends_at_max_bytes.any())
        # How far down a source's continuations the search looks at first, and at most.
        self._first_ranks = config.beam * (1 if config.allow_repeats else 2)
        self._most_ranks = config.beam + _MOST_REFUSALS

        rows, zeros = np.arange(count), np.zeros(count, np.int64)
        no_ids, log_probs = np.zeros((count, 0), np.int64), np.zeros(count, np.float32)
        spellings = [Spelling()] * count
        beam = Beam([*requests], 1, rows, zeros, no_ids, no_ids, log_probs, zeros, zeros, spellings)
        states = [constraint.start(requests) for constraint in self._constraints]
        self._frame = _Frame(rows, beam, states)
        self._history: list[tuple[_Frame, np.ndarray]] = []  # with the (N,) scores of ending there
        self._finished: list[dict[str, Hypothesis]] = [{} for _ in requests]  # by text
        self._to_beat = np.full(count, -inf, np.float32)  # the score of each source's n-th best

    def last_ids(self, back: int, device: torch.device) -> Tensor:
        """(B, K) ids from `back` steps ago: EOS_ID before the start, and PAD_ID where unused."""
        beam = self._frame.beam
        has_begun = back <= beam.ids.shape[1]
        ids = beam.ids[:, -back] if has_begun else np.full_like(beam.columns, EOS_ID)
        return beam.grid(ids, PAD_ID, device)

    def step(self, scores: StepScores) -> tuple[np.ndarray, Tensor] | None:
        """Extend the beam by one id. Return None if the search is over.

        Otherwise return the (B',) rows that stay in the batch, and their (B', K') back-pointers.
        """
        numbers, beam, _ = self._frame
        continuations = self._continuations(scores)
        end_scores = continuations.end_scores
        self._history.append((self._frame, end_scores))
        if self._keeps_every_end:
            is_viable = end_scores > self._to_beat[numbers[beam.rows]]
            if is_viable.any():
                self._keep_finished(self._ended(self._frame, is_viable.nonzero()[0], end_scores))

        banks = continuations.banks
        parts = [part for bank in banks for part in self._best_allowed(continuations, bank)]
        if not parts:
            return None
        taken = Candidates(*map(_concatenate, zip(*parts, strict=True)))
        is_finished = taken.ids == EOS_ID
        if is_finished.any():
            self._keep_finished(_select(taken, is_finished.nonzero()[0]))
        is_open = ~is_finished & (taken.log_probs > self._to_beat[numbers[taken.rows]])
        order = taken.rows.argsort(kind="stable")
        order = order[is_open[order]]
        return self._advance(_select(taken, order), scores.sources.device) if len(order) else None

    def results(self) -> list[list[Hypothesis]]:
        """Each source's finished hypotheses, best first."""
        early = {} if all(self._finished) else self._early_ends()
        results = [self._best(n) or early.get(n, []) for n in range(len(self._finished))]
        behind = _NATS_BEHIND if self._keeps_every_end else inf
        return [[h for h in best if h.log_prob > best[0].log_prob - behind] for best in results]

    def _continuations(self, scores: StepScores) -> Continuations:
        """The device's part of a step: mask the ids, add each hypothesis's score, and rank."""
        (_, beam, states), log_probs = self._frame, scores.log_probs
        progress, is_required = self._requirements(log_probs)
        self._length_mask.end_at_line_breaks(beam, log_probs)
        self._length_mask.keep_words_whole(beam, scores, is_required)
        for constraint, state in zip(self._constraints, states, strict=True):
            constraint.mask_vocabulary(state, beam, scores)
        log_probs.add_(beam.grid(beam.log_probs[:, None], -inf, log_probs.device))
        # A GPU ranks many sooner than the host could ask again, and banks are too big to keep.
        ranks_once = is_required is not None or (self._needs_text and not log_probs.is_cpu)
        fetched = max(self._first_ranks, self._most_ranks) if ranks_once else self._first_ranks
        return Continuations(beam, scores, self._banks(log_probs, progress, is_required), fetched)

    def _requirements(self, log_probs: Tensor) -> tuple[np.ndarray, Tensor] | tuple[None, None]:
        """Each hypothesis's (N,) progress, and (B, K, V) whether an id would add to it."""
        _, beam, states = self._frame
        asked = (c.require(state) for c, state in zip(self._constraints, states, strict=True))
        if not (requirements := [requirement for requirement in asked if requirement]):
            return None, None
        progress, next_ids = zip(*requirements, strict=True)
        ids = beam.grid(np.hstack(next_ids), PAD_ID, log_probs.device)  # (B, K, W)
        size = log_probs.shape[2]
        is_required = ids.new_zeros((*ids.shape[:2], size + 1), dtype=torch.bool)
        is_required.scatter_(2, ids.masked_fill(ids == PAD_ID, size), True)
        return np.sum(progress, axis=0), is_required[..., :size]

    def _banks(
        self, totals: Tensor, progress: np.ndarray | None, is_required: Tensor | None
    ) -> Iterator[Tensor]:
        """Split (B, K, V) totals into groups that each get a whole beam. Usually there is one."""
        if progress is None or is_required is None:
            yield totals
            return
        for level in np.unique(progress):
            is_other = self._frame.beam.grid(progress != level, True, totals.device)[..., None]
            yield totals.masked_fill(is_other | is_required, -inf)
            yield totals.masked_fill(is_other | ~is_required, -inf)

    def _best_allowed(self, continuations: Continuations, bank: int) -> Iterator[Candidates]:
        """Each source's `beam` best continuations that are allowed, in parts, best first."""
        rows = np.arange(len(self._frame.numbers))
        needed = np.full(len(rows), self._config.beam)
        first = continuations.ranking(bank, rows, self._first_ranks)
        is_viable = self._is_viable(first)
        yield from self._judge_in_order(continuations, first, is_viable, needed)

        rows = rows[(needed > 0) & is_viable[:, -1]]
        if len(rows):
            more = continuations.ranking(bank, rows, self._most_ranks)
            is_same = more.ids[..., None] == first.ids[rows, None]
            is_same &= more.parents[..., None] == first.parents[rows, None]
            is_viable = self._is_viable(more) & ~is_same.any(axis=-1)
            yield from self._judge_in_order(continuations, more, is_viable, needed[rows])

    def _is_viable(self, ranking: Ranking) -> np.ndarray:
        """(R, C) whether a continuation could still be one of its source's `n_best`."""
        # An end mark that takes a word's place has a score of its own, which may be higher.
        floor = -inf if self._may_cut else self._to_beat[self._frame.numbers[ranking.rows], None]
        # NaN, as a diverged network gives, ranks first and rules out all that follow it.
        return np.logical_and.accumulate(ranking.log_probs > floor, axis=1)

    def _judge_in_order(
        self,
        continuations: Continuations,
        ranking: Ranking,
        is_viable: np.ndarray,
        needed: np.ndarray,
    ) -> Iterator[Candidates]:
        """Yield each source's first `needed` allowed continuations, counting `needed` down.

        Spelling is the dearest part of a search, so each round judges only a few more.
        """
        frame, factor = self._frame, 1
        must_fill = self._must_fill[frame.numbers[ranking.rows], None]
        is_left = is_viable & ~(must_fill & (ranking.ids == EOS_ID))
        while (is_due := is_left & (is_left.cumsum(axis=1) <= factor * needed[:, None])).any():
            parents, ids = ranking.parents[is_due], ranking.ids[is_due]
            positions = continuations.positions(parents, ids, self._config.replace_unknown)
            candidates = self._extend(frame, parents, ids, positions, ranking.log_probs[is_due])
            if self._may_cut:
                candidates = self._end_overflowing(candidates, continuations.end_scores)
            is_taken = is_due.copy()
            is_taken[is_due] = self._is_allowed(frame, candidates)
            is_taken &= is_taken.cumsum(axis=1) <= needed[:, None]
            needed -= is_taken.sum(axis=1)
            yield _select(candidates, is_taken[is_due].nonzero()[0])
            is_left, factor = is_left & ~is_due, 2 * factor

    def _extend(
        self,
        frame: _Frame,
        parents: np.ndarray,
        ids: np.ndarray,
        positions: np.ndarray,
        log_probs: np.ndarray,
    ) -> Candidates:
        """Spell and count the hypotheses that add (N,) `ids` to (N,) `parents`."""
        beam, speller = frame.beam, self._speller
        rows, spellings = beam.rows[parents], []
        lists = (part.tolist() for part in (rows, parents, ids, positions))
        for row, parent, token_id, position in zip(*lists, strict=True):
            source = beam.requests[row].source
            if token_id == EOS_ID:
                prefix = beam.ids[parent].tolist(), beam.positions[parent].tolist()
                counts = int(beam.words[parent]), int(beam.sizes[parent])
                spellings.append(speller.finish(*prefix, source, *counts))
            elif self._needs_text:
                spellings.append(speller.extend(beam.spellings[parent], token_id, position, source))
            else:
                spellings.append(_UNREAD_WORD)
        words = beam.words[parents] + [spelling.added_words for spelling in spellings]
        sizes = beam.sizes[parents] + [spelling.added_bytes for spelling in spellings]
        return Candidates(rows, parents, ids, positions, log_probs, words, sizes, spellings)

    def _end_overflowing(self, candidates: Candidates, end_scores: np.ndarray) -> Candidates:
        """fixLen and fixRng: the end mark takes the place of a new word that passes `max_bytes`."""
        (numbers, beam, _), parents = self._frame, candidates.parents
        assert self._config.max_bytes is not None
        is_cut = self._ends_at_max_bytes[numbers[candidates.rows]] & (candidates.ids != EOS_ID)
        is_cut &= (candidates.sizes > self._config.max_bytes) & (
            candidates.words > beam.words[parents]
        )
        if not is_cut.any():
            return candidates
        ids = np.where(is_cut, EOS_ID, candidates.ids)
        positions = np.where(is_cut, NO_POSITION, candidates.positions)
        log_probs = np.where(is_cut, end_scores[parents], candidates.log_probs)
        return self._extend(self._frame, parents, ids, positions, log_probs)

    def _is_allowed(self, frame: _Frame, candidates: Candidates) -> np.ndarray:
        masks = [
            constraint.mask(_take(state, candidates.parents), candidates)
            for constraint, state in zip(self._constraints, frame.states, strict=True)
        ]
        return np.logical_and.reduce(masks)

    def _advance(self, taken: Candidates, device: torch.device) -> tuple[np.ndarray, Tensor]:
        """Make the beam of these candidates, which are in the order of their sources."""
        numbers, old, states = self._frame
        kept = np.bincount(taken.rows).nonzero()[0]
        rows = kept.searchsorted(taken.rows)
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        beam = Beam(
            _take(old.requests, kept),
            int(columns.max()) + 1,
            rows,
            columns,
            *_paths(old, taken),
            taken.log_probs,
            taken.words,
            taken.sizes,
            taken.spellings,
        )
        states = [
            constraint.advance(_take(state, taken.parents), taken)
            for constraint, state in zip(self._constraints, states, strict=True)
        ]
        self._frame = _Frame(numbers[kept], beam, states)
        return kept, beam.grid(old.columns[taken.parents], 0, device)

    def _keep_finished(self, finished: Candidates) -> None:
        """Of the hypotheses that print alike, a source keeps the likeliest."""
        for number, hypothesis in _hypotheses(self._frame, finished):
            same = self._finished[number].get(hypothesis.text)
            if hypothesis.log_prob > (same.log_prob if same else -inf):
                self._finished[number][hypothesis.text] = hypothesis
                if len(self._finished[number]) >= self._n_best:
                    self._raise_bar(number, self._best(number)[-1].log_prob)
                if self._keeps_every_end:
                    self._raise_bar(number, hypothesis.log_prob - _NATS_BEHIND)

    def _raise_bar(self, number: int, log_prob: float) -> None:
        self._to_beat[number] = max(self._to_beat[number], log_prob)

    def _best(self, number: int) -> list[Hypothesis]:
        finished = self._finished[number].values()
        return sorted(finished, key=lambda hypothesis: -hypothesis.log_prob)[: self._n_best]

    def _ended(self, frame: _Frame, parents: np.ndarray, end_scores: np.ndarray) -> Candidates:
        """Those of some hypotheses that are allowed to end where they are, with the end mark."""
        marks = np.full_like(parents, EOS_ID), np.full_like(parents, NO_POSITION)
        ended = self._extend(frame, parents, *marks, end_scores[parents])
        return _select(ended, self._is_allowed(frame, ended).nonzero()[0])

    def _early_ends(self) -> dict[int, list[Hypothesis]]:
        """For each source whose hypotheses all ran into dead ends, the likeliest that could end.

        Under fixLen the longest, as it comes nearest to the bytes that none could fill.
        """
        has_none = np.array([not finished for finished in self._finished])
        ends: dict[int, list[tuple[int, float, Hypothesis]]] = {}
        for frame, end_scores in self._history:
            parents = np.flatnonzero(has_none[frame.numbers[frame.beam.rows]] & (end_scores > -inf))
            if not len(parents):
                continue
            ended = self._ended(frame, parents, end_scores)
            lengths = (ended.words * self._must_fill[frame.numbers[ended.rows]]).tolist()
            for length, (number, end) in zip(lengths, _hypotheses(frame, ended), strict=True):
                ends.setdefault(number, []).append((length, end.log_prob, end))
        return {number: [max(options)[-1]] for number, options in ends.items()}


def _paths(beam: Beam, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """The (N, T + 1) ids of whole candidates, and their positions in the source."""
    return (
        np.concatenate([beam.ids[candidates.parents], candidates.ids[:, None]], axis=1),
        np.concatenate([beam.positions[candidates.parents], candidates.positions[:, None]], axis=1),
    )


def _hypotheses(frame: _Frame, finished: Candidates) -> Iterator[tuple[int, Hypothesis]]:
    """Each finished candidate as a `Hypothesis`, with the number of its source."""
    arrays = finished.rows, *_paths(frame.beam, finished), finished.log_probs
    lists = (array.tolist() for array in arrays)
    for spelling, row, ids, positions, log_prob in zip(finished.spellings, *lists, strict=True):
        source = frame.beam.requests[row].source
        hypothesis = Hypothesis(tuple(ids), tuple(positions), log_prob, spelling.recent, source)
        yield int(frame.numbers[row]), hypothesis


def _take(values: Any, indices: np.ndarray) -> Any:
    """The chosen entries of an array or a list. None stays None."""
    if isinstance(values, list):
        return [values[index] for index in indices.tolist()]
    return None if values is None else values[indices]


def _select(candidates: Candidates, indices: np.ndarray) -> Candidates:
    return Candidates(*[_take(field, indices) for field in candidates])


def _concatenate(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], list):
        return [entry for part in parts for entry in part]
    return np.concatenate(parts)
