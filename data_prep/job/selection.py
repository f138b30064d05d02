"""The step `select`: runs the `Selector`, stores its verdicts and counts, and checks the counts."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from data_prep.job.keys import key_store
from data_prep.job.plan import (
    MAX_EXAMPLES,
    MAX_LOGGED_FAULTS,
    SHARDS_PLANNED,
    InputBatch,
    JobPlan,
    OutputShard,
)
from data_prep.job.selector import VERDICTS, Selector
from nhg_core.corpus.format import (
    METADATA_COLUMNS,
    PARTS,
    REJECTED_COLUMNS,
    SPLITS,
    UNLABELLED,
    WEIGHT_COLUMN,
    Counts,
    FileCounts,
    Removed,
)
from nhg_core.errors import InputError

SELECTION = "selection.json"
SHARD_ROWS = 100_000
_STRAY_ROWS = 2  # that may be malformed in a file of any size


class Selection(BaseModel):
    """What the step `select` reports to the launcher."""

    counts: Counts
    files: list[FileCounts]
    held_out: list[str]
    notes: list[str]  # for the log
    first_malformed: dict[int, str]  # a location, by the index of the input shard
    since: str | None  # the first day of a test set that is held out by date
    near_duplicates: int | None
    batches: list[str]
    metadata: list[str]
    feedback: dict[str, int]  # the columns of feedback, with the pairs that have a value
    detokenised: list[str]
    removed: dict[str, Removed]


def select(batches: list[InputBatch], job: JobPlan) -> Iterator[OutputShard]:
    """Store each pair's verdict and the counts, and yield the corpus's output shards."""
    batches = sorted(batches, key=lambda batch: batch.name)
    with key_store() as keys:
        selector = Selector([batch.name for batch in batches], job, keys)
        near_duplicates = selector.group_near_duplicates() if job.near_duplicates else None
        if has_feedback := "chosen" in keys.columns:
            selector.unite_feedback()
        held_out = selector.hold_out() if job.holdout or job.raw.policy.always_hold_out else []
        if job.gate and not selector.totals()["gate"]:
            selector.hold_out_for_gate()
        selector.drop_trained_on()
        if job.raw.policy.drop_overlap or job.given or job.gate:
            selector.drop_overlap()
            selector.drop_tested_from_validation()
        if has_feedback:
            selector.drop_repeated_feedback()
        if job.raw.policy.drop_duplicates:
            selector.drop_duplicates()
        feedback = +Counter(
            {WEIGHT_COLUMN: selector.count_kept("weight")}
            | dict.fromkeys(REJECTED_COLUMNS, selector.count_kept("rejected"))
        )

    totals = selector.totals()
    dropped = Counter({reason: totals[reason] for reason in VERDICTS[len(PARTS) :]})
    for batch in batches:
        dropped.update(batch.dropped)
    counts = Counts(
        read=sum(batch.read for batch in batches),
        kept={part: totals[part] for part in PARTS if part in SPLITS or totals[part]},
        dropped=dict(sorted((+dropped).items())),
    )
    faults = [(batch.input_shard, fault) for batch in batches for fault in batch.faults]
    files = _file_counts(batches, job)
    metadata = [name for name in METADATA_COLUMNS if any(name in b.metadata for b in batches)]
    selection = Selection(
        counts=counts,
        files=files,
        since=selector.since,
        near_duplicates=near_duplicates,
        batches=list(selector.verdicts),
        metadata=metadata,
        feedback=feedback,
        detokenised=sorted({files[b.input_shard].name for b in batches if b.is_detokenised}),
        removed=_removed(batches),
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
        of_split = () if split == UNLABELLED else tuple(feedback)
        for shard in _output_shards(split, selector.verdicts, tuple(metadata), of_split):
            job.scratch.put(f"{SHARDS_PLANNED}/{shard.name}", b"")
            yield shard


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


def _removed(batches: list[InputBatch]) -> dict[str, Removed]:
    counts = sum((Counter(batch.removed) for batch in batches), Counter[str]())
    removed = {}
    for kind, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        examples = dict.fromkeys(text for b in batches for text in b.examples.get(kind, ()))
        removed[kind] = Removed(articles=count, examples=list(examples)[:MAX_EXAMPLES])
    return removed


def late_drops(batch: str, job: JobPlan) -> Iterator[str]:
    """For each of a batch's pairs, why `select` dropped it, or an empty string."""
    verdicts = job.scratch.get(f"verdicts/{batch}")
    return (VERDICTS[verdict] if verdict >= len(PARTS) else "" for verdict in verdicts)


def chosen_rows(batch: str, split: str, job: JobPlan) -> np.ndarray:
    """A mask of the batch's pairs that go to `split`."""
    verdicts = np.frombuffer(job.scratch.get(f"verdicts/{batch}"), dtype=np.int8)
    return np.asarray(verdicts == PARTS.index(split))


def _output_shards(
    split: str,
    verdicts: dict[str, np.ndarray],
    metadata: tuple[str, ...],
    feedback: tuple[str, ...],
) -> Iterator[OutputShard]:
    groups: list[list[str]] = []
    rows = SHARD_ROWS
    for name, batch in verdicts.items():
        if count := int((batch == PARTS.index(split)).sum()):
            if rows >= SHARD_ROWS:
                groups.append([])
                rows = 0
            groups[-1].append(name)
            rows += count
    return (
        OutputShard(split, number, tuple(names), metadata, feedback)
        for number, names in enumerate(groups)
    )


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
