"""The decisions that take the whole corpus: splits, overlap and duplicates.

They are made on 64-bit hashes, a batch at a time. A byte per pair stays in memory: its verdict.
The hashes are fetched once, and read again from this worker's temporary folder.
"""

from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from pydantic import BaseModel

from data_prep.job.plan import MAX_LOGGED_FAULTS, TRAINED_ON, InputBatch, JobPlan, OutputShard
from nhg_core.corpus.format import PARTS, SCORED, SPLITS, UNLABELLED, Counts, FileCounts
from nhg_core.corpus.overlap import NO_HASHES, Hashes, from_bytes, is_among
from nhg_core.errors import InputError

SELECTION = "selection.json"
SHARD_ROWS = 100_000
HASHES_IN_MEMORY = 1_000_000
_KEY_BYTES_IN_MEMORY = 16 << 20

_VERDICTS = (*PARTS, "test_overlap", "duplicate", "trained_on")
_TRAIN, _VALIDATION, _TEST, _UNLABELLED, _GATE, _TRUSTED, _OVERLAP, _DUPLICATE, _TRAINED_ON = range(
    len(_VERDICTS)
)
_SCORED = [_VERDICTS.index(part) for part in SCORED]
_HASH_RANGE = 2**64
_FEWEST_FOR_GATE, _MOST_FOR_GATE = 50, 10_000
_STRAY_ROWS = 2  # that may be malformed in a file of any size


class Selection(BaseModel):
    """What the step `select` reports to the launcher."""

    counts: Counts
    files: list[FileCounts]
    held_out: list[str]
    notes: list[str]  # for the log
    first_malformed: dict[int, str]  # a location, by the index of the input shard


def select(batches: list[InputBatch], job: JobPlan) -> Iterator[OutputShard]:
    """Store each pair's verdict and the counts, and yield the corpus's output shards."""
    batches = sorted(batches, key=lambda batch: batch.name)
    with SpooledTemporaryFile(_KEY_BYTES_IN_MEMORY) as spool:
        selector = _Selector([batch.name for batch in batches], job, spool)
        held_out = selector.hold_out() if job.holdout or job.raw.policy.always_hold_out else []
        if job.gate and not selector.totals()["gate"]:
            selector.hold_out_for_gate()
        selector.drop_trained_on()
        selector.drop_overlap()
        selector.drop_tested_from_validation()
        if job.raw.policy.drop_duplicates:
            selector.drop_duplicates()

    totals = selector.totals()
    dropped = Counter({reason: totals[reason] for reason in _VERDICTS[len(PARTS) :]})
    for batch in batches:
        dropped.update(batch.dropped)
    counts = Counts(
        read=sum(batch.read for batch in batches),
        kept={part: totals[part] for part in PARTS if part in SPLITS or totals[part]},
        dropped=dict(sorted((+dropped).items())),
    )
    faults = [(batch.input_shard, fault) for batch in batches for fault in batch.faults]
    selection = Selection(
        counts=counts,
        files=_file_counts(batches, job),
        held_out=held_out,
        notes=[f"dropped {fault}" for _, fault in faults[:MAX_LOGGED_FAULTS]] + selector.notes,
        first_malformed={
            index: fault.removesuffix(" (malformed)")
            for index, fault in reversed(faults)
            if fault.endswith("(malformed)")
        },
    )
    job.scratch.put(SELECTION, selection.model_dump_json().encode())
    for name, verdicts in selector.verdicts.items():
        job.scratch.put(f"verdicts/{name}", verdicts.tobytes())
    for split in PARTS:
        yield from _output_shards(split, selector.verdicts)


def _file_counts(batches: list[InputBatch], job: JobPlan) -> list[FileCounts]:
    raw = job.raw
    files = [
        FileCounts(
            name=job.stored_name(raw.name(shard)), read=0, dropped={}, revision=raw.revision(shard)
        )
        for shard in raw.input_shards
    ]
    for batch in batches:
        file = files[batch.input_shard]
        file.read += batch.read
        file.dropped = dict(sorted((Counter(file.dropped) + Counter(batch.dropped)).items()))
    return files


