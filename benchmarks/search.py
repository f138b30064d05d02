"""Measures the CPU seconds that one thread takes to turn raw articles into printable headlines.

    python benchmarks/search.py MODEL ARTICLES... [--articles 2000] [--against FOLDER] [--runs 5]

ARTICLES are JSON Lines files, gzipped or not, with the text under `body`. The script uses only
`nhg_core.api`, so it can time another version of NHG: `--against` names a folder that holds that
version's source. Runs of the two then alternate, each in a process of its own, and the status is 1
if their headlines differ.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

_WARM_UP = 32  # articles, which come after the timed ones so that no cache has seen those
_THIS_SOURCE = Path(__file__).resolve().parents[1]


def bodies(files: list[str]) -> Iterator[str]:
    """Yield the text of each article in the files."""
    for file in files:
        with (gzip.open if file.endswith(".gz") else open)(file, "rt", encoding="utf-8") as lines:
            yield from (json.loads(line)["body"] for line in lines if line.strip())


def measure(options: argparse.Namespace) -> dict[str, Any]:
    """Time one run in this process."""
    import torch

    from nhg_core import api

    articles = list(islice(bodies(options.files), options.articles + _WARM_UP))
    timed = articles[: options.articles]
    generator = api.load(options.model, device="cpu")
    torch.set_num_threads(1)
    generator.headlines(articles[-_WARM_UP:], max_bytes=options.max_bytes)
    start = time.process_time()
    headlines = generator.headlines(timed, max_bytes=options.max_bytes)
    seconds = time.process_time() - start
    return {"seconds": seconds, "headlines": headlines, "source": api.__file__}


def measure_source(source: Path, options: argparse.Namespace) -> dict[str, Any]:
    """Time one run in a new process, which imports NHG from `source`."""
    command = [sys.executable, "-P", __file__, options.model, *options.files, "--json"]
    command += ["--articles", str(options.articles)]
    command += ["--max-bytes", str(options.max_bytes)] if options.max_bytes else []
    environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    run = json.loads(output)
    if Path(run["source"]).resolve().parents[1] != source:
        sys.exit(f"{source} holds no source of NHG: the run imported {run['source']}")
    return run


def compare(options: argparse.Namespace) -> bool:
    """Print the medians of alternating runs. Return whether all gave the same headlines."""
    sources = {"other": options.against.resolve(), "this": _THIS_SOURCE}
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in sources}
    for _ in range(options.runs):
        for name, source in sources.items():
            runs[name].append(measure_source(source, options))
            print(f"{name}: {runs[name][-1]['seconds']:.2f} s", flush=True)
    other, this = (median(run["seconds"] for run in runs[name]) for name in sources)
    print(f"medians: {this:.2f} s against {other:.2f} s, a ratio of {this / other:.3f}")
    headlines = [run["headlines"] for name in sources for run in runs[name]]
    different = sum(len(set(versions)) > 1 for versions in zip(*headlines, strict=True))
    print(f"headlines that differ: {different} of {len(headlines[0]):,}")
    return not different


def main() -> None:
    """Run the benchmark that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("files", nargs="+", metavar="articles")
    parser.add_argument("--articles", type=int, default=2_000)
    parser.add_argument("--max-bytes", type=int)
    parser.add_argument("--against", type=Path, metavar="FOLDER")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--json", action="store_true", help="print the headlines too")
    options = parser.parse_args()
    if options.against:
        sys.exit(not compare(options))
    run = measure(options)
    summary = f"{len(run['headlines']):,} articles: {run['seconds']:.2f} CPU seconds"
    print(json.dumps(run) if options.json else summary)


if __name__ == "__main__":
    main()
