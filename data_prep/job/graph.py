"""The Beam graph. It is one chain with one leaf, and has no tags, side inputs or metrics.

Beam's Dask runner runs only a graph's last leaf, sends every element to every tag, computes a
side input again for each partition, and has no metrics.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam

from data_prep.job.annotating import annotate_chunk, cut_into_chunks, distinct_shards
from data_prep.job.extraction import extract_pairs, read_input_shard
from data_prep.job.faults import as_transient_fault
from data_prep.job.plan import CHECKSUMS, FAILURE, JobPlan
from data_prep.job.selection import select
from data_prep.job.writing import build_vocabularies, count_words, write_shard
from nhg_core.errors import InputError


def build_graph(pipeline: beam.Pipeline, job: JobPlan, partitions: int) -> None:
    """Add the job's steps to a pipeline whose runner wants so many `partitions`."""
    # Dask never has more partitions than the first collection has elements, so that is padded.
    slots = range(max(len(job.raw.input_shards), partitions))
    shards = (
        pipeline
        | "Input shards" >> beam.Create(slots)
        | "Without padding" >> beam.Filter(_is_below, len(job.raw.input_shards))
        | "Read" >> _step(read_input_shard, job)
        | "Spread batches" >> _Spread()
        | "Extract pairs" >> _step(extract_pairs, job)
        | "Gather batches" >> _Gather()
        | "Select" >> _step(select, job)
    )
    if job.annotations:
        shards = (
            shards
            | "Cut into chunks" >> _step(cut_into_chunks, job)
            | "Spread to annotate" >> _Spread()
            | "Annotate" >> _step(annotate_chunk, job)
            | "Gather chunks" >> _Gather()
            | "Back to files" >> _step(distinct_shards, job)
        )
    _ = (
        shards
        | "Spread to count" >> _Spread()
        | "Count words" >> _step(count_words, job)
        | "Gather counts" >> _Gather()
        | "Build vocabularies" >> _step(build_vocabularies, job)
        | "Spread to write" >> _Spread()
        | "Write Parquet" >> _step(write_shard, job)
        | "Gather checksums" >> _Gather()
        | "Record checksums" >> _step(_record_checksums, job)
    )


class _Spread(beam.PTransform):
    """Hand named elements out to all workers. `Reshuffle` does nothing on Dask."""

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        return elements | beam.Map(_by_name) | beam.GroupByKey() | beam.FlatMap(_each_value)


class _Gather(beam.PTransform):
    """Wait for all elements, and pass them on as one list."""

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        return elements | beam.Map(_by_nothing) | beam.GroupByKey() | beam.Map(_each_value)


def _step(function: Callable[[Any, JobPlan], Iterable[Any]], job: JobPlan) -> beam.PTransform:
    return beam.FlatMap(_guarded, function, job)


def _guarded(
    element: Any, function: Callable[[Any, JobPlan], Iterable[Any]], job: JobPlan
) -> list[Any]:
    """Leave a user's mistake for the launcher to report, and skip all work that follows it.

    Raised here, it would be retried, and come back wrapped in each runner's own tracebacks.
    A transient fault is raised, since a retry may well succeed.
    """
    try:
        if job.scratch.has(FAILURE):
            return []
        try:
            return list(function(element, job))
        except (InputError, OSError) as error:
            if as_transient_fault(error):
                raise
            job.scratch.put(FAILURE, (str(error) or repr(error)).encode(errors="replace"))
            return []
    except Exception as error:
        if fault := as_transient_fault(error):
            raise fault from None  # the cause may quote a signed address
        raise


def _record_checksums(checksums: list[tuple[str, str]], job: JobPlan) -> Iterator[None]:
    job.scratch.put(CHECKSUMS, json.dumps(dict(sorted(checksums))).encode())
    yield None


def _is_below(index: int, limit: int) -> bool:
    return index < limit


def _by_name(element: Any) -> tuple[str, Any]:
    return element.name, element


def _by_nothing(element: Any) -> tuple[int, Any]:
    return 0, element


def _each_value(group: tuple[Any, Iterable[Any]]) -> list[Any]:
    return list(group[1])
