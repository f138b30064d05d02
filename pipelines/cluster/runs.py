"""Starts a run on a cluster, and follows it to its end."""

from collections.abc import Mapping
from datetime import timedelta
from time import monotonic, sleep
from typing import Any, NamedTuple

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cluster.client import STANDALONE_NAMESPACE, Server, ServerError
from pipelines.cluster.job import ClusterJob
from pipelines.cluster.progress import PodTask, StepStatus, logs_command, read_steps

_FINAL_STATES = ("SUCCEEDED", "FAILED", "CANCELED", "SKIPPED")
_LONGEST_PAUSE_SECONDS = 15
_LONGEST_OUTAGE_SECONDS = 600


class Ending(NamedTuple):
    """How a run ended."""

    state: str
    failures: list[str]  # for each failed step, its name and the command that shows its log


def start_run(server: Server, job: ClusterJob, name: str, experiment: str) -> str:
    """Start one run of the job, and return the run's id."""
    job.check_version(server.version)
    experiment_id = server.experiment(experiment).experiment_id
    try:
        run = server.create(
            "start the run",
            server.client.run_pipeline,
            "run_id",
            experiment_id=experiment_id,
            job_name=name,
            **job.arguments(),
        )
    except ServerError as error:
        if error.status not in (None, 502, 504):
            raise
        # Only the reply may have been lost, so sending it again could train twice.
        raise InputError(f"{error}. It may have started: look for the run {name} first") from None
    return str(run.run_id)


def run_page(server: Server, run_id: str) -> str:
    """The URL of the run's page in Kubeflow's UI."""
    return f"{server.host}/#/runs/details/{run_id}"


def follow_run(server: Server, run_id: str, tasks: Mapping[str, PodTask]) -> Ending:
    """Log each change of the run and of its `tasks`, until the run ends."""
    start = last_reply = monotonic()
    shown: dict[str, str] = {}
    pause, is_down = 1.0, False
    while True:
        try:
            run = server.call("follow the run", server.client.get_run, run_id=run_id)
        except ServerError as error:
            if error.status == 404:
                raise
            may_pass = error.may_pass or (error.status == 401 and server.has_token_file)
            if not may_pass or monotonic() - last_reply > _LONGEST_OUTAGE_SECONDS:
                raise InputError(f"{error}. The run goes on: {run_page(server, run_id)}") from None
            if not is_down:
                log.warning("%s. Trying again for %d minutes", error, _LONGEST_OUTAGE_SECONDS // 60)
            is_down = True
        else:
            if is_down:
                log.info("the server answers again")
            last_reply, is_down = monotonic(), False
            steps = read_steps(run, tasks, server.version)
            for key, line in _progress(run, steps).items():
                if shown.get(key) != line:
                    elapsed = timedelta(seconds=round(last_reply - start))
                    log.info("%s  %s", elapsed, server.quote(line))
                    shown[key] = line
            if run.state in _FINAL_STATES:
                return Ending(str(run.state), _failures(server, run_id, steps))
        sleep(pause)
        pause = min(1.25 * pause, _LONGEST_PAUSE_SECONDS)


def _progress(run: Any, steps: list[StepStatus]) -> dict[str, str]:
    """A line for each step and for the run, under keys that stay the same from poll to poll."""
    is_known = run.state not in (None, "RUNTIME_STATE_UNSPECIFIED")
    state = run.state.lower() if is_known else "pending"
    whole = {"": _line(StepStatus("run", state, (run.error and run.error.message) or ""))}
    lines = {step.name: _line(step) for step in steps}
    return lines | whole if run.state in _FINAL_STATES else whole | lines


def _line(step: StepStatus) -> str:
    return f"{step.name}: {step.state}" + (f" ({step.cause})" if step.cause else "")


def _failures(server: Server, run_id: str, steps: list[StepStatus]) -> list[str]:
    namespace = server.namespace or STANDALONE_NAMESPACE
    failed = [step for step in steps if step.has_failed] or [StepStatus("the run", "failed")]
    return [
        server.quote(f"the log of {step.name}: {logs_command(step.pod, run_id, namespace)}")
        for step in failed
    ]
