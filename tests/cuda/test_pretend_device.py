"""The CUDA path on a pretend device, in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from scripts.environment import TORCH

HERE = Path(__file__).parent
CEILINGS = sorted(HERE.glob("*_ceilings.py"))
LOCKED = f"{TORCH.partition('==')[2]}+cpu"


@pytest.mark.skipif(not shutil.which("g++"), reason="the pretend GPU needs g++")
@pytest.mark.skipif(
    sys.platform != "linux" or torch.__version__ != LOCKED,
    reason=f"the pretend GPU needs Linux and torch {LOCKED}",
)
@pytest.mark.parametrize("selection", ["not slow", pytest.param("slow", marks=pytest.mark.slow)])
def test_the_cuda_path_runs_on_a_pretend_device(selection, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.cuda.pretend_device"]
    command += ["-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}", "-m", selection]
    # Without NHG's switch, torch starts as in a program that imports it first.
    unwanted = ("PYTEST_", "TORCH_DISABLE_NATIVE_JIT", "USE_HUB_KERNELS")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(unwanted)}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [*command, HERE / "test_gpu.py", HERE / "pretend_only.py", *CEILINGS],
        cwd=HERE.parents[1],
        env=environment,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout.splitlines()[-1], done.stdout


def test_importing_nhg_switches_off_the_kernels_that_torch_would_compile(monkeypatch):
    monkeypatch.delenv("TORCH_DISABLE_NATIVE_JIT", raising=False)
    program = "import nhg_core.api, os, sys; assert 'torch' not in sys.modules; "
    program += "print(os.environ['TORCH_DISABLE_NATIVE_JIT'])"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=HERE.parents[1]) == b"1\n"