def chosen_rows(batch: str, split: str, job: JobPlan) -> np.ndarray:
    """A mask of the batch's pairs that go to `split`."""
    verdicts = np.frombuffer(job.scratch.get(f"verdicts/{batch}"), dtype=np.int8)
    return np.asarray(verdicts == PARTS.index(split))


class _Selector:
    """Each pair's verdict, which is its split or a reason to drop it, and the rules for that."""

    def __init__(self, names: list[str], job: JobPlan, spool: IO[bytes]) -> None:
        self.job = job
        self.verdicts: dict[str, np.ndarray] = {}
        self._spool = spool
        self._offsets: dict[tuple[str, str], int] = {}  # in the spool, by batch and column
        for name in names:
            keys = job.scratch.get_table(f"keys/{name}")
            self.verdicts[name] = keys["split"].to_numpy().copy()
            for column in set(keys.column_names) - {"split"}:
                self._offsets[name, column] = spool.tell()
                spool.write(keys[column].to_numpy().astype(np.uint64).tobytes())
        self.notes: list[str] = []
        self._trained_on = NO_HASHES
        if job.scratch.has(TRAINED_ON):
            self._trained_on = from_bytes(job.scratch.get(TRAINED_ON), "the starting model")

    def totals(self) -> dict[str, int]:
        counts = np.zeros(len(_VERDICTS), dtype=np.int64)
        for verdicts in self.verdicts.values():
            counts += np.bincount(verdicts, minlength=len(_VERDICTS))
        return dict(zip(_VERDICTS, counts.tolist(), strict=True))

    def hold_out(self) -> list[str]:
        """Give the lowest source hashes to a missing test split, and the highest to validation."""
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
        # With a gate, validation has every other hash, so its band is twice as wide.
        band = self.job.validation_share * (2 if self.job.gate else 1)
        last_test = int(self.job.test_share * _HASH_RANGE)
        first_validation = _HASH_RANGE - 1 - int(band * _HASH_RANGE)
        if self.job.holdout:
            last_test, first_validation = self._widen(last_test, first_validation, missing)
        for verdicts, hashes in self._scan("source"):
            if "test" in missing:
                verdicts[(verdicts == _TRAIN) & (hashes <= last_test)] = _TEST
            if "validation" in missing:
                is_chosen = (hashes >= first_validation) & ~self._is_for_gate(hashes)
                verdicts[(verdicts == _TRAIN) & is_chosen] = _VALIDATION
        return missing

    def hold_out_for_gate(self) -> None:
        """Give the gate the training pairs with the highest odd hashes, as many as validate."""
        self.drop_overlap()
        totals = self.totals()
        wanted = int(self.job.validation_share * sum(totals[split] for split in SPLITS))
        wanted = max(wanted, min(_FEWEST_FOR_GATE, totals["train"] // 5))
        if not (wanted := min(wanted, _MOST_FOR_GATE, totals["train"] // 3)):
            return
        highest = NO_HASHES
        for verdicts, hashes in self._scan("source"):
            offered = hashes[(verdicts == _TRAIN) & self._is_for_gate(hashes)]
            highest = np.unique(np.concatenate([highest, offered]))[-wanted:]
        for name, verdicts in self.verdicts.items():
            is_new = ~is_among(self._articles(name), self._trained_on)
            is_chosen = is_among(self._column(name, "source"), highest)
            verdicts[(verdicts == _TRAIN) & is_chosen & is_new] = _GATE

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
        for name, verdicts in self.verdicts.items() if self._trained_on.size else ():
            is_known = is_among(self._articles(name), self._trained_on)
            verdicts[np.isin(verdicts, _SCORED) & is_known] = _TRAINED_ON

    def drop_overlap(self) -> None:
        """Drop training pairs and unlabelled articles that recur among the pairs to be scored."""
        headlines = ["headline"] if self.job.raw.policy.headlines_overlap else []
        for column in ("letters", "story", *headlines):
            learnt = [_TRAIN, _UNLABELLED] if column == "letters" else [_TRAIN]
            self._drop_twins(column, among=learnt, of=_SCORED)

    def drop_tested_from_validation(self) -> None:
        """Drop validation pairs that are test pairs too, since validation chooses the model."""
        for column in ("letters", "story"):
            self._drop_twins(column, among=[_VALIDATION], of=[_TEST])

    def _drop_twins(self, column: str, among: list[int], of: list[int]) -> None:
        """Drop rows with a verdict `among` those that share a hash with a row `of` the others."""
        kept = [hashes[np.isin(verdicts, of)] for verdicts, hashes in self._scan(column)]
        known = np.unique(np.concatenate([NO_HASHES, *kept]))
        for verdicts, hashes in self._scan(column) if known.size else ():
            verdicts[np.isin(verdicts, among) & is_among(hashes, known)] = _OVERLAP

    def drop_duplicates(self) -> None:
        """Keep the first of equal pairs. Each pass takes one residue of the hashes."""
        whole = [PARTS.index(split) for split in self.job.given]
        passes = 1 + sum(map(len, self.verdicts.values())) // HASHES_IN_MEMORY
        for residue in range(passes):
            seen = np.empty(0, np.uint64)  # sorted
            for verdicts, hashes in self._scan("pair"):
                is_open = (verdicts < _OVERLAP) & ~np.isin(verdicts, whole)
                rows = np.flatnonzero(is_open & (hashes % passes == residue))
                distinct, first = np.unique(hashes[rows], return_index=True)
                positions = np.searchsorted(seen, distinct)
                is_new = positions == np.searchsorted(seen, distinct, side="right")
                verdicts[np.delete(rows, first[is_new])] = _DUPLICATE
                seen = np.insert(seen, positions[is_new], distinct[is_new])

    def _scan(self, column: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for name, verdicts in self.verdicts.items():
            yield verdicts, self._column(name, column)

    def _articles(self, name: str) -> Hashes:
        return np.stack([self._column(name, "letters"), self._column(name, "story")], axis=1)

    def _column(self, name: str, column: str) -> Hashes:
        self._spool.seek(self._offsets[name, column])
        return np.frombuffer(self._spool.read(8 * len(self.verdicts[name])), np.uint64)


def _output_shards(split: str, verdicts: dict[str, np.ndarray]) -> Iterator[OutputShard]:
    groups: list[list[str]] = []
    rows = SHARD_ROWS
    for name, batch in verdicts.items():
        if count := int((batch == PARTS.index(split)).sum()):
            if rows >= SHARD_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append(name)
            rows += count
    return (OutputShard(split, number, tuple(names)) for number, names in enumerate(groups))


def check_malformed(selection: Selection, limit: float) -> None:
    """Refuse a file that was misread: its other rows cannot be trusted either."""
    for index, file in enumerate(selection.files):
        count = file.dropped.get("malformed", 0)
        if count > max(_STRAY_ROWS, limit * file.read):
            first = selection.first_malformed.get(index, file.name)
            raise InputError(
                f"{count:,} of the {file.read:,} rows of {file.name} are malformed, the first at "
                f"{first}: export it again, with quotes round any cell that holds a separator. "
                f"To drop such rows, raise --max-malformed or data.max_malformed from {limit}"
            )


def check_counts(counts: Counts, source: str, *, holdout: bool) -> None:
    """Refuse a corpus that is of no use."""
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.dropped.items())
    kept = sum(counts.kept[split] for split in SPLITS)
    detail = f"read {counts.read:,} records" + (f" and dropped {reasons}" if reasons else "")
    if UNLABELLED in counts.kept:
        detail += f"; {counts.kept[UNLABELLED]:,} articles have no headline"
    if not kept:
        raise InputError(f"the corpus from {source} would be empty: {detail}")
    if holdout and (empty := [split for split in SPLITS if not counts.kept[split]]):
        if "trained_on" in counts.dropped:
            detail += "; trained_on counts those that the live model has learnt from"
        raise InputError(
            f"{source} gives too few distinct pairs ({kept:,}) to fill the {empty[0]} split: "
            f"{detail}. Add articles"
        )
