"""The cache, with a stand-in for each step's process."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest
from kfp import dsl
from typer.testing import CliRunner

from nhg_core.errors import InputError
from pipelines.cli.main import app
from pipelines.kfp_internals import LocalTask
from pipelines.local.cache import StepCache


class Steps:
    """A chain of two steps. Each writes its input in small letters, and is noted in `ran`."""

    def __init__(self, folder):
        self.folder, self.ran, self.fails, self.meanwhile = folder, [], False, None

    def run(self, text):
        cache, given = StepCache(self.folder), text
        with cache.in_use():
            for name in ("make", "use"):
                task = LocalTask(name, "nhg", [], {"given": given})
                if not (outputs := cache.reuse_or_run(task, partial(self._step, name, text))):
                    return None
                given = outputs["made"]
            return given

    def _step(self, name, text, root):
        self.ran.append(name)
        (folder := root / "made").mkdir(parents=True)
        (folder / "text").write_text(text.lower())
        if meanwhile := self.meanwhile:
            self.meanwhile = None
            meanwhile()
        return None if self.fails else {"made": dsl.Model("made", str(folder), {"steps": 3})}

    def of(self, text):
        self.ran.clear()
        self.run(text)
        return self.ran


@pytest.fixture
def steps(tmp_path):
    return Steps(tmp_path / "steps")


def test_a_step_reruns_only_if_the_content_of_its_inputs_changed(steps):
    first = steps.run("a")
    again = steps.run("a")
    assert steps.ran == ["make", "use"]
    assert (type(again), again.uri, again.metadata) == (dsl.Model, first.uri, {"steps": 3})
    assert steps.of("A") == ["make"]
    assert steps.of("b") == ["make", "use"]


@pytest.mark.parametrize(
    "harm",
    [
        lambda entry: shutil.rmtree(entry / "made"),
        lambda entry: (entry / "made" / "text").write_text("b"),
        lambda entry: (entry / "outputs.json").write_text('{"made": {'),
        lambda entry: (entry / "outputs.json").write_text(json.dumps({"made": {}})),
        lambda entry: (entry / "outputs.json").unlink(),
    ],
)
def test_a_deleted_or_half_written_result_is_made_again(steps, harm):
    steps.run("a")
    harm(*steps.folder.glob("finished/make-*"))
    assert steps.of("a") == ["make"]
    assert steps.of("a") == []


def test_a_failed_step_is_not_kept(steps):
    steps.fails = True
    steps.run("a")
    assert list(steps.folder.glob("finished/*")) == []


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_killed_run_left_is_cleared_before_the_next_one_works(steps, fails):
    steps.run("a")
    kept = steps.folder / "checkpoints" / "mle-1" / "step-1"
    left = [steps.folder / "scratch" / "tmp1", steps.folder / "finished" / "train-1" / "model"]
    for folder in (kept, *left):
        folder.mkdir(parents=True)
    with suppress(KeyboardInterrupt), StepCache(steps.folder).in_use():
        assert not any(folder.exists() for folder in left)
        left[0].mkdir()
        steps.run("b")
        assert left[0].exists()  # it may be a running job's
        if fails:
            raise KeyboardInterrupt
    assert not left[0].exists()
    assert kept.exists()
    assert steps.of("a") == []


def test_a_second_run_waits_for_a_step_in_progress_and_reuses_it(steps):
    with ThreadPoolExecutor(1) as pool:
        second = []
        steps.meanwhile = lambda: (second.append(pool.submit(steps.run, "a")), time.sleep(0.3))
        assert steps.run("a").uri == second[0].result().uri
    assert steps.ran == ["make", "use"]


def test_the_oldest_results_go_when_the_cache_is_full_and_nobody_uses_it(steps, monkeypatch):
    monkeypatch.setenv("NHG_CACHE_GB", "0.00005")  # two runs' worth
    a, b, c, d = (letter * 10_000 for letter in "abcd")
    for text in (a, b, a, c):
        steps.run(text)
    assert steps.of(a) == steps.of(c) == []
    assert steps.of(b) != []

    monkeypatch.setenv("NHG_CACHE_GB", "0")
    with StepCache(steps.folder).in_use():
        steps.run(d)
        assert steps.of(b) == []
    steps.run(a)
    assert steps.of(a) == []
    assert len(list(steps.folder.glob("finished/*"))) == 2


def test_a_bad_limit_or_folder_is_named(steps, monkeypatch):
    steps.folder.touch()
    with pytest.raises(InputError, match="NHG_CACHE_DIR"):
        steps.run("a")
    monkeypatch.setenv("NHG_CACHE_GB", "lots")
    with pytest.raises(InputError, match="NHG_CACHE_GB"):
        steps.run("a")


@pytest.fixture
def prune(tmp_path, monkeypatch):
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path))

    def run(*options):
        result = CliRunner().invoke(app, ["cache", "prune", *options], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def stopped_after_one_step(steps, text):
    """Run `text` until its second step, which leaves a checkpoint and is interrupted."""

    def interrupt():
        (steps.folder / "checkpoints/mle-1").mkdir()
        raise KeyboardInterrupt

    steps.meanwhile = lambda: setattr(steps, "meanwhile", interrupt)
    with pytest.raises(KeyboardInterrupt):
        steps.run(text)


def test_pruning_removes_finished_steps_and_nothing_of_the_users(steps, prune, tmp_path):
    assert "nothing to remove" in prune()
    steps.run("a")
    mine = [tmp_path / name / "file" for name in ("registry", "bench/model")]
    for file in [*mine, tmp_path / ".download-0123abcd/file"]:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
    assert "Would remove the steps of finished runs: 2 folders" in prune("--dry-run")
    assert "Kept the steps of finished runs: 2 folders" in prune("--older-than", "1")
    assert steps.of("a") == []
    assert "Removed broken downloads: 1 folder" in prune()
    assert steps.of("a") == ["make", "use"]
    assert [file.exists() for file in mine] == [True, True]
    prune("--benchmarks")
    assert [file.exists() for file in mine] == [True, False]


def test_pruning_keeps_what_a_stopped_run_resumes_from_until_it_finishes(steps, prune):
    stopped_after_one_step(steps, "a")
    steps.run("b")
    assert "unfinished runs: 2 folders" in prune()
    assert (steps.folder / "checkpoints/mle-1").exists()
    assert steps.of("a") == ["use"]
    assert "Removed the steps of finished runs: 2 folders" in prune()


def test_pruning_removes_a_stopped_runs_work_when_asked(steps, prune):
    stopped_after_one_step(steps, "a")
    prune("--unfinished")
    assert not (steps.folder / "checkpoints/mle-1").exists()
    assert steps.of("a") == ["make", "use"]


def test_pruning_leaves_the_cache_to_a_running_run(steps, prune):
    steps.run("a")
    said = []
    steps.meanwhile = lambda: said.append(prune("--unfinished"))
    assert steps.of("A") == ["make"]
    assert "a run is using the cache" in said[0]
