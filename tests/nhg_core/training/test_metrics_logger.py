import subprocess
import sys
from unittest.mock import patch

import pytest
import torch

from nhg_core.logs import log
from nhg_core.training.metrics_logger import MetricsLogger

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


@pytest.mark.parametrize(("max_minutes", "left"), [(None, "about 48 min"), (40, "about 8 min")])
def test_a_line_gives_the_time_left_at_the_pace_since_resuming(max_minutes, left):
    with patch("time.monotonic", return_value=0) as clock, patch.object(log, "info") as info:
        logger = MetricsLogger("mle", 100, None, max_minutes=max_minutes)
        logger.load_state_dict(logger.state_dict() | {"minutes": 30})
        for step, clock.return_value in (51, 60), (52, 120):
            logger.step(step, torch.tensor(1.0), torch.tensor(True), 1)
    form, *values = info.call_args.args
    assert (form % tuple(values)).startswith(f"mle step 52/100, 32.0 min, {left} left: ")
