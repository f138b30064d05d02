"""The list of every dropped record, which a corpus holds on request."""

import csv
from collections.abc import Iterator, Sequence

import pyarrow as pa

from data_prep.job.plan import InputBatch, JobPlan
from data_prep.job.selection import late_drops
from data_prep.readers.records import Article, Pair
from nhg_core.corpus.format import DROPPED
from nhg_core.evaluation.formula_guard import guarded
from nhg_core.redaction import printable, redact
from nhg_core.storage.folders import file_system

_HEADER = ("file", "record", "location", "reason", "headline", "text")
_EXCERPT_CHARACTERS = 200


def outcome_rows(
    articles: Sequence[Article], outcomes: Sequence[Pair | str]
) -> list[tuple[str, str, str, str]]:
    """Each article's id, reason for dropping it if any, and the start of its two sides."""
    return [
        (a.id, pair if isinstance(pair, str) else "", _excerpt(a.headline), _excerpt(a.body))
        for a, pair in zip(articles, outcomes, strict=True)
    ]


def write_dropped(batches: Sequence[str], job: JobPlan) -> None:
    """Write the corpus's list of dropped records, in the input's order."""
    fs, path = file_system(f"{job.output}/{DROPPED}")
    # With a byte order mark, or Excel takes the file for its local code page.
    with fs.open(path, "w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        shard, number = -1, 0
        for batch in batches:
            if (index := InputBatch(batch).input_shard) != shard:
                shard, number = index, 0
            name = job.stored_name(job.raw.name(job.raw.input_shards[shard]))
            for location, reason, *texts in _records(batch, job):
                number += 1
                if reason:
                    cells = [name, str(number), job.stored_name(location), reason, *texts]
                    writer.writerow(guarded(printable(cell)) for cell in cells)


def _records(batch: str, job: JobPlan) -> Iterator[tuple[str, ...]]:
    """A batch's records in order, with the reason of whichever step dropped each."""
    unread: dict[int, list[tuple[str, ...]]] = {}
    for after, location, reason in _rows(job.scratch.get_table(f"dropped/{batch}")):
        unread.setdefault(int(after), []).append((location, reason, "", ""))
    articles, verdicts = _rows(job.scratch.get_table(f"outcomes/{batch}")), late_drops(batch, job)
    for position, (location, reason, *texts) in enumerate(articles):
        yield from unread.get(position, ())
        yield location, reason or next(verdicts), *texts
    yield from unread.get(len(articles), ())


def _rows(table: pa.Table) -> list[tuple[str, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _excerpt(text: str) -> str:
    """Redacted before it is cut, since half an address no longer shows its password."""
    words = text[: 20 * _EXCERPT_CHARACTERS].split()
    return redact(" ".join(words[:_EXCERPT_CHARACTERS]))[:_EXCERPT_CHARACTERS]
