"""Making a Beam pipeline from flags, with other defaults where Beam's would fail or be unsafe."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from data_prep.flags import check_beam_flags, runner_name
from nhg_core.cpus import available_cpus
from nhg_core.errors import InputError

_DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
_DASK_PARTITIONS = (4, 128)  # limits; the cost of Dask's shuffle grows faster than their number


def make_pipeline(flags: Sequence[str]) -> tuple[beam.Pipeline, int]:
    """A pipeline, and the number of partitions that its runner wants, if it cannot add any."""
    check_beam_flags(flags)
    flags, partitions = list(flags), 1
    given = PipelineOptions(flags).get_all_options()
    runner = runner_name(given["runner"])
    if runner == "dask":
        flags, partitions = _dask_flags(flags)
    if runner in ("direct", "fnapi"):  # Beam's default runner would download Prism
        return _local_pipeline(flags, given["direct_running_mode"], given["direct_num_workers"]), 1
    try:
        return beam.Pipeline(options=PipelineOptions(flags)), partitions
    except (ValueError, ImportError) as error:  # an unknown runner, or options that it lacks
        raise InputError(f"Beam refuses these options: {error}") from None


@contextmanager
def servers_on_loopback() -> Iterator[None]:
    """Bind to `localhost` the gRPC servers that are made in this block.

    Beam opens its control, data, state and logging ports on every interface, without
    authentication and with no option against it. Local workers reach them through `localhost`.
    """
    make_server = grpc.server

    def make_local_server(*args: Any, **kwargs: Any) -> Any:
        server = make_server(*args, **kwargs)
        add_port = server.add_insecure_port
        server.add_insecure_port = lambda address: add_port(address.replace("[::]", "localhost"))
        return server

    with patch.object(grpc, "server", make_local_server):
        yield


def _local_pipeline(flags: list[str], mode: str, workers: int) -> beam.Pipeline:
    if workers == 0:  # Beam would count the node's cores, and each worker is a whole process
        workers = available_cpus()
        flags = [*flags, f"--direct_num_workers={workers}"]
    if mode == "multi_threading" or (mode == "in_memory" and workers == 1):
        return beam.Pipeline(FnApiRunner(), PipelineOptions(flags))
    # What multi_processing does, but with a quiet worker. That mode would put back Beam's own.
    command = f"{shlex.quote(sys.executable)} -m data_prep.job.worker"
    runner = FnApiRunner(SubprocessSDKEnvironment.from_command_string(command))
    return beam.Pipeline(runner, PipelineOptions([*flags, "--direct_running_mode=in_memory"]))


def _dask_flags(flags: list[str]) -> tuple[list[str], int]:
    try:
        from apache_beam.runners.dask.dask_runner import DaskOptions
        from distributed import Client
    except ImportError:
        raise InputError("the Dask runner needs the dask extra: pip install 'nhg[dask]'") from None
    dask = PipelineOptions(flags).view_as(DaskOptions)
    flags = [*flags, f"--runner={_DASK_RUNNER}"]
    if not (dask.address or dask.scheduler_file):
        raise InputError("name the Dask scheduler: --dask_client_address=tcp://HOST:8786")
    if dask.npartitions or dask.partition_size:
        return flags, dask.npartitions or 1
    # Left alone, Beam would put the first 128 files into one partition, and so on one worker.
    try:
        timeout = dask.timeout or 30
        with Client(dask.address, scheduler_file=dask.scheduler_file, timeout=timeout) as client:
            threads = sum(client.nthreads().values())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler: {error}") from None
    partitions = min(max(2 * threads, _DASK_PARTITIONS[0]), _DASK_PARTITIONS[1])
    return [*flags, f"--dask_npartitions={partitions}"], partitions
