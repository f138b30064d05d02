import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

from nhg_core.errors import InputError
from tests.data_prep.servers import is_loopback
from tests.nhg_core.training.runs import Job, result, saved_steps

TWO = "runtime.processes=2"
NO_DROPOUT = ["mle.dropout=0", "mrt.dropout=0"]


@pytest.fixture
def torchrun(tmp_path, monkeypatch):
    """The command, told to meet through a file: its own store would listen on every interface."""
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return [
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"),
        *("--rdzv-backend=c10d", f"--rdzv-endpoint={tmp_path / 'rendezvous'}"),
        *("--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"),
    ]


def errors(finished):
    return [line for line in finished.stderr.splitlines() if not line.startswith("nhg: ")]


def losses(folder):
    return [value for _, value in result(folder)[2]["loss"]]


@pytest.mark.slow
def test_two_processes_find_the_gradients_of_one_in_a_single_reduction(torchrun):
    command = [*torchrun, sys.executable, "-m", "tests.nhg_core.training.two_gradients"]
    root = Path(__file__).parents[4]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    assert sorted(done.stdout.splitlines()) == [f"equal in process {n} of 2" for n in (0, 1)]


@pytest.mark.slow
def test_two_processes_train_as_one_does(job, tmp_path):
    alone = job.run(tmp_path / "one", *NO_DROPOUT)
    together = job.run(tmp_path / "two", *NO_DROPOUT, TWO)
    assert (alone.processes, together.processes) == (1, 2)
    assert losses(tmp_path / "two") == pytest.approx(losses(tmp_path / "one"), abs=1e-3)
    scores = [[entry.score for entry in origin.history] for origin in (alone, together)]
    assert scores[0] == scores[1]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert "GLOO_SOCKET_IFNAME" not in os.environ


@pytest.mark.slow
def test_two_processes_on_loopback_stop_on_sigterm_and_resume_exactly(
    short_corpus, half_trained, tmp_path, monkeypatch
):
    # MRT with dropout draws both kinds of random numbers: the context's, and each process's own.
    job, changes = Job(short_corpus, "mrt", half_trained), (TWO, "mrt.dropout=0.1")
    monkeypatch.setenv("LAST_IS_BEST", "1")
    whole = job.command(tmp_path / "whole", *changes)
    assert (whole.returncode, whole.stdout, errors(whole)) == (0, f"{tmp_path / 'whole'}\n", [])
    stopped = job.command(tmp_path / "broken", *changes, mishap="stop-launcher:6:1")
    assert stopped.returncode == 130
    assert saved_steps(tmp_path / "broken.checkpoints") == [4, 6]
    addresses = [line.removeprefix("listening on ") for line in errors(stopped)]
    assert addresses
    assert all(map(is_loopback, addresses))
    # This returns only when the workers have let go of standard error, so they died too.
    killed = job.command(tmp_path / "broken", *changes, mishap="kill-launcher:10:1")
    assert killed.returncode == -signal.SIGKILL
    assert "resuming after step 8" in job.command(tmp_path / "broken", *changes).stderr
    assert result(tmp_path / "broken") == result(tmp_path / "whole")


@pytest.mark.slow
def test_a_workers_failure_is_reported_once_and_one_process_can_take_over(mle, tmp_path):
    out = tmp_path / "model"
    failed = mle.command(out, TWO, mishap="mistake:5:1")
    assert failed.returncode == 1
    assert errors(failed) == ["error: this is the cause: and this the remedy"]
    [line] = errors(mle.command(out, TWO, mishap="kill:6:1"))
    assert "run the command again to resume" in line
    assert "ZeroDivisionError: this is a bug" in mle.command(out, TWO, mishap="bug:7:1").stderr
    assert "processes was 2 and is now 1" in mle.command(out).stderr
    assert len(losses(out)) == 16


@pytest.mark.slow
def test_the_command_runs_under_a_users_torchrun(mle, torchrun, tmp_path):
    done = mle.command(tmp_path / "model", "mle.batch_size=1", launcher=torchrun)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'model'}\n"), done.stderr
    assert done.stderr.count("only 1 of 2 will train") == 1


@pytest.mark.slow
def test_processes_meet_at_the_store_of_torchruns_agent_where_it_has_one(mle, tmp_path):
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port), "WORLD_SIZE": "2"}
    shared |= {"TORCHELASTIC_RUN_ID": "test", "TORCHELASTIC_USE_AGENT_STORE": "True"}

    def work(rank):
        positions = {"RANK": rank, "LOCAL_RANK": rank, "LOCAL_WORLD_SIZE": "2"}
        return mle.command(tmp_path / "model", **shared, **positions).returncode

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(work, "01")) == [0, 0]
    assert result(tmp_path / "model")[1]["processes"] == 2


def test_fewer_gpus_than_processes_fails_at_once(mle, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(InputError, match=r"finds 1 here: lower runtime\.processes"):
        mle.run(tmp_path / "model", TWO, "runtime.device=cuda")
    assert not list(tmp_path.iterdir())


def test_a_setting_that_contradicts_torchrun_is_refused(mle, tmp_path, monkeypatch):
    started = {"TORCHELASTIC_RUN_ID": "x", "RANK": "0", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "4"}
    for name, value in started.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=r"started 4 processes, but runtime\.processes is 2"):
        mle.run(tmp_path / "model", TWO)
