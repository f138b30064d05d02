"""Starting steps, as far as it can be tested without a container engine."""

import os
import signal
import sys
from contextlib import redirect_stdout

import pytest
from kfp import dsl, local

from components.base import component
from nhg_core import console
from nhg_core.errors import InputError
from pipelines.compile.config import ClusterConfig
from pipelines.compile.placement import configure_task
from pipelines.local import processes
from pipelines.local.containers import folders_to_mount
from pipelines.local.processes import run_step, starting_steps
from pipelines.local.run_output import RunOutput


@component
def failing(log: str) -> None:
    import os

    with open(log, "a") as file:
        print(os.environ["AWS_ENDPOINT_URL"], file=file)
    raise SystemExit(1)


@pytest.mark.filterwarnings("ignore:::kfp", "ignore:Task .* no effect")
def test_a_local_step_fails_once_and_ignores_the_cluster_s_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://here")
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    config = ClusterConfig(s3_endpoint="http://there", s3_secret="keys", retries=1)

    @dsl.pipeline
    def pipeline() -> None:
        configure_task(failing(log=str(tmp_path / "log")), "train", config, "nhg", gpus=1)

    local.init(local.SubprocessRunner(use_venv=False), str(tmp_path), str(tmp_path / "workspace"))
    with starting_steps(), pytest.raises(RuntimeError, match="failing"):
        pipeline()
    assert (tmp_path / "log").read_text() == "http://here\n"


@component
def handing_on(settings: str) -> str:
    return settings


@component
def refusing(settings: str) -> None:
    raise SystemExit(f"error: cannot use {settings}")


@pytest.mark.filterwarnings("ignore:::kfp")
def test_verbose_steps_name_their_fault_and_neither_show_nor_keep_a_key(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(local.config.LocalExecutionConfig, "instance", None)
    monkeypatch.setattr(console, "_masks", {})

    @dsl.pipeline
    def pipeline(settings: str) -> None:
        refusing(settings=handing_on(settings=settings).output)

    local.init(local.SubprocessRunner(use_venv=False), str(tmp_path), str(tmp_path / "workspace"))
    output = RunOutput(verbose=True)
    with starting_steps(), redirect_stdout(output), pytest.raises(RuntimeError):
        pipeline(settings='["--s3_session_token", "hush"]')
    said = 'the step refusing failed: cannot use ["--s3_session_token", "***"]'
    assert str(InputError(output.failure())) == said
    assert "hush" not in capsys.readouterr().err
    assert not [file for file in tmp_path.rglob("*.*") if "hush" in file.read_text()]


SLOW_TO_SAVE = """
import os, signal, sys, time
def save(*_):
    time.sleep(0.3)
    print("saving", flush=True)
    if sys.argv[1] == "by SIGTERM too":
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(0.1)
    if sys.argv[1] == "twice":
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(60)
    sys.exit("saved")
signal.signal(signal.SIGTERM, save)
time.sleep(0.3)
os.kill(os.getppid(), signal.SIGINT)
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("stopped", "step", "saves"),
    [
        ("once", "train_mle", True),
        ("twice", "train_mle", False),
        ("once", "prepare", False),
        ("by SIGTERM too", "train_mle", True),
    ],
)
def test_stopped_training_has_time_to_save_unless_it_is_stopped_again(
    capsys, monkeypatch, stopped, step, saves
):
    monkeypatch.setattr(processes, "_SECONDS_TO_CLEAN_UP", 0.05)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_step([sys.executable, "-c", SLOW_TO_SAVE, stopped], {}, step == "train_mle")
    finally:
        signal.signal(signal.SIGINT, earlier)
        signal.signal(signal.SIGTERM, on_sigterm)
    assert ("saved" in capsys.readouterr().out) == saves


@pytest.mark.parametrize(
    ("shared", "mounted"),
    [
        (["news/a.csv"], ["news"]),
        (["news/*/part-?.csv"], ["news"]),
        (["runs/not/yet"], ["runs"]),
        (["news/2020", "news", "runs/../runs"], ["news", "runs"]),
        (["latest"], ["latest", "news/2020"]),
        (["s3://bucket/news", "zip://a.csv::https://host/a.zip", ""], []),
        (["file://{here}/news/2020"], ["news/2020"]),
    ],
)
def test_a_container_is_given_the_folders_that_hold_its_paths(
    tmp_path, monkeypatch, shared, mounted
):
    monkeypatch.chdir(tmp_path)
    os.makedirs("news/2020")
    os.mkdir("runs")
    os.symlink("news/2020", "latest")
    (tmp_path / "news/a.csv").touch()
    folders = folders_to_mount(path.format(here=tmp_path) for path in shared)
    assert folders == [tmp_path / name for name in mounted]


@pytest.mark.parametrize("given", ["news", "news/*"])
def test_a_container_is_given_what_the_links_inside_its_folders_lead_to(tmp_path, given):
    for folder in ("news/2020", "disk/2021", "wire", "unrelated"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "wire/a.csv").touch()
    (tmp_path / "news/2021").symlink_to("../disk/2021")
    (tmp_path / "disk/2021/a.csv").symlink_to(tmp_path / "wire/a.csv")
    (tmp_path / "news/2020/all").symlink_to("..")
    folders = folders_to_mount([str(tmp_path / given)])
    assert folders == [tmp_path / name for name in ("disk/2021", "news", "wire")]


def test_a_path_that_would_hide_the_image_is_refused():
    with pytest.raises(InputError, match="create its folder first"):
        folders_to_mount(["/no-such-folder/run"])


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("NHG_CONTAINER_ENGINE", raising=False)
    with pytest.raises(InputError, match="needs podman or docker"), starting_steps("nhg"):
        pass
