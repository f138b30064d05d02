"""A version trained again from what `nhg models show` gives, with no cache and no registry."""

import json
import shlex
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from tests.pipelines.cli.test_run_news import QUICK, write_archive
from tests.pipelines.one_process import nhg_in_process
from tests.toy import stories, write_articles, write_corpus
from tests.toy_backbones import tiny_backbone

pytestmark = pytest.mark.slow

TINY = ["--preset=tiny", "--set=tune.size=4", "--set=mle.max_steps=5", "--set=mrt.max_steps=0"]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def models(*arguments):
    return nhg_in_process("models", *arguments, "--registry=models")


def weights(model):
    files = {file.name: file.read_bytes() for file in Path(model).rglob("*.safetensors")}
    assert files
    return files


def assert_repeats(number, *options):
    """Run the two commands that `show` prints."""
    lines = models("show", number).partition("To train it again\n")[2].splitlines()
    (_, _, *show, _, file), (_, _, *run) = map(shlex.split, lines[:2])  # after `# nhg`
    Path(file).write_text(nhg_in_process(*show), encoding="utf-8")
    nhg_in_process(*run, "--out=again", "--no-cache", *options)
    stored = json.loads(models("show", number, "--json"))["model"]
    assert weights("again/model") == weights(stored)


def test_a_warm_start_with_a_budget_for_its_machine_repeats_on_other_cores(monkeypatch):
    data = write_articles(Path("news.csv"), 150)
    run = "run", "--data", data, "--out=run", "--registry=models", *TINY
    nhg_in_process(*run)
    models("promote", 1)
    write_articles(Path(data), 200)
    monkeypatch.setattr("nhg_core.training.stage.available_cpus", lambda: 3)
    budget = "mle.max_steps=99", "mle.steps_per_cpu=4", "mrt.max_steps=2", "retrain.from_live=true"
    nhg_in_process(*run, *(f"--set={setting}" for setting in budget))
    models("promote", 2)  # so the live version is no longer its start
    shown = json.loads(models("show", "--json"))
    assert (shown["parent"], shown["files"][0]["name"], shown["files"][0]["read"]) == (1, data, 200)
    assert shown["metrics"] == json.loads(Path("run/metrics.json").read_text())
    assert Path(shown["report"]).read_bytes() == Path("run/report.html").read_bytes()
    assert {"nhg", "torch", "apache-beam"} <= shown["libraries"].keys()
    assert weights(shown["model"]) != weights(json.loads(models("show", 1, "--json"))["model"])
    monkeypatch.setattr("nhg_core.training.stage.available_cpus", lambda: 1)
    assert_repeats(2, "--registry=elsewhere")
    assert "were pruned" not in models("show", 2)
    monkeypatch.setattr("nhg_core.registry.pruning.needed_versions", lambda *_: {2: "it is live"})
    models("prune")
    assert "the weights of version 1, which were pruned" in models("show", 2)


def test_a_prepared_corpus_repeats_and_a_run_starts_from_a_version_that_was_turned_down():
    pairs = stories(90)
    data = write_corpus(Path("corpus"), train=pairs[:70], validation=pairs[70:80], test=pairs[80:])
    run = "run", "--data", data, "--out=run", "--registry=models", *TINY
    nhg_in_process(*run)
    assert_repeats(1)
    nhg_in_process(*run, "--set=retrain.from_version=1")
    assert json.loads(models("show", 2, "--json"))["parent"] == 1
    assert "Version 2 (turned down): pruned" in models("prune")
    assert "Nothing new" in nhg_in_process(*run, "--set=retrain.from_version=1")
    assert "Scores" in models("show", 2)
    with pytest.raises(InputError, match="was pruned"):
        models("promote", 2)
    again = nhg_in_process(*run, "--set=retrain.from_version=1", "--set=gate.max_empty=0.5")
    assert "version 3 is stored" in again


def test_a_backbone_repeats(tmp_path):
    networks = {"model.backbone": tiny_backbone(tmp_path / "backbone"), "model.entailment": None}
    changes = QUICK | networks | {"decode.precision": "float32"}
    settings = (f"--set={key}={value}" for key, value in changes.items())
    data = write_archive(Path("news.csv"))
    nhg_in_process("run", "--data", data, "--out=run", "--registry=models", *settings)
    assert_repeats(1)
