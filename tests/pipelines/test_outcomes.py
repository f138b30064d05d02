"""The one message that a run's webhook gets: from `nhg run`, and from a cluster's exit handler."""

import csv
import os
from pathlib import Path
from unittest.mock import patch

import pytest

from components.notify import notify
from components.support.outcome import noting_failure
from nhg_core.errors import InputError
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import load_settings
from tests.pipelines.kubeflow_cache import Backend
from tests.pipelines.one_process import nhg_in_process
from tests.toy import stories, write_corpus

QUICK = ["mrt.max_steps=0", "tune.size=0", "gate.min_articles=10", "runtime.precision=float32"]
RUN = ("run", "--preset=tiny", "--out=out", *(f"--set={setting}" for setting in QUICK))


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = stories(460)
    splits = {"train": pairs[:400], "validation": pairs[400:410], "test": pairs[410:420]}
    return write_corpus(tmp_path / "data", gate=pairs[420:], **splits)


def only_message(hook):
    [message], hook.messages[:] = hook.messages, []
    return message


@pytest.mark.slow
def test_each_local_run_posts_one_message_and_a_hook_that_is_down_fails_none(hook, data):
    command = *RUN, "--data", data, "--registry=models"
    nhg_in_process(*command)
    promoted = only_message(hook)
    assert (promoted["outcome"], promoted["version"], promoted["live"]) == ("promoted", 1, 1)
    assert "Promoted: version 1 is live" in promoted["text"]
    assert promoted["scores"]["rouge1"] > 50
    nhg_in_process(*command)
    assert only_message(hook)["outcome"] == "nothing new"
    nhg_in_process(*command, "--set=mle.max_steps=2")
    refused = only_message(hook)
    assert (refused["outcome"], refused["version"], refused["live"]) == ("turned down", 2, 1)
    assert "It does not beat version 1" in refused["text"]
    hook.answers.append(500)
    assert "Nothing new" in nhg_in_process(*command)


@pytest.mark.slow
def test_a_run_that_the_data_check_stops_posts_why(nhg, hook, tmp_path):
    rows = [(title, text) for text, title in stories(200)]
    rows[100:] = [("Subscribe to read this story", text) for _, text in rows[100:]]
    with (tmp_path / "news.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("title", "text"), *rows])
    result = nhg(*RUN, "--data=news.csv", cwd=tmp_path)
    message = only_message(hook)
    assert (result.returncode, message["outcome"]) == (1, "failed")
    assert "the step check-data failed: the data looks broken" in message["text"]
    assert hook.url not in result.stderr


@pytest.mark.parametrize(
    ("mistake", "cause"), [("--set=sed=1", "no setting sed"), ("--data=gone.csv", "gone.csv")]
)
def test_a_run_that_fails_before_its_first_step_posts_too_but_no_dry_run(
    hook, data, mistake, cause
):
    for others in (["--dry-run"], []):
        with pytest.raises(InputError):
            nhg_in_process(*RUN, mistake, *others)
    message = only_message(hook)
    assert (message["outcome"], cause in message["reason"]) == ("failed", True)


@pytest.mark.slow
def test_an_exit_handler_posts_one_message_and_spoils_no_cache(hook, data, tmp_path):
    secret = "cluster.env_secrets.NHG_WEBHOOK_URL=chat/url"
    compile_pipeline(Path("plain.yaml"), load_settings("tiny", None, QUICK))
    compile_pipeline(Path("p.yaml"), load_settings("tiny", None, [*QUICK, secret]))
    backend, registry = Backend(tmp_path / "bucket"), tmp_path / "models"

    def week(source=data):
        return backend.run("p.yaml", data=source, registry=str(registry))

    week(str(tmp_path / "gone.csv"))  # before the registry exists
    assert only_message(hook)["reason"].startswith("the step snapshot failed: ")
    first = week()
    message = only_message(hook)
    assert (message["outcome"], message["version"], message["run_id"]) == ("promoted", 1, first.id)
    assert week().ran == {"snapshot", "check-data", "promote", "notify"}
    assert only_message(hook)["outcome"] == "nothing new"
    assert len(backend.run("plain.yaml", data=data, registry=str(registry)).ran) == 3
    pairs = stories(60)
    week(write_corpus(tmp_path / "cut", train=pairs[:40], validation=pairs[40:50], test=pairs[50:]))
    assert "the step check-data failed: the data looks broken" in only_message(hook)["text"]
    assert list(registry.glob("checkpoints/outcomes/*")) == []


def test_a_killed_step_is_named_and_one_that_succeeded_on_a_retry_is_not(hook, tmp_path):
    with patch.dict(os.environ, NHG_RUN_ID="run", NHG_STEP="prepare"):
        with pytest.raises(InputError), noting_failure(str(tmp_path)):
            raise InputError("the bucket is down")
        with noting_failure(str(tmp_path)):
            pass
    with patch.dict(os.environ, NHG_RUN_ID="run", NHG_STEP="train-mle"):
        (never_left := noting_failure(str(tmp_path))).__enter__()
    with patch.dict(os.environ, NHG_RUN_ID="run"), patch("components.support.step.show_progress"):
        notify.python_func("s3://news/archive", "", "", str(tmp_path))
    [line] = only_message(hook)["reason"].splitlines()
    assert line.startswith("the step train-mle failed: it was killed")
    never_left.__exit__(None, None, None)
