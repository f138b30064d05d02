"""Tuning apart from training gives the model that both give together."""

import json
import shutil
import subprocess
import sys

import pytest

from nhg_core.models.format import MODEL
from nhg_core.training import decode_tuning
from nhg_core.training.config import TrainingConfig
from nhg_core.training.train import train
from nhg_core.training.tune import tune_model
from tests.nhg_core.training.runs import at_step, result, short

OTHER_TUNING = ("tune.size=3", "tune.length_penalty=2,3", "decode.batch_size=2")


def never_training():
    return at_step(1, lambda: pytest.fail("it trained again"))


@pytest.mark.parametrize("at_checkpoints", ["false", "true"])
def test_the_pipelines_two_steps_give_what_one_command_gives(job, at_checkpoints, tmp_path):
    changes = (*OTHER_TUNING, f"tune.at_checkpoints={at_checkpoints}", "decode.duc_min_words=4")
    job.run(together := tmp_path / "together", *changes)
    settings, trained, tuned = short(*changes), tmp_path / "trained", tmp_path / "tuned"
    for_training = TrainingConfig(**settings.for_training(job.objective))
    assert train(job.corpus, str(trained), for_training, job.objective, job.init).tuning is None
    tune_model(str(trained), job.corpus, str(tuned), TrainingConfig(**settings.for_tuning()))
    assert result(tuned) == result(together)
    decode = MODEL.read_manifest(str(tuned))["decode"]
    assert decode == MODEL.read_manifest(str(together))["decode"]
    assert (decode["length_penalty"] >= 2, decode["duc_min_words"]) == (True, 4)
    assert (tuned / "weights.safetensors").samefile(trained / "weights.safetensors")


def test_training_again_with_other_tuning_only_tunes(mle, half_trained, tmp_path, monkeypatch):
    mle.run(fresh := tmp_path / "fresh", *OTHER_TUNING)
    out = shutil.copytree(half_trained, tmp_path / "model")
    with never_training():
        assert mle.run(out, *OTHER_TUNING).tuning["items"] == 3
        assert result(out) == result(fresh)
        assert MODEL.read_manifest(str(out))["decode"] == MODEL.read_manifest(str(fresh))["decode"]

        monkeypatch.setattr(decode_tuning, "tune", lambda *_: pytest.fail("it tuned again"))
        mle.run(out, *OTHER_TUNING)
        for log in out.glob("tensorboard/*/events*"):  # which a copy of a model may lack
            log.unlink()
        assert mle.run(out, "tune.size=0", "decode.batch_size=3").tuning is None
        shutil.rmtree(out / "tensorboard", ignore_errors=True)
        assert mle.run(out, "tune.size=0").tuning is None
    assert MODEL.read_manifest(str(out))["decode"] == short().decode.model_dump(mode="json")


def test_the_step_imports_no_torch_when_there_is_nothing_to_try(half_trained, tmp_path):
    settings = json.dumps(short("tune.size=0", "decode.batch_size=5").for_tuning())
    program = f"""
import sys
from kfp import dsl
from components.tune import tune
model, tuned = dsl.Model(uri={half_trained!r}), dsl.Model(uri={str(tmp_path / "tuned")!r})
tune.python_func(model, model, {settings!r}, tuned)
assert not {{"torch", "datasets"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert MODEL.read_manifest(str(tmp_path / "tuned"))["decode"]["batch_size"] == 5
