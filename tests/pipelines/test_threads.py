"""`runtime.threads`, and the threads of a program that is given none."""

import os
import subprocess
import sys

import pytest
import torch
import yaml
from kfp import dsl, local

from components.base import component
from nhg_core.training.recipe import recipe_of
from nhg_core.training.train import train
from pipelines.headline_pipeline import compile_pipeline
from pipelines.local.run_output import RunOutput
from pipelines.local.runner import local_runner
from pipelines.settings import load_settings, step_settings

THREE = "runtime.threads=3"


def test_training_takes_the_threads_that_are_set(toy_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", (asked := []).append)
    settings = load_settings("tiny", None, [THREE, "mle.max_steps=1", "tune={size: 2}"])
    train(toy_corpus, str(tmp_path / "model"), settings, "mle")
    assert asked == [3]


def test_threads_change_no_checkpoint_or_cache_key(toy_corpus):
    plain, changed = load_settings("tiny"), load_settings("tiny", None, [THREE])
    assert step_settings(changed) == step_settings(plain)
    assert "threads" not in "".join(step_settings(plain))  # as stored registries have them
    assert recipe_of(toy_corpus, changed, "mle", None) == recipe_of(toy_corpus, plain, "mle", None)


def pod_variables(file, *changes):
    """Of each step, by its task's name."""
    compile_pipeline(file, load_settings("tiny", None, changes))
    executors = next(yaml.safe_load_all(file.read_text()))["deploymentSpec"]["executors"]
    return {
        name.removeprefix("exec-"): {
            item["name"]: item["value"] for item in executor["container"]["env"]
        }
        for name, executor in executors.items()
    }


def test_pods_get_the_threads_that_are_set(tmp_path):
    for variables in pod_variables(tmp_path / "pipeline.yaml", THREE).values():
        assert variables["OMP_NUM_THREADS"] == variables["MKL_NUM_THREADS"] == "3"


def test_a_pod_is_told_of_its_cpu_request(tmp_path):
    pods = pod_variables(tmp_path / "pipeline.yaml", "cluster.train.cpu=4500m")
    told = [pods[step].get("NHG_CPUS") for step in ("prepare", "train-mle", "decode-mle")]
    assert told == ["1", "4", None]


@component
def telling_threads(checkpoints: str) -> str:
    import os

    return os.environ["OMP_NUM_THREADS"] + os.environ["MKL_NUM_THREADS"]


@pytest.mark.filterwarnings("ignore:::kfp")
def test_a_local_step_gets_the_threads_that_are_set(tmp_path, monkeypatch):
    from kfp.compiler import Compiler

    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)

    @dsl.pipeline
    def pipeline(checkpoints: str) -> str:
        return telling_threads(checkpoints=checkpoints).output

    with local_runner(str(tmp_path / "out"), use_cache=False, threads=3) as runner:
        Compiler().compile(pipeline, str(runner.specification))
        assert runner.run({}, RunOutput(verbose=False), None, []) == {"Output": "33"}


NHG = (
    "import contextlib, pipelines.cli.main as cli\nwith contextlib.suppress(SystemExit): cli.main()"
)


@pytest.mark.parametrize("program", [NHG, "import components.support.step"])
def test_a_program_with_one_cpu_runs_one_thread_that_hardly_spins(program):
    variables = {k: v for k, v in os.environ.items() if "OMP_" not in k and "MKL_" not in k}
    variables |= {"NHG_CPUS": "1", "OMP_DISPLAY_ENV": "verbose"}
    code = f"{program}\nimport torch; print(torch.get_num_threads())"
    command = [sys.executable, "-c", code, "--version"]
    done = subprocess.run(command, capture_output=True, text=True, env=variables, check=True)
    assert done.stdout.splitlines()[-1] == "1"
    assert "GOMP_SPINCOUNT = '2000'" in done.stderr
