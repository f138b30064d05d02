"""Running a stage in several processes on this machine, under torchrun's agent."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import torch
from pydantic import TypeAdapter
from torch.distributed.elastic.multiprocessing import DefaultLogsSpecs
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.launcher.api import LaunchConfig, elastic_launch

import nhg_core
from nhg_core.cpus import thread_variables
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.runtime import RuntimeConfig
from nhg_core.storage.scratch import scratch_folder
from nhg_core.training.config import TrainingConfig
from nhg_core.training.distributed.group import LOOPBACK, LOOPBACK_ONLY
from nhg_core.training.stop_signals import StopSignals

# The files through which launcher and workers talk. A fault is a line; a crash is a traceback.
JOB, FAULT, CRASH = "job.json", "fault", "crash"

_SECONDS_TO_SAVE = 120  # after a stop signal; then the agent kills


@dataclass(frozen=True)
class WorkerArguments:
    """The arguments of `train`."""

    corpus_url: str
    out: str
    config: TrainingConfig
    objective: str
    init: str | None
    checkpoints: str
    overwrite: bool
    resume_anyway: bool


def launch(job: WorkerArguments) -> None:
    """Train in `runtime.processes` workers, and raise what the first one to fail raised."""
    with scratch_folder() as folder, StopSignals() as signals:
        (folder / JOB).write_bytes(TypeAdapter(WorkerArguments).dump_json(job))
        try:
            # Dropping the agent makes it send SIGTERM to the workers, and wait while they save.
            signals.unless_stopped(lambda: _run_agent(folder, job.config.runtime))
        except ChildFailedError as error:
            raise _failure(folder, error) from None


def _run_agent(folder: Path, runtime: RuntimeConfig) -> None:
    config = LaunchConfig(
        min_nodes=1,
        max_nodes=1,
        nproc_per_node=runtime.processes,
        run_id="nhg",
        max_restarts=0,
        logs_specs=DefaultLogsSpecs(str(folder / "logs")),
        # The agent's usual store listens on every interface. A file needs no port.
        rdzv_backend="c10d",
        rdzv_endpoint=str(folder / "rendezvous"),
        rdzv_configs={"store_type": "file"},
        local_addr=LOOPBACK,
        signals_to_handle="",  # its handlers would stay for good, and undo `nohup`
        shutdown_timeout=_SECONDS_TO_SAVE,
    )
    paths = [str(Path(nhg_core.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    environment = LOOPBACK_ONLY | {
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        **thread_variables(runtime.threads or max(1, torch.get_num_threads() // runtime.processes)),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),  # this very copy of the library
    }
    arguments = map(str, (folder, os.getpid(), log.getEffectiveLevel()))
    with patch.dict(os.environ, environment), _quiet_agent():
        elastic_launch(config, sys.executable)("-P", "-m", "nhg_core.training.worker", *arguments)


def _failure(folder: Path, error: ChildFailedError) -> Exception:
    if (folder / CRASH).exists():
        return RuntimeError(f"a training process failed:\n{(folder / CRASH).read_text('utf-8')}")
    if (folder / FAULT).exists():
        return InputError((folder / FAULT).read_text("utf-8"))
    rank, failure = error.get_first_failure()
    end = failure.signal_name() if failure.exitcode < 0 else f"status {failure.exitcode}"
    return InputError(f"training process {rank} ended with {end}: run the command again to resume")


@contextmanager
def _quiet_agent() -> Iterator[None]:
    """Silence torchrun's agent, whose reports would bury a worker's one line."""
    loggers = [logging.getLogger(f"torch.distributed.{name}") for name in ("elastic", "launcher")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
