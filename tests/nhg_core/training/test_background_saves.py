"""Training goes on while a checkpoint is written, and loses none by it."""

import errno
import signal
import threading
from unittest.mock import patch

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.training import checkpoints
from nhg_core.training.checkpoint_format import Checkpoint
from nhg_core.training.checkpoints import Checkpoints
from nhg_core.training.metrics_logger import MetricsLogger
from tests.nhg_core.training.runs import at_step, result, saved_steps


@pytest.fixture
def at_step_6(monkeypatch):
    """Holds back every write until somebody waits for it, and sets what happens at step 6."""
    awaited, actions = threading.Semaphore(0), []
    write, wait, step = checkpoints.write_checkpoint, checkpoints.wait, MetricsLogger.step

    def slow_write(*arguments):
        assert awaited.acquire(timeout=60)
        write(*arguments)

    def stepping(self, number, *rest):
        step(self, number, *rest)
        if number == 6 and actions:
            actions.pop()()

    monkeypatch.setattr(checkpoints, "write_checkpoint", slow_write)
    monkeypatch.setattr(checkpoints, "wait", lambda futures: (awaited.release(), wait(futures)))
    monkeypatch.setattr(MetricsLogger, "step", stepping)
    return actions.append


def test_a_slow_save_holds_its_own_step_and_outlasts_a_fault(mle, at_step_6, tmp_path):
    def fault():
        assert saved_steps(tmp_path / "broken.checkpoints") == []  # step 4 is still on its way
        raise ZeroDivisionError

    at_step_6(fault)
    with pytest.raises(ZeroDivisionError):
        mle.run(tmp_path / "broken")
    assert saved_steps(tmp_path / "broken.checkpoints") == [4]
    mle.run(tmp_path / "broken")
    mle.run(tmp_path / "whole")
    assert result(tmp_path / "broken") == result(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]


def test_a_signal_during_a_save_keeps_that_step_and_the_current_one(mle, at_step_6, tmp_path):
    at_step_6(lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        mle.run(tmp_path / "model")
    assert saved_steps(tmp_path / "model.checkpoints") == [4, 6]


def test_a_run_that_was_taken_over_stops_at_its_next_save(mle, tmp_path):
    later = Checkpoints(str(tmp_path / "model.checkpoints"), {})
    with (
        at_step(6, later.take_over),
        at_step(9, lambda: pytest.fail("it trained on")),
        pytest.raises(InputError, match="a later run has taken over"),
    ):
        mle.run(tmp_path / "model")


def test_a_full_temporary_folder_costs_only_the_upload(tmp_path):
    saved = Checkpoints(f"memory://{tmp_path.name}", {})
    checkpoint = Checkpoint({"step": 1, "weights": torch.ones(9)}, b"")
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch.object(checkpoints, "write_checkpoint", side_effect=full):
        assert not saved.save(1, checkpoint)
    assert saved.save(1, checkpoint)
    saved.clear()
