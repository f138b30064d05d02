"""SIGTERM to a command's whole process group, as `timeout`, a shell or a scheduler sends it."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from tests.nhg_core.training.runs import NHG, saved_steps

ENDLESS = ["--preset=tiny", "--set=mle.max_steps=99999", "--set=mle.checkpoint_steps=99999"]
# Read by every Python process that the command starts. Step 3 lasts until the signal has come.
HOLD_STEP_3 = """
import os, signal, sys, time
if "worker" in " ".join(sys.orig_argv) or {"train", "train_mle"} & set(sys.orig_argv):
    from nhg_core.logs import log
    from nhg_core.training.metrics_logger import MetricsLogger

    def step(self, number, *_):
        if number == 3:
            log.info("in step 3")
            while not signal.getsignal(signal.SIGTERM).__self__.received:
                time.sleep(0.01)
            time.sleep(0.5)
            log.info("a progress line")

    MetricsLogger.step = step
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "has_reader"),
    [(["run"], False), (["train"], False), (["train", "--set=runtime.processes=2"], True)],
)
def test_the_current_step_is_saved_however_often_the_signal_comes(
    toy_corpus, tmp_path, command, has_reader
):
    (tmp_path / "sitecustomize.py").write_text(HOLD_STEP_3)
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    with subprocess.Popen(
        [sys.executable, *NHG, *command, f"--data={toy_corpus}", "--out=out", *ENDLESS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths, "NHG_CACHE_DIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        next(line for line in process.stderr if "in step 3" in line)
        if not has_reader:  # the signal also ends the `tee` of `nhg run 2>&1 | tee log`
            process.stderr.close()
        for pause in (0.001, 0.1, 0):
            os.killpg(process.pid, signal.SIGTERM)
            time.sleep(pause)
        if has_reader:
            assert re.fullmatch(
                "nhg: a progress line\nnhg: saved step 3: .*\n", process.stderr.read()
            )
    [checkpoints] = {folder.parent for folder in tmp_path.rglob("step-*")}
    assert saved_steps(checkpoints) == [3]
