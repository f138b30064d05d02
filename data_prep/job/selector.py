"""The decisions that take the whole corpus: splits, overlap and duplicates.

They are made on 64-bit hashes, a batch at a time. A byte per pair stays in memory: its verdict.
Grouping near-duplicates and sorting dates take a few more for a while.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from data_prep.job.feedback import (
    best_of_group,
    needless_in_scoring,
    needless_in_training,
    rows_with_feedback,
    share_dates,
)
from data_prep.job.keys import KeyStore
from data_prep.job.near_duplicates import find_groups
from data_prep.job.plan import (
    TRAINED_ON,
    InputBatch,
    JobPlan,
)
from data_prep.job.time_split import cut_latest, moments
from nhg_core.corpus.format import (
    PARTS,
    SCORED,
    SPLITS,
)
from nhg_core.corpus.overlap import NO_HASHES, Hashes, from_bytes, is_among

HASHES_IN_MEMORY = 1_000_000

VERDICTS = (*PARTS, "test_overlap", "duplicate", "trained_on")
_TRAIN, _VALIDATION, _TEST, _UNLABELLED, _GATE, _TRUSTED, _OVERLAP, _DUPLICATE, _TRAINED_ON = range(
    len(VERDICTS)
)
_SCORED = [VERDICTS.index(part) for part in SCORED]
_HASH_RANGE = 2**64
_FEWEST_FOR_GATE, _MOST_FOR_GATE = 50, 10_000
_FEWEST_TESTS_TO_SHARE = 20  # with the gate
# More versions than this of one story are a formula that many stories share.
_MOST_VERSIONS, _MOST_VERSIONS_OF_ALL = 20, 0.02


class Selector:
    """Each pair's verdict, which is its split or a reason to drop it, and the rules for that."""

    def __init__(self, names: list[str], job: JobPlan, keys: KeyStore) -> None:
        self.job, self.keys = job, keys
        self.verdicts: dict[str, np.ndarray] = {}
        for name in names:
            table = job.scratch.get_table(f"keys/{name}")
            self.verdicts[name] = table["split"].to_numpy().copy()
            keys.add(name, table.drop_columns("split"))
        self._is_whole = NO_HASHES.astype(bool)  # by row, where the corpus has feedback
        self.since: str | None = None  # the first day of a test set that is held out by date
        self._twins = ["letters", "story"]  # the hashes that tell rows to be one article
        self.notes: list[str] = []
        self._trained_on = NO_HASHES
        if job.scratch.has(TRAINED_ON):
            self._trained_on = from_bytes(job.scratch.get(TRAINED_ON), "the starting model")

    def totals(self) -> dict[str, int]:
        counts = np.zeros(len(VERDICTS), dtype=np.int64)
        for verdicts in self.verdicts.values():
            counts += np.bincount(verdicts, minlength=len(VERDICTS))
        return dict(zip(VERDICTS, counts.tolist(), strict=True))

    def group_near_duplicates(self) -> int:
        """Give each group the source hash of its oldest row, and so one split for good.

        Returns how many rows repeat another, apart from exact copies.
        """
        keys = self.keys
        groups = find_groups(len(keys), lambda band: keys.blocks(f"band {band}"), keys.sketches)
        later = np.flatnonzero(groups != np.arange(len(keys), dtype=np.uint32))
        rows = np.union1d(later, groups[later])
        _, distinct = np.unique(keys.take("source", rows), return_index=True)
        roots, versions = np.unique(groups[rows[distinct]], return_counts=True)
        most = max(min(_MOST_VERSIONS, max(len(keys) // 4, 3)), _MOST_VERSIONS_OF_ALL * len(keys))
        rows = rows[~np.isin(groups[rows], roots[versions > most])]

        sources, dates = keys.take("source", rows), keys.take("date", rows)
        order = np.lexsort((rows, dates, dates == 0, groups[rows]))
        _, firsts, sizes = np.unique(groups[rows[order]], return_index=True, return_counts=True)
        sources[order] = np.repeat(sources[order[firsts]], sizes)
        keys.replace("source", rows, sources)
        self._twins.append("source")
        stories = keys.take("pair", rows) if "pair" in keys.columns else rows
        return max(len(np.unique(stories)) - len(sizes), 0)

    def unite_feedback(self) -> None:
        """Give the rows of an article with feedback one date, and the split that any has."""
        if "date" in self.keys.columns:
            share_dates(self.keys)
        owners = (self.job.raw.owner(InputBatch(name).input_shard) for name in self.verdicts)
        self._is_whole = np.concatenate(
            [
                np.isin(verdicts, _SCORED) & owner.policy.whole_test_sets
                for owner, verdicts in zip(owners, self.verdicts.values(), strict=True)
            ]
        )
        own = [PARTS.index(split) for split in SPLITS if split not in self.job.given]
        with self._feedback_rows() as (rows, verdicts):
            rows = rows[np.isin(verdicts[rows], own)]
            strictest = best_of_group([self.keys.take("letters", rows)], [-verdicts[rows]])
            verdicts[rows] = verdicts[rows[strictest]]

    def drop_repeated_feedback(self) -> None:
        """Keep all that training can learn from an article's rows, and the best one for scoring."""
        with self._feedback_rows() as (rows, verdicts):
            for part in _SCORED:
                scored = rows[verdicts[rows] == part]
                verdicts[scored[needless_in_scoring(self.keys, scored)]] = _DUPLICATE
            if self.job.raw.policy.drop_duplicates:
                learnt = rows[verdicts[rows] == _TRAIN]
                verdicts[learnt[needless_in_training(self.keys, learnt)]] = _DUPLICATE

    @contextmanager
    def _feedback_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows of articles with feedback, outside whole test sets, and verdicts to change."""
        rows, verdicts = rows_with_feedback(self.keys, "letters"), [*self.verdicts.values()]
        joined = np.concatenate(verdicts)
        yield rows[~self._is_whole[rows]], joined
        starts = np.cumsum([len(batch) for batch in verdicts[:-1]], dtype=int)
        self.verdicts = dict(zip(self.verdicts, np.split(joined, starts), strict=True))

    def count_kept(self, column: str) -> int:
        """How many kept pairs have a key in this column."""
        if column not in self.keys.columns:
            return 0
        return sum(int(np.count_nonzero(keys[v < _OVERLAP])) for v, keys in self._scan(column))

    def hold_out(self) -> list[str]:
        """Give a missing test split the latest dates, or else the lowest source hashes.

        A missing validation split takes the highest hashes.
        """
        totals = self.totals()
        own = [split for split in SPLITS if split not in self.job.given]
        if not totals["train"]:
            if not (self.job.holdout and any(totals[split] for split in own)):
                return []
            given = " and ".join(split for split in own if totals[split])
            self.notes.append(
                f"the input has {given} pairs but no training pairs, so they are split afresh: "
                "scores on this corpus are not comparable with published ones"
            )
            for verdicts in self.verdicts.values():
                verdicts[np.isin(verdicts, [PARTS.index(split) for split in own])] = _TRAIN
            totals = self.totals()
        missing = [split for split in own if not totals[split]]
        if not missing:
            return []
        self.drop_overlap()  # or the twin of a given test pair could be held out to validate
        is_by_date = "test" in missing and self.job.by_date and self._hold_out_latest()
        by_hash = [split for split in missing if not (is_by_date and split == "test")]
        # With a gate, validation has every other hash, so its band is twice as wide.
        band = self.job.validation_share * (2 if self.job.gate else 1)
        last_test = int(self.job.test_share * _HASH_RANGE)
        first_validation = _HASH_RANGE - 1 - int(band * _HASH_RANGE)
        if self.job.holdout:
            last_test, first_validation = self._widen(last_test, first_validation, by_hash)
        for verdicts, hashes in self._scan("source"):
            if "test" in by_hash:
                verdicts[(verdicts == _TRAIN) & (hashes <= last_test)] = _TEST
            if "validation" in missing:
                is_chosen = (hashes >= first_validation) & ~self._is_for_gate(hashes)
                verdicts[(verdicts == _TRAIN) & is_chosen] = _VALIDATION
        return missing

    def _hold_out_latest(self) -> bool:
        """Make the newest training pairs the test split, unless their dates do not allow it."""
        total = self.totals()["train"]
        wanted = max(round(self.job.test_share * total), self.job.holdout)
        if not (wanted and "date" in self.keys.columns):
            return False

        def times(name: str) -> Hashes:
            return moments(self.keys.get(name, "date"), self.keys.get(name, "source"))

        rows = np.concatenate([times(name)[v == _TRAIN] for name, v in self.verdicts.items()])
        cut = cut_latest(rows, wanted, np.datetime64("now"))
        del rows
        if isinstance(cut, str):
            self.notes.append(f"{cut}, so the test set is chosen at random")
            return False
        before = {name: verdicts.copy() for name, verdicts in self.verdicts.items()}
        for name, verdicts in self.verdicts.items():
            is_latest = (times(name) >= cut.first) & (times(name) <= cut.last)
            verdicts[(verdicts == _TRAIN) & is_latest] = _TEST
        latest = self.totals()["test"]
        # A story is as old as its first version, which earlier models may have learnt from.
        for column in self._twins:
            self._drop_repeats(column)
        if 2 * self.totals()["test"] < latest:
            self.verdicts = before
            self.notes.append(
                "most of the latest articles repeat earlier ones, "
                "so the test set is chosen at random"
            )
            return False
        if cut.ignored:
            self.notes.append(
                f"{cut.ignored:,} of {total:,} pairs have no usable date, so none of them is tested"
            )
        self.since = cut.since
        return True

    def _drop_repeats(self, column: str) -> None:
        """Drop test rows that share a hash with a training row, holding only the former's."""
        tested = self._hashes_of(column, [_TEST])
        repeated = [h[(v == _TRAIN) & is_among(h, tested)] for v, h in self._scan(column)]
        known = np.unique(np.concatenate(repeated))
        for verdicts, hashes in self._scan(column):
            verdicts[(verdicts == _TEST) & is_among(hashes, known)] = _OVERLAP

    def hold_out_for_gate(self) -> None:
        """Give the gate the training pairs with the highest odd hashes, as many as validate.

        It takes its share of the latest dates too, so that it always judges on the newest articles,
        and keeps them when the test set moves on.
        """
        self.drop_overlap()
        totals = self.totals()
        wanted = int(self.job.validation_share * sum(totals[split] for split in SPLITS))
        wanted = max(wanted, min(_FEWEST_FOR_GATE, totals["train"] // 5))
        if not (wanted := min(wanted, _MOST_FOR_GATE, totals["train"] // 3)):
            return
        shares_test = self.since and totals["test"] >= _FEWEST_TESTS_TO_SHARE
        highest, takes = NO_HASHES, [_TRAIN, _TEST] if shares_test else [_TRAIN]
        for verdicts, hashes in self._scan("source"):
            offered = hashes[np.isin(verdicts, takes) & self._is_for_gate(hashes)]
            highest = np.unique(np.concatenate([highest, offered]))[-wanted:]
        if self.job.near_duplicates:  # one hash then stands for several articles
            highest = self._last_filling(highest, wanted)
        for name, verdicts, is_learnt in self._scan_learnt():
            is_chosen = is_among(self.keys.get(name, "source"), highest)
            verdicts[np.isin(verdicts, takes) & is_chosen & ~is_learnt] = _GATE

    def _last_filling(self, sources: Hashes, wanted: int) -> Hashes:
        """As many of the last of these sorted hashes as it takes to have `wanted` articles."""
        blocks = [
            np.stack([hashes, letters], axis=1)[is_among(hashes, sources)]
            for hashes, letters in zip(*map(self.keys.blocks, ("source", "letters")), strict=True)
        ]
        _, articles = np.unique(np.unique(np.concatenate(blocks), axis=0)[:, 0], return_counts=True)
        return sources[-1 - int(np.searchsorted(np.cumsum(articles[::-1]), wanted)) :]

    def _is_for_gate(self, hashes: Hashes) -> np.ndarray:
        """Which hashes the gate may take. Parity keeps a pair from ever validating as well."""
        return np.asarray((hashes % 2 == 1) & self.job.gate)

    def _widen(self, last_test: int, first_validation: int, missing: list[str]) -> tuple[int, int]:
        """Stretch a share that holds no pair as far as the nearest one."""
        lowest, highest = _HASH_RANGE, 0
        for verdicts, hashes in self._scan("source"):
            training = hashes[verdicts == _TRAIN]
            lowest = min(lowest, int(training.min(initial=_HASH_RANGE - 1)))
            highest = max(highest, int(training[~self._is_for_gate(training)].max(initial=0)))
        for split, is_empty in (
            ("validation", highest < first_validation),
            ("test", lowest > last_test),
        ):
            if is_empty and split in missing:
                self.notes.append(
                    f"the {split} share of so few pairs is empty, so it borrows one, "
                    "which may return to training when the input grows"
                )
        return max(last_test, lowest), min(first_validation, highest)

    def drop_trained_on(self) -> None:
        """Drop the pairs to be scored that the starting model has learnt from."""
        for _, verdicts, is_learnt in self._scan_learnt() if self._trained_on.size else ():
            verdicts[np.isin(verdicts, _SCORED) & is_learnt] = _TRAINED_ON

    def _scan_learnt(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each batch, with which rows the starting model has learnt, in any of their versions."""
        learnt = {name: is_among(self._articles(name), self._trained_on) for name in self.verdicts}
        if self.job.near_duplicates:
            groups = [self.keys.get(name, "source")[mask] for name, mask in learnt.items()]
            known = np.unique(np.concatenate([NO_HASHES, *groups]))
            learnt = {name: is_among(self.keys.get(name, "source"), known) for name in learnt}
        return ((name, self.verdicts[name], mask) for name, mask in learnt.items())

    def drop_overlap(self) -> None:
        """Drop training pairs and unlabelled articles that recur among the pairs to be scored."""
        headlines = ["headline"] if self.job.raw.policy.headlines_overlap else []
        for column in (*self._twins, *headlines):
            learnt = [_TRAIN, _UNLABELLED] if column == "letters" else [_TRAIN]
            self._drop_twins(column, among=learnt, of=_SCORED)

    def drop_tested_from_validation(self) -> None:
        """Drop validation pairs that are test pairs too, since validation chooses the model."""
        for column in self._twins:
            self._drop_twins(column, among=[_VALIDATION], of=[_TEST])

    def _drop_twins(self, column: str, among: list[int], of: list[int]) -> None:
        """Drop rows with a verdict `among` those that share a hash with a row `of` the others."""
        known = self._hashes_of(column, of)
        for verdicts, hashes in self._scan(column) if known.size else ():
            verdicts[np.isin(verdicts, among) & is_among(hashes, known)] = _OVERLAP

    def _hashes_of(self, column: str, of: list[int]) -> Hashes:
        kept = [hashes[np.isin(verdicts, of)] for verdicts, hashes in self._scan(column)]
        return np.unique(np.concatenate([NO_HASHES, *kept]))

    def drop_duplicates(self) -> None:
        """Keep the first of equal pairs without feedback, a residue of the hashes at a time."""
        whole = [PARTS.index(split) for split in self.job.given]
        passes = 1 + sum(map(len, self.verdicts.values())) // HASHES_IN_MEMORY
        for residue in range(passes):
            seen = np.empty(0, np.uint64)  # sorted
            scan = zip(self._scan("pair"), self.keys.blocks("chosen"), strict=True)
            for (verdicts, hashes), chosen in scan:
                is_open = (verdicts < _OVERLAP) & ~np.isin(verdicts, whole) & (chosen == 0)
                rows = np.flatnonzero(is_open & (hashes % passes == residue))
                distinct, first = np.unique(hashes[rows], return_index=True)
                positions = np.searchsorted(seen, distinct)
                is_new = positions == np.searchsorted(seen, distinct, side="right")
                verdicts[np.delete(rows, first[is_new])] = _DUPLICATE
                seen = np.insert(seen, positions[is_new], distinct[is_new])

    def _scan(self, column: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for name, verdicts in self.verdicts.items():
            yield verdicts, self.keys.get(name, column)

    def _articles(self, name: str) -> Hashes:
        return np.stack([self.keys.get(name, "letters"), self.keys.get(name, "story")], axis=1)
