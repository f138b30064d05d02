"""Folders that store `attention: luong`, or a digest of it, under its new name `copy-aware`."""

import shutil
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from nhg_core.models.folder import load_model
from nhg_core.registry.store import Registry, model_digest
from nhg_core.training.config import TrainingConfig
from nhg_core.training.train import train
from tests.nhg_core.training.runs import at_step
from tests.toy import CPU

HERE = Path(__file__).parent
LAST_LOSS = 2.812599  # of steps 9 to 12, in the unbroken run


def resume(attention, tmp_path):
    saved = shutil.copytree(HERE / "checkpoints-1-luong", tmp_path / "saved")
    stage = {"optimizer": "adam", "learning_rate": 0.05, "average": 0.9, "batch_size": 8}
    config = TrainingConfig(
        runtime={"device": "cpu", "precision": "float32"},
        model={"embedding_size": 4, "hidden_size": 4, "attention": attention},
        mle=stage | {"max_steps": 12, "checkpoint_steps": 4},
        decode={"beam": 1},
    )
    return train(str(HERE / "corpus-1"), str(tmp_path / "model"), config, "mle", None, str(saved))


def test_a_model_loads_under_the_new_name():
    assert '"luong"' in (HERE / "model-1-small/manifest.json").read_text()
    assert load_model(str(HERE / "model-1-small"), CPU).config.attention == "copy-aware"


def test_an_interrupted_training_resumes_under_the_new_name(tmp_path):
    with at_step(6, lambda: pytest.fail("it started again")):
        origin = resume("copy-aware", tmp_path)
    assert origin.history[-1].loss == pytest.approx(LAST_LOSS, abs=1e-4)


def test_it_does_not_resume_with_another_attention(tmp_path):
    with pytest.raises(InputError, match="attention was copy-aware and is now input-feeding"):
        resume("input-feeding", tmp_path)


def test_a_model_has_its_registered_digest_under_either_name(tmp_path):
    registry = Registry(str(HERE / "registry-1"))
    version = registry.history().versions[1]
    folder = Path(shutil.copytree(registry.model_url(version), tmp_path / "model"))
    assert model_digest(str(folder)) == version.digest
    text = (folder / "manifest.json").read_text()
    assert '"luong"' in text
    (folder / "manifest.json").write_text(text.replace('"luong"', '"copy-aware"'))
    assert model_digest(str(folder)) == version.digest
