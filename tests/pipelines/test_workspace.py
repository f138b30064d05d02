"""The working folder of a run without the cache."""

import subprocess
import sys

import pytest

from pipelines.local.runner import local_runner

_KILLED = """
import os, sys
from pipelines.local.runner import local_runner
with local_runner(sys.argv[1], use_cache=False):
    os.kill(os.getpid(), 9)
"""


def test_a_later_run_clears_a_killed_ones_work_but_not_a_model_that_was_kept(tmp_path):
    out = str(tmp_path / "run")
    with pytest.raises(ZeroDivisionError), local_runner(out, use_cache=False) as runner:  # noqa: PT012
        (model := runner.work / "nhg/train-mle/model").mkdir(parents=True)
        (model / "manifest.json").touch()
        raise ZeroDivisionError
    subprocess.run([sys.executable, "-c", _KILLED, out])
    assert list(tmp_path.glob(".nhg-work-*"))
    with local_runner(out, use_cache=False):
        pass
    [kept] = tmp_path.iterdir()
    assert (kept / "manifest.json").exists()
