import signal
from unittest.mock import patch

import pytest

from nhg_core.training import validation
from nhg_core.training.checkpoints import Checkpoints
from nhg_core.training.trainer import EarlyStopping, Trainer
from tests.nhg_core.training.runs import at_step, result, saved_steps


@pytest.fixture
def last_is_best(monkeypatch):
    """So that the published weights depend on every step."""
    real = EarlyStopping.offer
    monkeypatch.setattr(EarlyStopping, "offer", lambda self, step, _: real(self, step, step))


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
@pytest.mark.usefixtures("last_is_best")
def test_stopping_mid_epoch_and_resuming_gives_the_unbroken_run(job, optimizer, tmp_path):
    changes = [f"{job.objective}.optimizer={optimizer}"]
    changes += [f"{job.objective}.learning_rate=1"] * (optimizer == "adadelta")
    job.run(tmp_path / "whole", *changes)
    for step in (3, 9, 14):
        job.stop(step, tmp_path / "broken", *changes)
        assert saved_steps(tmp_path / "broken.checkpoints")[-1] == step
    with at_step(14, lambda: pytest.fail("a saved step was taken again")):
        assert job.run(tmp_path / "broken", *changes).best_step == 16
    assert result(tmp_path / "broken") == result(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]


@pytest.mark.slow
def test_a_command_killed_three_times_gives_the_unbroken_runs_weights(job, tmp_path, monkeypatch):
    monkeypatch.setenv("LAST_IS_BEST", "1")
    assert job.command(tmp_path / "whole").returncode == 0
    for mishap in ("kill:6:", "kill-saving:12:", "kill-validating:16:"):
        assert job.command(tmp_path / "broken", mishap=mishap).returncode == -signal.SIGKILL
    last = job.command(tmp_path / "broken")
    assert "resuming after step 12" in last.stderr
    assert result(tmp_path / "broken") == result(tmp_path / "whole")
    assert result(tmp_path / "whole")[1]["best_step"] == 16
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken", "whole"]


def test_resuming_on_a_machine_with_a_smaller_budget_keeps_the_training(mle, tmp_path):
    changes = ["mle.steps_per_cpu=4", "mle.checkpoint_steps=100"]
    with patch("nhg_core.training.stage.available_cpus", lambda: 2):
        mle.stop(6, tmp_path / "model", *changes)
    with patch("nhg_core.training.stage.available_cpus", lambda: 1):
        origin = mle.run(tmp_path / "model", *changes)
    assert (origin.best_step, origin.stopped_by) == (6, "steps_per_cpu")


def test_patience_and_the_best_weights_outlast_a_stop(mle, half_trained, tmp_path):
    mle.init = half_trained
    changes = ["mle.patience=3", "mle.learning_rate=1e-7"]
    mle.run(tmp_path / "whole", *changes)
    mle.stop(10, tmp_path / "broken", *changes)
    origin = mle.run(tmp_path / "broken", *changes)
    assert (origin.stopped_by, origin.steps, origin.best_step) == ("patience", 12, 0)
    assert result(tmp_path / "broken") == result(tmp_path / "whole")


def test_minutes_before_a_stop_count_towards_the_limit(mle, tmp_path):
    real = Trainer.state_dict

    def an_hour_later(self):
        state = real(self)
        state["monitor"]["minutes"] += 60
        return state

    with patch.object(Trainer, "state_dict", an_hour_later):
        mle.stop(14, tmp_path / "model", "mle.max_minutes=59")
    origin = mle.run(tmp_path / "model", "mle.max_minutes=59")
    assert (origin.stopped_by, origin.steps) == ("max_minutes", 14)


def test_ctrl_c_cuts_a_validation_short_and_the_next_run_makes_it_up(mle, tmp_path):
    def interrupted(*_):
        signal.raise_signal(signal.SIGINT)
        pytest.fail("decoding went on")

    mle.run(tmp_path / "whole")
    with patch.object(validation, "decode_set", interrupted), pytest.raises(KeyboardInterrupt):
        mle.run(tmp_path / "broken")
    assert saved_steps(tmp_path / "broken.checkpoints") == [4]
    mle.run(tmp_path / "broken")
    assert result(tmp_path / "broken") == result(tmp_path / "whole")


def test_the_clock_saves_between_validations_and_two_checkpoints_are_kept(mle, tmp_path):
    seen = []
    mle.run(tmp_path / "rarely")
    with at_step(8, lambda: seen.extend(saved_steps(tmp_path / "often.checkpoints"))):
        mle.run(tmp_path / "often", "mle.checkpoint_minutes=1e-12")
    assert seen == [6, 7]
    often, rarely = result(tmp_path / "often"), result(tmp_path / "rarely")
    assert (often[0], often[2]) == (rarely[0], rarely[2])


def test_a_finished_run_is_not_repeated_unless_it_is_damaged(mle, tmp_path):
    out = tmp_path / "model"
    with patch.object(Checkpoints, "clear"):  # as if killed just after publishing
        first = mle.run(out)
    with at_step(1, lambda: pytest.fail("it trained again")):
        assert mle.run(out) == first
    assert list(tmp_path.iterdir()) == [out]
    whole = result(out)
    (out / "weights.safetensors").write_bytes(b"")
    mle.run(out)
    assert result(out) == whole
