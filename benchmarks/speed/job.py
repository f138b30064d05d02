"""One measurement, taken in a process of its own so that no side inherits another's state."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]

Result = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """A measurement to take: its task, sizes and precision."""

    task: str  # "module.function" in this package, which takes the job and gives a Result
    threads: int
    repeats: int = 3  # timed passes over the work, after one to warm up
    batches: int = 1  # in a pass
    rounds: int = 1  # times that a pass goes over its batches; a GPU needs more than a corpus has
    workload: str = ""  # the folder that workload.py filled
    device: str = "cpu"
    precision: str = "float32"
    has_int8: bool = False
    preset: str = "small"
    settings: tuple[str, ...] = ()  # KEY=VALUE; both sides take their sizes from these
    options: dict[str, Any] = field(default_factory=dict)  # of the task alone


class JobError(Exception):
    """A job failed. The message holds the end of what its process printed."""


def run_job(job: Job, python: str = sys.executable) -> Result:
    """Run a job in a new process of the interpreter `python`, and return its result."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(job.threads))
    process = subprocess.run(
        [python, "-m", "benchmarks.speed.worker", json.dumps(asdict(job))],
        cwd=ROOT,
        env=os.environ | threads,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if process.returncode:
        last_lines = process.stderr.splitlines()[-15:]
        raise JobError(
            "\n".join([f"{job.task} ended with status {process.returncode}", *last_lines])
        )
    return json.loads(process.stdout.splitlines()[-1])


def timed(job: Job, one_pass: Callable[[], object], items: int) -> Result:
    """Items a second by the clock, and by processor time, which other programs disturb less."""
    rates, cpu_rates, items = [], [], items * job.rounds
    for _ in range(1 + job.repeats):
        start, cpu_start = time.perf_counter(), time.process_time()
        for _round in range(job.rounds):
            one_pass()
        if job.device == "cuda":
            sys.modules["torch"].cuda.synchronize()
        rates.append(items / (time.perf_counter() - start))
        cpu_rates.append(items / (time.process_time() - cpu_start))
    return summarised(rates[1:], cpu_rates[1:]) | {"items": items} | peak_memory(job)


class PassCost(NamedTuple):
    """What a whole command took, from launch to exit."""

    seconds: float
    cpu_seconds: float
    peak_mb: float  # never below the caller's own size, so call this from a small process
    lines: int  # of standard output


def measure(command: Sequence[str], folder: str | None = None) -> PassCost:
    """Run a command in `folder`, and return its cost."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        lines = sum(1 for _ in output)
    return PassCost(seconds, usage.ru_utime + usage.ru_stime, megabytes(usage), lines)


def summarised(rates: list[float], cpu_rates: list[float]) -> Result:
    """The median and the spread of several passes' rates."""
    rate = median(rates)
    spread = (max(rates) - min(rates)) / rate
    return {"rate": rate, "spread": spread, "rates": rates, "cpu_rate": median(cpu_rates)}


def peak_memory(job: Job) -> Result:
    """This process's peak memory in MB, and its peak on the GPU if it uses one."""
    peaks = {"peak_mb": megabytes(resource.getrusage(resource.RUSAGE_SELF))}
    if job.device == "cuda":
        peaks["peak_gpu_mb"] = sys.modules["torch"].cuda.max_memory_allocated() / 1e6
    return peaks


def megabytes(usage: resource.struct_rusage) -> float:
    """The peak resident memory in MB. macOS counts it in bytes, and Linux in KiB."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
