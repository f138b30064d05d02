"""Running the job on the runner that the Beam options name."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from data_prep.job.faults import transient_fault_in
from data_prep.job.plan import FAILURE, JobPlan
from data_prep.job.progress import showing_progress
from nhg_core.errors import InputError
from nhg_core.logs import log

_SECONDS_TO_CANCEL = 120
_DASK_RETRIES = 3


def run_job(job: JobPlan, beam_options: Sequence[str]) -> None:
    """Run the job to its end. A user's mistake that a worker met is raised here as `InputError`."""
    with _quiet_beam(), _reporting_transient_faults():
        # Beam takes seconds to import, and logs while it does.
        import grpc

        from data_prep.job.beam_setup import make_pipeline, servers_on_loopback
        from data_prep.job.graph import build_graph

        pipeline, partitions = make_pipeline(beam_options)
        build_graph(pipeline, job, partitions)
        with showing_progress(job), servers_on_loopback(), _retrying(pipeline.runner):
            try:
                result = pipeline.run()
            except grpc.FutureTimeoutError:
                raise InputError(
                    "Beam's job server does not answer: check --job_endpoint"
                ) from None
            name = _job_name(result, pipeline.options)
            try:
                if name:
                    log.info("started %s", name)
                result.wait_until_finish()
            except BaseException:
                if name:  # the caller is about to remove the files that its workers use
                    _cancel(result, name, job)
                raise
            finally:
                if client := getattr(result, "client", None):  # Dask's runner leaves it open
                    client.close()
        if job.scratch.has(FAILURE):
            raise InputError(job.scratch.get(FAILURE).decode())


def _job_name(result: Any, options: Any) -> str:
    """How to find a job that runs elsewhere. Beam's runners share no way to ask."""
    if getattr(result, "has_job", False):
        given, job_id = options.get_all_options(), result.job_id()
        link = f"{given['region']}/{job_id}?project={given['project']}"
        return f"Dataflow job {job_id} (https://console.cloud.google.com/dataflow/jobs/{link})"
    if job_id := getattr(result, "_job_id", None):
        endpoint = options.get_all_options()["job_endpoint"]
        return f"Beam job {job_id}" + (f" ({endpoint})" if endpoint else "")
    if client := getattr(result, "client", None):
        return f"the Dask job of {client.id} ({client.dashboard_link or client.scheduler.address})"
    return ""


def _retrying(runner: object) -> AbstractContextManager[Any]:
    """Tell Dask to try a failed task again, as other remote runners do unasked."""
    if type(runner).__name__ != "DaskRunner":
        return nullcontext()
    import dask

    return dask.annotate(retries=_DASK_RETRIES)


def _cancel(result: Any, name: str, job: JobPlan) -> None:
    """Stop the job unless it has ended, and wait until the runner says that it has stopped."""
    from apache_beam.runners.runner import PipelineState

    is_stopped = False
    try:
        # Dask calls a job failed when the wait for it is interrupted, though its tasks go on.
        if hasattr(result, "client") or not PipelineState.is_terminal(result.state):
            log.info("cancelling %s", name)
            result.cancel()
            with suppress(Exception):
                job.scratch.put(FAILURE, b"cancelled")  # workers that hear late skip their work
        deadline = time.monotonic() + _SECONDS_TO_CANCEL
        with suppress(Exception):  # a job server may go with its job
            while not PipelineState.is_terminal(result.state) and time.monotonic() < deadline:
                time.sleep(1)
            is_stopped = PipelineState.is_terminal(result.state)
    except Exception as error:  # each runner has errors of its own
        log.warning("could not cancel the job: %s", " ".join(str(error).split()))
    finally:  # also on a second Ctrl-C
        if not is_stopped:
            log.warning("%s may still be running: check, and cancel it there", name)


@contextmanager
def _reporting_transient_faults() -> Iterator[None]:
    """Report in one line a fault that outlasted the runner's retries, if it has any."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if message := transient_fault_in(str(error)):
            raise InputError(message) from None
        raise


@contextmanager
def _quiet_beam() -> Iterator[None]:
    """Hide Beam's warnings about connectors that we do not use. Its errors still show."""
    handler = logging.StreamHandler()
    handler.setLevel(logging.ERROR)
    handler.addFilter(lambda record: not transient_fault_in(handler.format(record)))
    logging.getLogger().addHandler(handler)  # or else Beam installs one that prints everything
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
