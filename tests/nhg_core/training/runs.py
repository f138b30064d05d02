"""Short runs that cross an epoch, and ways to break them off."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from nhg_core.training.checkpoints import SAVING_THREAD
from nhg_core.training.metrics_logger import MetricsLogger
from nhg_core.training.train import train
from pipelines.settings import load_settings

NHG = ["-P", "-c", "from pipelines.cli.main import main; main()"]
SHORT = ["runtime.precision=float32", "runtime.device=cpu", "mrt.samples=4"] + [
    f"{stage}.{change}"
    for stage in ("mle", "mrt")
    for change in ("max_steps=16", "checkpoint_steps=4", "batch_size=7", "learning_rate=0.01")
]


def short(*changes):
    return load_settings("tiny", None, [*SHORT, *changes])


class Job:
    """One objective on one corpus, to be run in this process or as a command."""

    def __init__(self, corpus, objective="mle", init=None):
        self.corpus, self.objective, self.init = corpus, objective, init

    def run(self, out, *changes, **options):
        return train(self.corpus, str(out), short(*changes), self.objective, self.init, **options)

    def stop(self, step, out, *changes, **options):
        stop = at_step(step, lambda: signal.raise_signal(signal.SIGTERM))
        with stop, pytest.raises(SystemExit, match="143"):
            self.run(out, *changes, **options)

    def command(self, out, *changes, mishap="", launcher=(), options=(), **environment):
        arguments = ["train", "--data", self.corpus, "--out", out, "--preset", "tiny", *options]
        arguments += ["--objective", self.objective, *(["--init", self.init] if self.init else [])]
        arguments += [f"--set={change}" for change in (*SHORT, *changes)]
        paths = [Path(__file__).parent / "mishaps", Path(__file__).parents[3]]
        environment |= {"MISHAP": mishap, "PYTHONPATH": os.pathsep.join(map(str, paths))}
        return subprocess.run(
            [*launcher, sys.executable, *NHG, *map(str, arguments)],
            env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
            capture_output=True,
            encoding="utf-8",
            timeout=500,
        )


def wait_for_saves():
    for thread in threading.enumerate():
        if thread.name.startswith(SAVING_THREAD):
            thread.join()


@contextmanager
def at_step(step, action):
    """Act after this step, once earlier saves are done."""
    real = MetricsLogger.step

    def wrapped(self, number, *rest):
        real(self, number, *rest)
        if number == step:
            wait_for_saves()
            action()

    with patch.object(MetricsLogger, "step", wrapped):
        yield


def result(folder):
    """All that a run gives but its times: weights, history and curves."""
    origin = json.loads((folder / "manifest.json").read_text())["origin"]
    for entry in origin["history"]:
        del entry["minutes"]
    events = EventAccumulator(str(folder / "tensorboard" / origin["objective"])).Reload()
    tags = events.Tags()["scalars"]
    curves = {tag: [(event.step, event.value) for event in events.Scalars(tag)] for tag in tags}
    return (folder / "weights.safetensors").read_bytes(), origin, curves


def saved_steps(folder):
    return sorted(int(path.name.split("-")[1]) for path in Path(folder).glob("step-*"))
