"""Checkpoints as each format version wrote them: runs on corpus-1 that were stopped at step 6."""

import json
import shutil
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from nhg_core.training.config import TrainingConfig
from nhg_core.training.train import train
from tests.nhg_core.training.runs import at_step

HERE = Path(__file__).parent
LAST_LOSS = {"adam": 2.520254, "adadelta": 3.899269}  # of steps 9 to 12, in the unbroken runs


def run(optimizer, out, checkpoints):
    rate = 0.05 if optimizer == "adam" else 1.0
    stage = {"optimizer": optimizer, "learning_rate": rate, "average": 0.9, "batch_size": 8}
    config = TrainingConfig(
        runtime={"device": "cpu", "precision": "float32"},
        model={"embedding_size": 4, "hidden_size": 4},
        mle=stage | {"max_steps": 12, "checkpoint_steps": 4},
        decode={"beam": 1},
    )
    return train(str(HERE / "corpus-1"), str(out), config, "mle", None, str(checkpoints))


@pytest.mark.parametrize("optimizer", LAST_LOSS)
def test_a_checkpoint_of_format_1_resumes(optimizer, tmp_path):
    saved = shutil.copytree(HERE / f"checkpoints-1-{optimizer}", tmp_path / "saved")
    with at_step(6, lambda: pytest.fail("it started again")):
        origin = run(optimizer, tmp_path / "model", saved)
    assert origin.stored()["earlier_software"] == [{"until_step": 6, "software": None}]
    history = origin.stored()["history"]
    assert [entry["step"] for entry in history] == [4, 8, 12]
    assert history[-1]["loss"] == pytest.approx(LAST_LOSS[optimizer], abs=1e-4)


def test_a_checkpoint_of_a_newer_format_is_refused_and_kept(tmp_path):
    saved = shutil.copytree(HERE / "checkpoints-1-adam", tmp_path / "saved")
    [manifest] = saved.glob("*/manifest.json")
    manifest.write_text(json.dumps({"kind": "checkpoint", "format_version": 99}))
    with pytest.raises(InputError, match=r"checkpoint format 99.*upgrade NHG"):
        run("adam", tmp_path / "model", saved)
    assert manifest.exists()
