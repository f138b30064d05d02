"""The corpus job without Beam: its steps are called in turn, which takes milliseconds."""

import json

import pytest

from data_prep import prepare as preparing
from data_prep.config import DataConfig
from data_prep.job import extraction, selection, writing
from data_prep.job.plan import CHECKSUMS


def run_steps(job, beam_options):
    steps = (extraction.read_input_shard, extraction.extract_pairs)
    batches = range(len(job.raw.input_shards))
    for step in steps:
        batches = [done for batch in batches for done in step(batch, job)]
    shards = list(selection.select(batches, job))
    shards = [done for shard in shards for done in writing.count_words(shard, job)]
    shards = list(writing.build_vocabularies(shards, job))
    checksums = [entry for shard in shards for entry in writing.write_shard(shard, job)]
    job.scratch.put(CHECKSUMS, json.dumps(dict(sorted(checksums))).encode())


def prepare(source, output, config=None, batch_records=64, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(preparing, "run_job", run_steps)
        patch.setattr(extraction, "BATCH_RECORDS", batch_records)
        settings = DataConfig(**config or {})
        manifest = preparing.prepare_corpus(str(source), str(output), settings, **options)
    counts = manifest.counts
    assert counts.read == sum(counts.kept.values()) + sum(counts.dropped.values())
    return manifest
