"""The last steps: count the training words, and write the rows with `<unk>` for the rare ones."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_prep.job.annotating import with_annotations
from data_prep.job.extraction import ARTICLE_ROW, story_texts
from data_prep.job.plan import ANNOTATED, TEXTS, JobPlan, OutputShard
from data_prep.job.selection import chosen_rows
from data_prep.scratch import write_file
from nhg_core.corpus.format import (
    COLUMNS,
    GATE,
    STORY_COLUMN,
    TEXT_COLUMNS,
    TRUSTED,
    UNLABELLED,
    UNLABELLED_COLUMNS,
    TokenCounts,
)
from nhg_core.text.tokenise import UNK

_SIDES = ("source", "headline")  # each has its own vocabulary, as in Rush et al. 2015
_NO_COUNTS = pa.schema([("word", pa.string()), ("count", pa.int64())]).empty_table()


def count_words(shard: OutputShard, job: JobPlan) -> Iterator[OutputShard]:
    """Store the word counts of a training shard. Any output shard is passed on."""
    if shard.split == "train" and job.raw.policy.min_count:
        by_batch: dict[str, list[pa.Table]] = {side: [] for side in _SIDES}
        for table in _rows(shard, job, _SIDES):
            for side in _SIDES:
                counts = pc.value_counts(_tokens(table, side).flatten()).flatten()
                by_batch[side].append(pa.table(counts, schema=_NO_COUNTS.schema))
        for side in _SIDES:
            job.scratch.put_table(f"counts/{side}-{shard.number}", _add(*by_batch[side]))
    yield shard


def build_vocabularies(shards: list[OutputShard], job: JobPlan) -> Iterator[OutputShard]:
    """Store the frequent words of each side, and pass the output shards on.

    Without training pairs there is no vocabulary: it would turn every word into `<unk>`.
    """
    training = [shard for shard in shards if shard.split == "train"]
    if training and (min_count := job.raw.policy.min_count):
        for side in _SIDES:
            total = _NO_COUNTS
            for shard in training:
                total = _add(total, job.scratch.get_table(f"counts/{side}-{shard.number}"))
            common = total.filter(pc.greater_equal(total["count"], min_count))
            job.scratch.put_table(f"vocabulary/{side}", common)
    yield from shards


def write_shard(shard: OutputShard, job: JobPlan) -> Iterator[tuple[str, str]]:
    """Write one Parquet file, and yield its name with a checksum of its rows.

    Texts and annotations have checksums apart: they do not make a test set another one.
    """
    vocabularies = {
        side: job.scratch.get_table(f"vocabulary/{side}")["word"].combine_chunks()
        for side in _SIDES
        if job.scratch.has(f"vocabulary/{side}")
    }
    own = UNLABELLED_COLUMNS if shard.split == UNLABELLED else (*COLUMNS, *TEXT_COLUMNS)
    has_stories = job.gate and shard.split in (GATE, TRUSTED) and job.raw.has_stories
    optional = (*shard.metadata, *shard.feedback)
    names = [*own, *optional, *job.annotations, *([STORY_COLUMN] if has_stories else [])]
    schema = pa.schema([(name, pa.string()) for name in names])
    sink, checksum, of_annotations = pa.BufferOutputStream(), hashlib.sha256(), hashlib.sha256()
    of_texts, counts = hashlib.sha256(), Counter[str]()
    with pq.ParquetWriter(
        sink, schema, compression="zstd", use_dictionary=False, write_statistics=False
    ) as writer:
        for batch, table in zip(shard.batches, _rows(shard, job), strict=True):
            if job.annotations:
                table = with_annotations(table, shard, batch, job)
                of_annotations.update(_lines(table, job.annotations))
            if has_stories:
                stories = story_texts(batch, table[ARTICLE_ROW].to_pylist(), job)
                table = table.append_column(STORY_COLUMN, pa.array(stories, pa.string()))
            for side, vocabulary in vocabularies.items():
                masked = _mask(_tokens(table, side), vocabulary)
                table = table.set_column(COLUMNS.index(side), side, masked)
            writer.write_table(table.select(names))
            checksum.update(_lines(table, COLUMNS[1:]))  # without the ids
            of_texts.update(_lines(table, [*TEXT_COLUMNS, *optional]))
            counts["pairs"] += len(table)
            for side in _SIDES:
                text = _joined(table[side]).to_pybytes()
                counts[side] += text.count(b" ") + len(table)
                counts[f"unknown {side}"] += text.count(UNK.encode())
    write_file(f"{job.output}/{shard.name}.parquet", sink.getvalue().to_pybytes())
    job.scratch.put(_counts_file(shard.name), json.dumps(counts).encode())
    yield shard.name, checksum.hexdigest()
    yield f"{TEXTS}/{shard.name}", of_texts.hexdigest()
    if job.annotations:
        yield f"{ANNOTATED}/{shard.name}", of_annotations.hexdigest()


def token_counts(shards: Iterable[str], job: JobPlan) -> TokenCounts:
    """The statistics of a split, from the names of its written shards."""
    counts = Counter[str]()
    for name in shards:
        counts.update(json.loads(job.scratch.get(_counts_file(name))))
    return TokenCounts(
        pairs=counts["pairs"],
        mean_source_tokens=round(counts["source"] / counts["pairs"], 2),
        mean_headline_tokens=round(counts["headline"] / counts["pairs"], 2),
        source_unk_share=round(counts["unknown source"] / counts["source"], 4),
        headline_unk_share=round(counts["unknown headline"] / counts["headline"], 4),
    )


def _counts_file(shard_name: str) -> str:
    return f"written/{shard_name.replace('/', '-')}"


def _lines(table: pa.Table, names: Sequence[str]) -> pa.Buffer:
    return _joined(pc.binary_join_element_wise(*table.select(names).columns, "\n", "\t"))


def _joined(texts: pa.ChunkedArray) -> pa.Buffer:
    whole = pa.ListArray.from_arrays([0, len(texts)], texts.combine_chunks())
    return pc.binary_join(whole, "")[0].as_buffer()


def _rows(shard: OutputShard, job: JobPlan, columns: Sequence[str] = ()) -> Iterator[pa.Table]:
    for batch in shard.batches:
        pairs = job.scratch.get_table(f"pairs/{batch}", columns)
        yield pairs.filter(chosen_rows(batch, shard.split, job))


def _tokens(table: pa.Table, side: str) -> pa.ListArray:
    return pc.split_pattern(table[side].combine_chunks(), " ")


def _add(*counts: pa.Table) -> pa.Table:
    groups = pa.concat_tables(counts).group_by("word", use_threads=False)
    summed = groups.aggregate([("count", "sum")])
    return pa.table([summed["word"], summed["count_sum"]], schema=_NO_COUNTS.schema)


def _mask(tokens: pa.ListArray, vocabulary: pa.Array) -> pa.Array:
    words = tokens.flatten()
    masked = pc.if_else(pc.is_in(words, value_set=vocabulary), words, UNK)
    return pc.binary_join(pa.ListArray.from_arrays(tokens.offsets, masked), " ")
