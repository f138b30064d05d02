import subprocess
import sys

_CURVES_ON_A_FULL_DISK = """
import resource, sys, torch
from contextlib import closing
from nhg_core.errors import exit_on_input_error
from nhg_core.models.format import MODEL
from nhg_core.training.metrics_logger import MetricsLogger

resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
with exit_on_input_error(), MODEL.publishing(sys.argv[1]) as folder:
    with closing(MetricsLogger("mle", 1_000, folder)) as monitor:
        for step in range(1_000):
            monitor.step(step, torch.tensor(1.0), torch.tensor(True), 1)
        monitor.curves()
"""


def test_curves_that_find_no_room_give_one_line(tmp_path):
    command = [sys.executable, "-c", _CURVES_ON_A_FULL_DISK, tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    [line] = result.stderr.splitlines()
    assert f"cannot write {tmp_path}/model (File too large)" in line
