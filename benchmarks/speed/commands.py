"""How soon the commands answer, and whether `nhg generate` grows with its input."""

import sys
import tempfile
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.speed.job import Job, Result, measure
from benchmarks.speed.rouge import scored_pairs
from benchmarks.speed.workload import read_pairs

_SCORED_LINES = 2_000

_NHG = [sys.executable, "-c", "from pipelines.cli.main import main; main()"]


def start_up(job: Job) -> Result:
    """The median seconds from launch to exit, by command."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            _write(Path(scratch, name), islice(cycle(lines), _SCORED_LINES))
            for name, lines in zip(("headlines", "references"), scored_pairs(job), strict=True)
        ]
        commands = {"help": ["--help"], "score": ["score", *files, "--protocol", "gigaword"]}
        result = {}
        for name, arguments in commands.items():
            costs = [measure([*_NHG, *arguments]) for _ in range(1 + job.repeats)][1:]
            result[name] = {
                "seconds": median(cost.seconds for cost in costs),
                "cpu_seconds": median(cost.cpu_seconds for cost in costs),
            }
    return result


def streaming(job: Job) -> Result:
    """Peak memory by the number of input lines."""
    sources, peaks = [source for source, _ in read_pairs(job)], {}
    with tempfile.TemporaryDirectory() as scratch:
        for size in job.options["lines"]:
            # Every line has a word of its own, so that a cache without a bound would show.
            rows = enumerate(islice(cycle(sources), size))
            lines = (f"{_as_letters(number)} {source}" for number, source in rows)
            file = _write(Path(scratch, "articles"), lines)
            cost = measure([*_NHG, "generate", "--model", job.options["model"], file])
            if cost.lines != size:
                raise RuntimeError(f"nhg generate wrote {cost.lines} lines for {size}")
            peaks[size] = cost.peak_mb
    return {"peak_mb": peaks}


def _as_letters(number: int) -> str:
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


def _write(file: Path, lines: Iterable[str]) -> str:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    return str(file)
