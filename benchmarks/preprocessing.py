"""Preprocessing speed against zcat, and how time and memory grow with ten times the input.

    python benchmarks/preprocessing.py [--sample GIGAWORD_FILE] [--against DIR [--archive FILE]]
    python benchmarks/preprocessing.py --ratio-only

Without a sample the input is synthetic: Gigaword's layout and document size, with Zipf-distributed
words. Larger inputs repeat these files, so their vocabulary does not grow.
`--against` times another checkout of NHG on the same inputs too.
"""

import argparse
import csv
import gzip
import itertools
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

_DOCUMENTS_PER_FILE = 10_000
_DISTINCT_FILES = 5
_RESENT_ONE_IN = 50
_CHECKOUT = Path(__file__).resolve().parents[1]
_VOCABULARY = 100_000
_ENGLISH_LETTERS = "eeeeeeetttttaaaaooooiiiinnnnsssshhhrrrddllcumwfgypb" + string.ascii_lowercase


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(command: list[str], folder: Path | None = None) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(errors.read().decode())
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mb)


def prepare(module: str, source: Path, checkout: Path = _CHECKOUT) -> tuple[int, int, Cost]:
    """Records read, pairs kept, and the cost of the whole command on one worker."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "corpus")
        job = [sys.executable, "-m", f"data_prep.{module}"]  # which imports the working folder's
        cost = measure([*job, "--input", str(source), "--output", str(output)], checkout)
        counts = json.loads((output / "manifest.json").read_text())["counts"]
    return counts["read"], sum(counts["kept"].values()), cost


def stories() -> Iterator[tuple[str, list[str]]]:
    """Headlines with their paragraphs. Only the later paragraphs, which nobody reads, recur."""
    rng = random.Random(0)
    words = [
        f"{rng.randint(1, 999)}.{rank % 10}"
        if rank % 40 == 39
        else "".join(rng.choices(_ENGLISH_LETTERS, k=2 + min(len(str(rank)), 4) + rank % 3))
        for rank in range(_VOCABULARY)
    ]
    weights = list(itertools.accumulate(1 / (rank + 1) ** 1.1 for rank in range(_VOCABULARY)))

    def sentence() -> list[str]:
        return rng.choices(words, cum_weights=weights, k=rng.randint(22, 42))

    def paragraph(tokens: list[str]) -> str:
        text = f"{' '.join(tokens[:9])}'s {' '.join(tokens[9:-4])}, {' '.join(tokens[-4:])}."
        return textwrap.fill(text.capitalize(), 70)

    later = [paragraph(sentence()) for _ in range(5000)]
    while True:
        first = sentence()
        yield " ".join(rng.sample(first, 8)).title(), [paragraph(first), *rng.choices(later, k=8)]


def synthetic_files() -> Iterator[bytes]:
    remaining = stories()
    for _ in range(_DISTINCT_FILES):
        documents = (
            f'<DOC id="AFP_ENG_20030201.{number:04}" type="story" >\n<HEADLINE>\n{headline}\n'
            "</HEADLINE>\n<TEXT>\n<P>\n" + "\n</P>\n<P>\n".join(text) + "\n</P>\n</TEXT>\n</DOC>\n"
            for number, (headline, text) in zip(range(_DOCUMENTS_PER_FILE), remaining, strict=False)
        )
        yield gzip.compress("".join(documents).encode(), compresslevel=6)


def archive_rows(size: int) -> Iterator[tuple[str, str, str, str]]:
    """A dated archive of five years with sections, in which a few stories are sent twice."""
    yield "title", "text", "date", "section"
    previous = "", ""
    for number, (title, paragraphs) in zip(range(size), stories(), strict=False):
        text = "\n\n".join(paragraphs)
        if number % _RESENT_ONE_IN == 1:
            title, text = previous[0], previous[1].replace(", ", ", officials said, ", 1)
        previous = title, text
        day = date(2015, 1, 1) + timedelta(5 * 365 * number // size)
        yield title, text, day.isoformat(), f"desk {number % 12}"


def gigaword_files(sample: Path | None) -> list[bytes]:
    if sample is None:
        return list(synthetic_files())
    with gzip.open(sample) as file:
        copies = -(-_DOCUMENTS_PER_FILE // file.read().count(b"<DOC "))
    return [sample.read_bytes() * copies]


def write_gigaword(folder: Path, files: list[bytes], count: int) -> None:
    """Fill a folder with `count` files, and write them beside it as one file too."""
    folder.mkdir()
    with folder.with_suffix(".gz").open("wb") as joined:
        for number, content in zip(range(count), itertools.cycle(files)):
            (folder / f"{number:03}.gz").write_bytes(content)
            joined.write(content)


def write_pairs(folder: Path, documents: int) -> None:
    """Write two dated archives and a pair of parallel files."""
    for name, size in (("small", documents // 25), ("large", 10 * (documents // 25))):
        with (folder / f"{name}.csv").open("w", newline="") as table:
            csv.writer(table).writerows(archive_rows(size))
    (folder / "parallel").mkdir()
    with (
        (folder / "parallel/train.src").open("w") as sources,
        (folder / "parallel/train.tgt").open("w") as headlines,
    ):
        for title, (text, *_) in itertools.islice(stories(), documents):
            tokens = text.replace("\n", " ").replace(",", " ,").replace("'s", " 's")
            print(tokens[:-1].lower(), ".", file=sources)
            print(title.lower(), file=headlines)


def compare(folder: Path, archive: Path | None, other: Path) -> None:
    """Print the CPU time of each kind of input, in another checkout and in this one."""
    print(f"CPU time against {other}, the least of two runs each", flush=True)
    inputs = [
        ("Gigaword", "gigaword", folder / "speed"),
        ("Parallel files", "pairs", folder / "parallel"),
        ("Dated CSV", "pairs", folder / "large.csv"),
        *([(archive.name, "pairs", archive)] if archive else []),
    ]
    for label, module, source in inputs:
        runs = [prepare(module, source, checkout) for checkout in 2 * (other, _CHECKOUT)]
        theirs, ours = (min(cost.cpu_seconds for *_, cost in runs[side::2]) for side in (0, 1))
        print(
            f"  {label:21} {runs[0][0]:,} records: {theirs:.1f} to {ours:.1f} s "
            f"({ours / theirs - 1:+.0%})",
            flush=True,
        )


def report_ratio(folder: Path) -> None:
    files = sorted(map(str, (folder / "speed").iterdir()))
    zcat = min(measure(["gzip", "-dc", *files]) for _ in range(3))
    read, kept, job = prepare("gigaword", folder / "speed")
    print(f"{read:,} documents in {len(files)} files, {kept:,} kept, one worker")
    ratio, cpu_ratio = job.seconds / zcat.seconds, job.cpu_seconds / zcat.cpu_seconds
    print(f"  zcat  {zcat.seconds:6.1f} s  (CPU {zcat.cpu_seconds:.1f} s)")
    print(f"  job   {job.seconds:6.1f} s  (CPU {job.cpu_seconds:.1f} s), {job.peak_mb:.0f} MB")
    print(f"  ratio {ratio:6.1f}    (CPU {cpu_ratio:.1f})", flush=True)


def report_growth(folder: Path) -> None:
    print("Ten times the input", flush=True)
    for label, module, suffix in (
        ("Gigaword, many files", "gigaword", ""),
        ("Gigaword, one file", "gigaword", ".gz"),
        ("Dated CSV, one file", "pairs", ".csv"),
    ):
        few, _, small = prepare(module, folder / f"small{suffix}")
        many, _, large = prepare(module, folder / f"large{suffix}")
        print(
            f"  {label:21} {few:,} to {many:,} records: {small.seconds:.1f} to "
            f"{large.seconds:.1f} s (x{large.seconds / small.seconds:.1f}), {small.peak_mb:.0f} to "
            f"{large.peak_mb:.0f} MB (x{large.peak_mb / small.peak_mb:.2f})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sample", type=Path, help="a gzipped Gigaword file to repeat")
    parser.add_argument("--documents", type=int, default=200_000, help="for the speed test")
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--ratio-only", action="store_true", help="stop after the speed test")
    extent.add_argument("--against", type=Path, help="another checkout, to compare speed with")
    parser.add_argument("--archive", type=Path, help="a real archive, for that comparison")
    arguments = parser.parse_args()
    if arguments.documents < 5 * _DOCUMENTS_PER_FILE:
        parser.error(f"--documents must be at least {5 * _DOCUMENTS_PER_FILE}")
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), gigaword_files(arguments.sample)
        count = -(-arguments.documents // _DOCUMENTS_PER_FILE)
        write_gigaword(folder / "speed", files, count)
        report_ratio(folder)
        if arguments.ratio_only:
            return
        write_gigaword(folder / "small", files, count // 5)
        write_gigaword(folder / "large", files, 10 * (count // 5))
        write_pairs(folder, arguments.documents)
        report_growth(folder)
        if arguments.against:
            compare(folder, arguments.archive and arguments.archive.resolve(), arguments.against)


if __name__ == "__main__":
    main()
