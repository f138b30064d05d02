"""How far a job is, from its working files, which are the one view that every runner gives."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from data_prep.job.plan import CHUNKS_PLANNED, INPUTS_READ, SHARDS_PLANNED, JobPlan
from nhg_core.logs import log
from nhg_core.progress import about

_SECONDS_BETWEEN_LINES = 15


class _JobStage(NamedTuple):
    """The part of the job that is under way. Each waits for all of the one before it."""

    verb: str
    done: int = 0
    total: int = 0  # 0 where nothing can be counted
    unit: str = ""


class JobProgress:
    """Words a job's progress. The time left is the stage's, at its pace since it was first seen."""

    def __init__(self, job: JobPlan) -> None:
        self._job = job
        self._first_seen: dict[str, tuple[float, int]] = {}  # the time, and how much was done

    def line(self, now: float) -> str:
        """What the job has done at the time `now`."""
        verb, done, total, unit = self._stage()
        if not total:
            return verb
        since, earlier = self._first_seen.setdefault(verb, (now, done))
        counts = f"{verb} {done:,} of {total:,} {unit}"
        if not earlier < done < total:
            return counts
        return f"{counts}, {about((now - since) * (total - done) / (done - earlier))} left of that"

    def _stage(self) -> _JobStage:
        count, inputs = self._job.scratch.count, len(self._job.raw.input_shards)
        batches = count("articles")
        if (read := count(INPUTS_READ)) < inputs:
            return _JobStage("read", read, inputs, f"inputs ({batches:,} batches so far)")
        if (tokenised := count("keys")) < batches:
            return _JobStage("tokenised", tokenised, batches, "batches")
        if not (shards := count(SHARDS_PLANNED)):
            return _JobStage("choosing splits, and dropping duplicates")
        if (annotated := count("annotations")) < (chunks := count(CHUNKS_PLANNED)):
            return _JobStage("annotated", annotated, chunks, "chunks")
        return _JobStage("wrote", count("written"), shards, "files")


@contextmanager
def showing_progress(job: JobPlan) -> Iterator[None]:
    """Log a line four times a minute while this context lasts."""
    finished, progress = threading.Event(), JobProgress(job)

    def report() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            with suppress(Exception):  # each store has errors of its own
                log.info("prepare: %s", progress.line(time.monotonic()))

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
