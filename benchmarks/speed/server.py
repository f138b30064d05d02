"""`nhg serve` with the default model and its warnings, under many clients on loopback."""

import resource
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.serving import headlines_from, server_process
from benchmarks.speed.backbone_timing import timed_headlines
from benchmarks.speed.backbone_workload import Article
from benchmarks.speed.job import Job, Result, megabytes


def serve(job: Job) -> Result:
    """Time the server in articles a second, and take its peak memory from launch to exit."""
    with server_process("--host", "127.0.0.1", "--device", job.device) as (_, url):

        def write(articles: Sequence[Article]) -> list[str]:
            return headlines_from(url, [a.raw for a in articles], job.options["clients"])

        result = timed_headlines(replace(job, device="cpu"), write)  # the clients have no GPU
    del result["cpu_rate"]  # which is the clients'
    return result | {"peak_mb": megabytes(resource.getrusage(resource.RUSAGE_CHILDREN))}
