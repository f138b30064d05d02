"""The optional step that gives the chosen rows their tags, trees and graphs."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from data_prep.job.plan import JobPlan, Shard
from data_prep.job.selection import chosen_rows
from nhg_core.annotation.annotate import annotate, require_tools
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.format import SCORED
from nhg_core.errors import InputError

PIECE_ROWS = 2_000  # a minute or two of parsing, so that every worker gets a share


@dataclass(frozen=True)
class Piece:
    shard: Shard
    batch: str
    start: int  # among the batch's rows that are in the shard

    @property
    def name(self) -> str:
        return f"annotations/{self.shard.split}-{self.batch}-{self.start}"


def cut_into_pieces(shard: Shard, job: JobPlan) -> Iterator[Piece]:
    for batch in shard.batches:
        yield from _pieces(shard, batch, job)


def annotate_piece(piece: Piece, job: JobPlan) -> Iterator[Shard]:
    split, language = piece.shard.split, job.source.text.language
    pairs = job.scratch.get_table(f"pairs/{piece.batch}")
    rows = pairs.filter(chosen_rows(piece.batch, split, job)).slice(piece.start, PIECE_ROWS)
    skipped = () if split in SCORED else ("parse",)  # nothing trains on trees, which are slow
    fields = [field for field in job.annotate if field not in skipped]
    given = rows.select([column for column in job.annotations if column not in skipped])
    known = [Annotations(**row) for row in given.to_pylist()]
    for field in fields:  # the input's first records promised what a later one may lack
        if "" in (cells := rows[field].to_pylist()):
            try:
                require_tools([field], language)
            except InputError as error:
                raise InputError(f"{rows['id'][cells.index('')]} has no {field}: {error}") from None
    found = annotate(rows["source_written"].to_pylist(), known, fields, language)
    columns = {name: [getattr(item, name) for item in found] for name in job.annotations}
    job.scratch.put_table(piece.name, pa.table(columns))
    yield piece.shard


def distinct_shards(shards: list[Shard], job: JobPlan) -> Iterator[Shard]:
    yield from dict.fromkeys(shards)


def with_annotations(rows: pa.Table, shard: Shard, batch: str, job: JobPlan) -> pa.Table:
    """A batch's chosen rows, with what `annotate_piece` found for them."""
    found = pa.concat_tables(job.scratch.get_table(p.name) for p in _pieces(shard, batch, job))
    for name in job.annotations:
        rows = rows.set_column(rows.column_names.index(name), name, found[name])
    return rows


def _pieces(shard: Shard, batch: str, job: JobPlan) -> list[Piece]:
    count = int(chosen_rows(batch, shard.split, job).sum())
    return [Piece(shard, batch, start) for start in range(0, count, PIECE_ROWS)]
