"""The optional step that gives the chosen rows their tags, trees and graphs."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from data_prep.job.plan import JobPlan, OutputShard
from data_prep.job.selection import chosen_rows
from nhg_core.annotation.annotate import annotate, require_tools
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.format import SCORED
from nhg_core.errors import InputError

CHUNK_ROWS = 2_000  # a minute or two of parsing, so that every worker gets a share


@dataclass(frozen=True)
class AnnotationChunk:
    """The rows that one task annotates: up to `CHUNK_ROWS` of a batch's rows in an output shard."""

    shard: OutputShard
    batch: str
    start: int  # among the batch's rows that are in the shard

    @property
    def name(self) -> str:
        return f"annotations/{self.shard.split}-{self.batch}-{self.start}"


def cut_into_chunks(shard: OutputShard, job: JobPlan) -> Iterator[AnnotationChunk]:
    """Cut an output shard into chunks, so that several workers can annotate it."""
    for batch in shard.batches:
        yield from _chunks(shard, batch, job)


def annotate_chunk(chunk: AnnotationChunk, job: JobPlan) -> Iterator[OutputShard]:
    """Store a chunk's annotations, and yield its output shard."""
    split, language = chunk.shard.split, job.raw.text.language
    pairs = job.scratch.get_table(f"pairs/{chunk.batch}")
    rows = pairs.filter(chosen_rows(chunk.batch, split, job)).slice(chunk.start, CHUNK_ROWS)
    skipped = () if split in SCORED else ("parse",)  # nothing trains on trees, which are slow
    fields = [field for field in job.annotate if field not in skipped]
    given = rows.select([column for column in job.annotations if column not in skipped])
    provided = [Annotations(**row) for row in given.to_pylist()]
    for field in fields:  # the input's first records promised what a later one may lack
        if "" in (cells := rows[field].to_pylist()):
            try:
                require_tools([field], language)
            except InputError as error:
                raise InputError(f"{rows['id'][cells.index('')]} has no {field}: {error}") from None
    annotated = annotate(rows["source_written"].to_pylist(), provided, fields, language)
    columns = {name: [getattr(item, name) for item in annotated] for name in job.annotations}
    job.scratch.put_table(chunk.name, pa.table(columns))
    yield chunk.shard


def distinct_shards(shards: list[OutputShard], job: JobPlan) -> Iterator[OutputShard]:
    """Yield each output shard once, after all of its chunks are annotated."""
    yield from dict.fromkeys(shards)


def with_annotations(rows: pa.Table, shard: OutputShard, batch: str, job: JobPlan) -> pa.Table:
    """A batch's chosen rows, with what `annotate_chunk` found for them."""
    annotated = pa.concat_tables(
        job.scratch.get_table(chunk.name) for chunk in _chunks(shard, batch, job)
    )
    for name in job.annotations:
        rows = rows.set_column(rows.column_names.index(name), name, annotated[name])
    return rows


def _chunks(shard: OutputShard, batch: str, job: JobPlan) -> list[AnnotationChunk]:
    count = int(chosen_rows(batch, shard.split, job).sum())
    return [AnnotationChunk(shard, batch, start) for start in range(0, count, CHUNK_ROWS)]
