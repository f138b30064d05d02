import errno
import json
import shutil
import signal
from unittest.mock import patch

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.folders import file_system, local_copy
from nhg_core.storage.listing import published_files
from nhg_core.training import checkpoints
from nhg_core.training.checkpoint_format import Checkpoint
from nhg_core.training.checkpoints import Checkpoints, folder_for, folder_under
from nhg_core.training.recipe import differences
from tests.nhg_core.training.runs import Job, at_step, result, saved_steps, short
from tests.toy import stories, write_corpus


@pytest.fixture
def warnings():
    said = []
    with patch.object(log, "warning", lambda text, *values: said.append(text % values)):
        yield said


def save(folder, *steps):
    saved = Checkpoints(str(folder), {})
    with saved.locked():
        saved.take_over()
        for step in steps:
            assert saved.save(step, Checkpoint({"step": step, "w": torch.ones(99)}, b"curves"))


def newest_step(folder):
    actual = Checkpoints(str(folder), {}).take_over()
    return actual and actual.state["step"]


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[-6] ^= 1
    file.write_bytes(data)


def test_any_optimisers_state_comes_back_as_it_was(tmp_path):
    flat = torch.arange(6.0)
    tensors = {0: flat, 1: flat[2:].view(2, 2).T, "$tensor": torch.tensor(3).bfloat16()}
    plain = [{"betas": (0.9, 0.1 + 0.2), "fused": None, "words": ["Zürau"]}]
    saved = Checkpoints(str(tmp_path), {})
    saved.save(1, Checkpoint({"tensors": tensors, "plain": plain}, b""))
    state = saved.take_over().state
    assert state["plain"] == plain
    torch.testing.assert_close(state["tensors"], tensors, rtol=0, atol=0)


@pytest.mark.parametrize("damage", [flip_a_bit, lambda f: f.write_text(""), lambda f: f.unlink()])
@pytest.mark.parametrize(
    "name", ["tensors.safetensors", "state.json", "curves.tfevents", "manifest.json"]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, name, tmp_path, warnings):
    folder = tmp_path / "news [2026]*"
    save(folder, 1, 2, 9)
    damage(max(folder.glob("step-*")) / name)
    assert newest_step(folder) == 2
    assert "damaged checkpoint" in warnings[0]
    save(folder, 3)
    assert saved_steps(folder) == [2, 3]


def test_a_run_whose_checkpoints_are_all_damaged_starts_afresh(mle, tmp_path, warnings):
    mle.run(tmp_path / "whole")
    mle.stop(6, tmp_path / "broken")
    for file in tmp_path.glob("broken.checkpoints/*/state.json"):
        flip_a_bit(file)
    mle.run(tmp_path / "broken")
    assert "starting afresh" in warnings[-1]
    assert result(tmp_path / "broken") == result(tmp_path / "whole")


def test_a_store_that_cannot_be_read_is_not_taken_for_damage(tmp_path):
    save(tmp_path, 1)
    down = patch.object(checkpoints, "local_copy", side_effect=ConnectionError("no route"))
    with down, pytest.raises(InputError, match="no route"):
        newest_step(tmp_path)


def test_a_full_disk_costs_the_checkpoints_but_not_the_run(mle, tmp_path, warnings):
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch.object(checkpoints, "write_checkpoint", side_effect=full):
        assert mle.run(tmp_path / "model").steps == 16
    assert "could not save step 4" in warnings[0]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_changes_are_refused_by_name_and_nothing_is_lost(mle, half_trained, tmp_path):
    out = tmp_path / "model"
    mle.stop(6, out)
    files = sorted(tmp_path.rglob("*"))
    more = write_corpus(tmp_path / "more", train=stories(60), validation=stories(9))
    for job, changes, message in [
        (mle, ["mle.learning_rate=0.5"], "mle.learning_rate was 0.01 and is now 0.5"),
        (mle, ["seed=2", "decode.beam=3"], "seed was 1 and is now 2; decode.beam was 2"),
        (mle, ["model.hidden_size=8"], "model.hidden_size was 48"),
        (Job(more), [], r"the corpus \(--data\) is not the same"),
        (Job(mle.corpus, "mle", half_trained), [], r"the starting model \(--init\) is not"),
        (Job(mle.corpus, "mrt", half_trained), [], "--objective was mle and is now mrt"),
    ]:
        with pytest.raises(InputError, match=f"{message}.*delete that folder"):
            job.run(out, *changes)
    shutil.rmtree(more)
    assert sorted(tmp_path.rglob("*")) == files


