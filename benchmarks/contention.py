"""MLE steps of preset `small`, alone and while other programs keep every core busy.

    python benchmarks/contention.py [--checkout DIR] [--steps N]

`--checkout` measures another copy of NHG. Variables such as OMP_NUM_THREADS, GOMP_SPINCOUNT and
OMP_WAIT_POLICY reach the training. It needs an idle machine. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
MOST_SLOWDOWN = 3
PAIRS, WARM_UP_STEPS = 8_000, 3
SECONDS_ALONE, SECONDS_BUSY = 35, 60  # then the steps so far stand for all


@contextmanager
def busy_cores() -> Iterator[None]:
    """A loop for each core, in plain processes that end with this one."""
    loop = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", loop]))
            stack.callback(process.kill)
        yield


def measure(corpus: Path, options: argparse.Namespace) -> dict[str, Any]:
    """The loops start here, so that they inherit nothing that NHG sets for its own process."""
    command = [sys.executable, "-P", __file__, f"--train={corpus}", f"--steps={options.steps}"]
    environment = os.environ | {"PYTHONPATH": str(options.checkout.resolve())}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as training:
        assert training.stdout
        if not (first := training.stdout.readline()):
            raise SystemExit("nhg train failed")
        with busy_cores():
            alone, busy = json.loads(first), json.loads(training.stdout.readline())
    return {"alone": alone, "busy": busy, "slowdown": round(busy["seconds"] / alone["seconds"], 2)}


def train(corpus: Path, steps: int) -> None:
    """Run `nhg train`, and print a line of JSON after each of two stretches of steps."""
    from pipelines.cli import main as cli

    def stretches() -> Iterator[None]:
        import torch

        for limit in (SECONDS_ALONE, SECONDS_BUSY):
            yield from [None] * WARM_UP_STEPS
            start, cpu, done = time.perf_counter(), time.process_time(), 0
            while done < steps and time.perf_counter() - start < limit:
                yield
                done += 1
            times = {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu}
            figures = {name: round(value * steps / done, 2) for name, value in times.items()}
            counts = {"steps_timed": done, "threads": torch.get_num_threads()}
            print(json.dumps(figures | counts), flush=True)
        raise SystemExit

    def timed_app(**arguments: Any) -> None:
        # Imported only now, when `main` has set up the process for torch.
        from nhg_core.training.metrics_logger import MetricsLogger

        clock = stretches()
        with patch.object(MetricsLogger, "step", lambda *_: next(clock)):
            app(**arguments)

    sys.argv[1:] = ["train", f"--data={corpus}", f"--out={corpus.parent / 'model'}"]
    sys.argv += ["--preset=small", "--set=runtime.device=cpu", "--set=mle.checkpoint_steps=9999"]
    app = cli.app
    with patch.object(cli, "app", timed_app):
        cli.main()


def main() -> None:
    """Print the figures, and fail if busy cores slow training by too much."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", type=Path, default=ROOT)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--train", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.train:
        return train(options.train, options.steps)
    sys.path.insert(0, str(ROOT))
    from benchmarks.training_memory import write_corpus

    with tempfile.TemporaryDirectory(prefix="nhg-") as scratch:
        write_corpus(corpus := Path(scratch, "corpus"), PAIRS)
        figures = measure(corpus, options)
    print(json.dumps({"steps": options.steps, **figures}))
    if figures["slowdown"] > MOST_SLOWDOWN:
        raise SystemExit(f"more than {MOST_SLOWDOWN} times as slow beside busy cores")


if __name__ == "__main__":
    main()
