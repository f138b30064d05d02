"""Where a training step starts from, and where it finds its checkpoint."""

import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from kfp import dsl

from components.support.train_stage import train_stage
from components.train import train_mle
from nhg_core.logs import log
from nhg_core.text.config import TextConfig
from nhg_core.training import checkpoints
from nhg_core.training.metrics_logger import MetricsLogger
from tests.nhg_core.training.runs import at_step
from tests.toy import stories, write_corpus

SETTINGS = json.dumps(
    {
        "model": {"embedding_size": 8, "hidden_size": 8},
        "mle": {"max_steps": 4, "batch_size": 4, "validation_size": 2},
        "decode": {"beam": 1},
    }
)


@pytest.mark.parametrize("lowercase", [True, False])
def test_mle_goes_on_from_a_model_that_reads_the_same_text(toy_model, tmp_path, lowercase):
    pairs, text = stories(680)[600:640], TextConfig(lowercase=lowercase)
    corpus = write_corpus(tmp_path / "c", text, train=pairs[:8], validation=pairs[8:])
    model = dsl.Model(uri=str(tmp_path / "model"))
    train_mle.python_func(dsl.Dataset(uri=corpus), toy_model, "", SETTINGS, "", model)
    ours, theirs = (Path(item, "vocabulary.json").read_text() for item in (model.path, toy_model))
    assert (ours == theirs) == lowercase


def test_a_pod_with_no_place_for_checkpoints_trains_and_says_so(toy_corpus, tmp_path):
    model = SimpleNamespace(uri="minio://mlpipeline/model", path=str(tmp_path / "m"), metadata={})
    with patch.object(log, "warning") as warning:
        train_mle.python_func(dsl.Dataset(uri=toy_corpus), "", "", SETTINGS, "", model)
    assert "--checkpoints" in warning.call_args.args[0]
    assert model.metadata["steps"] == 4


def test_a_retried_step_replaces_what_an_earlier_attempt_left_in_its_artifact(
    toy_corpus, toy_model, tmp_path
):
    model = dsl.Model(uri=str(shutil.copytree(toy_model, tmp_path / "model")))
    train_mle.python_func(dsl.Dataset(uri=toy_corpus), "", "", SETTINGS, "", model)
    assert model.metadata["steps"] == 4


def test_a_run_waits_for_one_that_differs_only_in_how_often_it_saves(
    toy_corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints, "_SECONDS_TO_WAIT_FOR_LOCK", 0)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # only the main thread may
    waits, second = threading.Event(), []
    monkeypatch.setattr(log, "info", lambda *parts: "waiting" in str(parts) and waits.set())

    def run(name, minutes):
        settings = json.loads(SETTINGS)
        settings["mle"]["checkpoint_minutes"] = minutes
        model = dsl.Model(uri=str(tmp_path / name))
        train_stage(toy_corpus, model, json.dumps(settings), "mle", None, str(tmp_path / "saved"))
        return Path(model.path, "weights.safetensors").read_bytes()

    def start_the_second():
        if not second:
            second.append(pool.submit(run, "second", 9))
            second[0].add_done_callback(lambda _: waits.set())
            assert waits.wait(60)

    with ThreadPoolExecutor(1) as pool, at_step(2, start_the_second):
        assert run("first", 5) == second[0].result()
    assert not list((tmp_path / "saved").iterdir())


@pytest.mark.slow
def test_a_retried_pod_finds_its_checkpoint_in_the_bucket_of_its_artifacts(
    toy_corpus, s3_bucket, tmp_path, monkeypatch
):
    steps, report = [], MetricsLogger.step

    def preempted_once(monitor, step, *others):
        steps.append(step)
        if steps == [1, 2]:
            os.kill(os.getpid(), signal.SIGTERM)
        report(monitor, step, *others)

    def attempt(name):
        model = SimpleNamespace(uri=f"{s3_bucket}/{name}", path=str(tmp_path / name), metadata={})
        train_mle.python_func(dsl.Dataset(uri=toy_corpus), "", "", SETTINGS, "", model)

    monkeypatch.setattr(MetricsLogger, "step", preempted_once)
    with pytest.raises(SystemExit):
        attempt("first")
    attempt("second")
    assert steps == [1, 2, 3, 4]
