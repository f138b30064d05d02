"""Runs that log to a real MLflow server: locally, and as a cluster's pods."""

import json
import os
import re
import signal
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from nhg_core.training.metrics_logger import MetricsLogger
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import load_settings
from tests.mlflow_server import MlflowServer
from tests.pipelines.kubeflow_cache import Backend
from tests.pipelines.one_process import nhg_in_process
from tests.toy import stories, write_corpus

pytestmark = pytest.mark.slow

QUICK = ["mle.max_steps=6", "mle.checkpoint_steps=2", "tune.size=0", "decode.beam=1"]
WITHOUT_MRT = [*QUICK, "mrt.max_steps=0"]
ALL_STEPS = [1, 2, 3, 4, 5, 6]


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    server = MlflowServer(tmp_path_factory.mktemp("mlflow"))
    yield server
    server.stop()


@pytest.fixture
def mlflow(_server, monkeypatch, tmp_path):
    _server.start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", _server.url.replace("://", "://ann:opensesame@"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", experiment := f"desk {uuid.uuid4().hex}")
    for limit in ("_SECONDS_TO_ANSWER", "_SECONDS_TO_FLUSH"):  # the machine may be busy
        monkeypatch.setattr(f"nhg_core.tracking.mlflow_run.{limit}", 120)
    _server.own_runs = lambda: _server.runs(experiment)
    return _server


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    pairs = stories(90)
    splits = {"train": pairs[:60], "validation": pairs[60:65], "test": pairs[65:70]}
    return write_corpus(tmp_path_factory.mktemp("data") / "corpus", gate=pairs[70:], **splits)


def run(data, settings, *others, command="run"):
    changes = (f"--set={setting}" for setting in settings)
    return nhg_in_process(command, "--preset=tiny", "--data", data, "--out=out", *changes, *others)


@contextmanager
def after_step(number, action):
    record = MetricsLogger.step

    def step(self, step, *others):
        record(self, step, *others)
        if step == number:
            action(self)

    with patch.object(MetricsLogger, "step", step):
        yield


def crash(logger):
    logger.curves()  # on disk, as a progress line would leave them
    raise OSError("the disk failed")


def test_a_run_is_all_there_and_so_is_one_whose_steps_came_from_the_cache(mlflow, data, capfd):
    for _ in range(2):
        printed = run(data, [*QUICK, "mrt.max_steps=2", "seed=7"], "--registry=models")
    first, cached = mlflow.own_runs()
    scores = json.loads(Path("out/metrics.json").read_text())["systems"]
    for own, outcome in (first, "turned down"), (cached, "nothing new"):
        assert (own["status"], own["tags"]["nhg.outcome"]) == ("FINISHED", outcome)
        assert {"seed": "7", "mle.max_steps": "6", "data": data}.items() <= own["params"].items()
        assert mlflow.steps(own, "mle/loss") == ALL_STEPS
        assert mlflow.steps(own, "mle/validation/rouge1") == [2, 4, 6]
        assert mlflow.steps(own, "mrt/loss") == [1, 2]
        for system in ("lead", "mle", "mrt"):
            assert own["metrics"][f"{system}.test.rougeL"] == scores[system]["test"]["rougeL"]
    assert mlflow.artifact(cached, "report.html") == Path("out/report.html").read_bytes()
    assert b"max_steps: 6" in mlflow.artifact(first, "settings.yaml")
    assert "opensesame" not in str([first, cached, printed, capfd.readouterr()])


def test_a_run_that_resumes_before_its_last_point_goes_on_in_the_same_run(mlflow, data):
    with after_step(5, crash), pytest.raises(AssertionError):
        run(data, WITHOUT_MRT)
    [failed] = mlflow.own_runs()
    assert failed["status"] in ("FAILED", "KILLED")
    assert mlflow.steps(failed, "mle/loss") == ALL_STEPS[:5]
    run(data, [*WITHOUT_MRT, "mle.checkpoint_minutes=9"])  # from the checkpoint of step 4
    [resumed] = mlflow.own_runs()
    assert (resumed["run_id"], resumed["status"]) == (failed["run_id"], "FINISHED")
    assert mlflow.steps(resumed, "mle/loss") == ALL_STEPS
    assert "nhg.failure" not in resumed["tags"]


def test_pods_log_too_and_the_exit_handler_marks_a_failure(mlflow, data, tmp_path, monkeypatch):
    variables = [f"cluster.env.MLFLOW_TRACKING_URI={mlflow.url}"]
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    compile_pipeline(tmp_path / "p.yaml", load_settings("tiny", None, [*WITHOUT_MRT, *variables]))
    backend, paths = Backend(tmp_path / "bucket"), {"data": data, "registry": f"{tmp_path}/models"}
    with after_step(5, crash):
        backend.run(tmp_path / "p.yaml", **paths)
    [failed] = mlflow.own_runs()
    assert failed["tags"]["nhg.failure"] == "the step train-mle failed: the disk failed"
    assert (failed["status"], mlflow.steps(failed, "mle/loss")) == ("FAILED", ALL_STEPS[:5])
    assert "prepare" not in backend.run(tmp_path / "p.yaml", **paths).ran
    [resumed] = mlflow.own_runs()
    assert (resumed["status"], mlflow.steps(resumed, "mle/loss")) == ("FINISHED", ALL_STEPS)


def test_a_training_outside_the_pipeline_is_logged_and_resumed_too(mlflow, data):
    with (
        after_step(3, lambda _: os.kill(os.getpid(), signal.SIGTERM)),
        pytest.raises(AssertionError),
    ):
        run(data, QUICK, command="train")
    assert [own["status"] for own in mlflow.own_runs()] == ["KILLED"]
    run(data, QUICK, command="train")
    [resumed] = mlflow.own_runs()
    assert (resumed["status"], mlflow.steps(resumed, "mle/loss")) == ("FINISHED", ALL_STEPS)


def test_a_run_whose_server_is_stopped_half_way_finishes(mlflow, data):
    with after_step(3, lambda _: mlflow.stop()), patch("nhg_core.logs.log.warning") as warn:
        assert "Report:" in run(data, WITHOUT_MRT)
    warnings = str(warn.call_args_list)
    assert re.search("cannot log to MLflow.*refused.*incomplete", warnings)
    assert "opensesame" not in warnings
    assert Path("out/model/weights.safetensors").is_file()
