"""Peak memory of `nhg train --preset paper` on a synthetic corpus as large as Gigaword's.

    python benchmarks/training_memory.py [--pairs N] [--steps N]

It needs Linux, and about 6 GB in the temporary folder. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nhg_core.corpus.format import CORPUS
from nhg_core.text.config import TextConfig

LIMIT_GB = 8
WORDS = 120_000
SOURCE_WORDS, HEADLINE_WORDS = 31, 8  # on average
ROWS_PER_FILE = 100_000


class TextGenerator:
    """Texts of invented words whose frequencies follow Zipf's law."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        letters = str.maketrans("0123456789", "etaoinshrd")
        self._words = pa.array([f"w{rank:03}".translate(letters) for rank in range(WORDS + 1)])

    def texts(self, rows: int, mean_words: int) -> pa.Array:
        lengths = 1 + self._random.poisson(mean_words - 1, rows)
        ranks = (WORDS ** self._random.random(lengths.sum())).astype(np.int32)
        offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self._words.take(ranks)), " ")


def write_corpus(folder: Path, pairs: int) -> None:
    """Write a synthetic corpus with this many training pairs."""
    generator, kept = TextGenerator(), {"train": pairs, "validation": max(1, pairs // 20)}
    for split, total in kept.items():
        (folder / split).mkdir(parents=True)
        for start in range(0, total, ROWS_PER_FILE):
            rows = min(ROWS_PER_FILE, total - start)
            source, headline = (
                generator.texts(rows, SOURCE_WORDS),
                generator.texts(rows, HEADLINE_WORDS),
            )
            columns = {
                "id": pa.array(np.arange(start, start + rows)).cast(pa.string()),
                "source": source,
                "headline": headline,
                "source_written": source,
                "headline_written": headline,
            }
            pq.write_table(pa.table(columns), folder / split / f"{start:09}.parquet")
    counts = {"read": sum(kept.values()), "kept": kept, "dropped": {}}
    fields = {"text": TextConfig().model_dump(), "settings": {}, "counts": counts}
    CORPUS.write_manifest(folder, {"fingerprint": "synthetic", **fields})


def measure(corpus: Path, out: Path, steps: int) -> dict[str, float]:
    """The run takes its steps, validates on one batch, saves a checkpoint and publishes."""
    command = [sys.executable, "-c", "from pipelines.cli.main import main; main()", "train"]
    command += [f"--data={corpus}", f"--out={out}", "--preset=paper", "--set=runtime.device=cpu"]
    command += [f"--set=mle.max_steps={steps}", "--set=mle.validation_size=32"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    private = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        private = max(private, private_bytes(process.pid))
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        raise SystemExit("nhg train failed")
    return {
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,  # with the mapped corpus, which processes share
        "peak_private_gb": private / 1e9,  # sampled, so it can miss a brief peak
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
    }


def private_bytes(pid: int) -> int:
    """The resident memory of a process, without mapped files."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("RssAnon"))


def main() -> None:
    """Print the figures, and fail if the peak is over the limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3_800_000)
    parser.add_argument("--steps", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="nhg-") as scratch:
        write_corpus(corpus := Path(scratch, "corpus"), options.pairs)
        figures = measure(corpus, Path(scratch, "model"), options.steps)
    print(json.dumps({"pairs": options.pairs} | {k: round(v, 2) for k, v in figures.items()}))
    if figures["peak_gb"] > LIMIT_GB:
        raise SystemExit(f"over the limit of {LIMIT_GB} GB")


if __name__ == "__main__":
    main()