def test_a_moved_corpus_and_another_stages_settings_are_no_change(mle, tmp_path):
    mle.stop(6, tmp_path / "model")
    moved = Job(str(shutil.copytree(mle.corpus, tmp_path / "moved")))
    with at_step(6, lambda: pytest.fail("it started again")):
        changes = ["mrt.samples=9", "decode.batch_size=3", "tune.size=2", "tune.selection=mbr"]
        moved.run(tmp_path / "model", *changes)


def test_a_subfolder_is_named_by_all_that_decides_the_result(mle, half_trained, tmp_path):
    def name(*changes, corpus=mle.corpus, init=half_trained):
        return folder_under("s3://news/saved/", corpus, short(*changes), "mrt", init)

    init = shutil.copytree(half_trained, tmp_path / "init")
    same = name("mle.max_steps=9", "model.hidden_size=8", "runtime.processes=4", init=str(init))
    assert same == name()
    assert same.startswith("s3://news/saved/mrt-")
    flip_a_bit(init / "weights.safetensors")
    pairs = stories(66)
    duc = write_corpus(tmp_path / "c", train=pairs[:57], validation=pairs[57:], duc2003=pairs[:2])
    others = [name("seed=2"), name("mrt.samples=9"), name(init=str(init)), name(corpus=duc)]
    assert len({same, *others}) == 5


def test_the_folder_lies_beside_the_model_and_never_in_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert folder_for("model/", None) == str(tmp_path / "model.checkpoints")
    assert folder_for(".", None) == f"{tmp_path}.checkpoints"
    with pytest.raises(InputError, match="inside the model folder"):
        folder_for("model", "./model/saved")
    with pytest.raises(InputError, match="whole bucket"):
        folder_for("s3://news/", None)


def test_a_users_files_in_the_folder_stay_and_a_file_is_no_folder(mle, tmp_path):
    (notes := tmp_path / "step-1.txt").write_text("mine")
    with pytest.raises(InputError, match="name a writable folder"):
        mle.run(tmp_path / "model", checkpoints=str(notes))
    mle.run(tmp_path / "model", checkpoints=str(tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "step-1.txt"]


def test_a_second_run_on_a_disk_is_refused_and_the_first_goes_on(mle, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_SECONDS_TO_WAIT_FOR_LOCK", 0)

    def second():
        with pytest.raises(InputError, match="another run is using"):
            mle.run(tmp_path / "model")
        assert saved_steps(tmp_path / "model.checkpoints") == [4]

    with at_step(6, second):
        assert mle.run(tmp_path / "model").steps == 16


@pytest.mark.slow
def test_a_retried_run_finds_its_checkpoint_in_a_real_bucket(mle, s3_bucket, tmp_path):
    saved = f"{s3_bucket}/saved"
    options = ["--checkpoints", saved]
    assert mle.command(tmp_path / "whole").returncode == 0
    killed = mle.command(f"{s3_bucket}/first-pod", mishap="kill:14:", options=options)
    assert killed.returncode == -signal.SIGKILL
    fs, path = file_system(saved)
    older, newer = sorted(fs.glob(f"{path}/step-*/state.json"))
    assert json.loads(fs.cat_file(older))["step"] == 8
    fs.pipe_file(newer, b"{}")
    with pytest.raises(InputError, match="seed was 1"):
        mle.run(tmp_path / "other", "seed=2", checkpoints=saved)
    retried = mle.command(f"{s3_bucket}/second-pod", options=options)
    assert "state.json fails its checksum" in retried.stderr
    assert "resuming after step 8" in retried.stderr
    with local_copy(f"{s3_bucket}/second-pod") as model:
        assert result(model) == result(tmp_path / "whole")
    assert not published_files(fs, path)

    # With no lock to be had, the later of two runs takes over and the earlier one stops.
    later = at_step(6, lambda: Checkpoints(saved, {}).take_over())
    with later, pytest.raises(InputError, match="a later run has taken over"):
        mle.run(tmp_path / "earlier", checkpoints=saved)
    assert newest_step(saved) == 4


def test_a_checkpoint_resumes_under_a_value_that_has_been_renamed():
    now = {"model.attention": "copy-aware"}
    assert not differences({"model.attention": "luong"}, now)
    assert differences({"model.attention": "bahdanau"}, now)
