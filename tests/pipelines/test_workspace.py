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


def test_a_failed_run_keeps_the_tuned_form_of_a_model_that_has_one(tmp_path):
    out = str(tmp_path / "run")
    with pytest.raises(ZeroDivisionError), local_runner(out, use_cache=False) as runner:  # noqa: PT012
        for name in ("train-mle/model", "tune-mle/tuned", "train-mrt/model"):
            (model := runner.work / "nhg" / name).mkdir(parents=True)
            (model / "manifest.json").write_text(name)
        raise ZeroDivisionError
    kept = sorted(file.read_text() for file in tmp_path.glob("nhg-*/manifest.json"))
    assert kept == ["train-mrt/model", "tune-mle/tuned"]
