"""The optional step that gives the chosen rows their tags, trees and graphs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa

from data_prep.corpora.base import RawCorpus
from data_prep.duc.storing import DucSets
from data_prep.job.plan import CHUNKS_PLANNED, JobPlan, OutputShard
from data_prep.job.selection import chosen_rows
from data_prep.readers.records import Article
from nhg_core.annotation.amr import PARSER_VARIABLE, has_parser
from nhg_core.annotation.annotate import annotate, require_tools
from nhg_core.annotation.approximate_amr import is_approximate
from nhg_core.annotation.record import Annotations
from nhg_core.annotation.tagger import require_tagger
from nhg_core.corpus.format import SCORED
from nhg_core.errors import InputError

CHUNK_ROWS = 2_000  # a minute or two of parsing, so that every worker gets a share
_RECORDS_SURVEYED = 1_000

_ONE_KIND = (
    "a corpus cannot mix real AMR graphs with approximate ones: give every source a graph, "
    f"or set {PARSER_VARIABLE} and prepare it from the articles (see docs/annotations.md)"
)


@dataclass(frozen=True)
class AnnotationChunk:
    """The rows that one task annotates: up to `CHUNK_ROWS` of a batch's rows in an output shard."""

    shard: OutputShard
    batch: str
    start: int  # among the batch's rows that are in the shard

    @property
    def name(self) -> str:
        return f"annotations/{self.shard.split}-{self.batch}-{self.start}"


def gets_approximate_graphs(raw: RawCorpus, duc: DucSets) -> bool:
    """Whether the sources that lack a graph get an approximate one, and not the parser's.

    They get the kind that the input brings. If it brings none, a parser comes first.
    """
    records = islice(chain.from_iterable(map(raw.read, raw.input_shards)), _RECORDS_SURVEYED)
    graphs = [record.annotations.amr for record in records if isinstance(record, Article)]
    graphs += [document.annotations.amr for documents in duc.values() for document in documents]
    if kinds := {is_approximate(graph) for graph in graphs if graph}:
        if len(kinds) > 1:
            raise InputError(_ONE_KIND)
        return kinds.pop()
    if has_parser() or not raw.text.language.has_english_rules:
        return False
    try:
        require_tagger()
    except InputError as error:
        raise InputError(
            f"AMR graphs are missing: supply them with the input, or set {PARSER_VARIABLE} to a "
            f"parser (see docs/annotations.md). For approximate graphs, {error}"
        ) from None
    return True


def cut_into_chunks(shard: OutputShard, job: JobPlan) -> Iterator[AnnotationChunk]:
    """Cut an output shard into chunks, so that several workers can annotate it."""
    for batch in shard.batches:
        for chunk in _chunks(shard, batch, job):
            job.scratch.put(f"{CHUNKS_PLANNED}/{chunk.name}", b"")
            yield chunk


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
                require_tools([field], language, job.approximate_graphs)
            except InputError as error:
                raise InputError(f"{rows['id'][cells.index('')]} has no {field}: {error}") from None
    if "amr" in fields:
        for name, own in zip(rows["id"].to_pylist(), provided, strict=True):
            if own.amr and is_approximate(own.amr) != job.approximate_graphs:
                raise InputError(f"the graph of {name} is unlike the first records': {_ONE_KIND}")
    sources = rows["source_written"].to_pylist()
    annotated = annotate(sources, provided, fields, language, job.approximate_graphs)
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
