"""Logging a run to the MLflow server in `MLFLOW_TRACKING_URI`. Without one, nothing here acts.

A run's processes share no state, so each finds the MLflow run by its tags. Each sends only what
the server lacks, so any call can be repeated, and the last one makes up for all that failed.
"""

import json
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nhg_core.console import mask_credentials, safe_message
from nhg_core.logs import log
from nhg_core.provenance import current_run, current_user
from nhg_core.tracking.curves import CurvePoint, CurveReader
from nhg_core.tracking.deadline import call_within

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

URI_VARIABLE, EXPERIMENT_VARIABLE = "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"

_KEY_TAG, _RUN_TAG, _FAILURE_TAG = "nhg.key", "nhg.run_id", "nhg.failure"
_SECONDS_BETWEEN_UPDATES, _SECONDS_TO_FLUSH = 30, 3
_SECONDS_TO_ANSWER, _SECONDS_FOR_WORK = 5, 120
_LONGEST_CAUSE = 300  # characters of a server's answer
# MLflow's own defaults would try a dead server for minutes.
_CLIENT_DEFAULTS = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "30", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
_CLIENT_RULES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it may hold a password
}


class TrackedRun(NamedTuple):
    """What MLflow is told of a run at its start."""

    key: str  # the same for a run and the one that resumes it
    params: Mapping[str, Any]
    tags: Mapping[str, Any]


class TrackedResults(NamedTuple):
    """What MLflow is told of a run at its end."""

    curves: Path  # a folder of TensorBoard logs
    scores: Mapping[str, float]
    tags: Mapping[str, Any]
    texts: Mapping[str, str]  # artifacts, by their file names


def is_tracking() -> bool:
    """Whether the user has named a server."""
    return bool(os.environ.get(URI_VARIABLE))


def start_tracking(run: TrackedRun) -> None:
    """Create the MLflow run, or go on in the unfinished one that has the same key."""

    def start(client: "MlflowClient") -> None:
        opened = _open(client, run)
        log.info("MLflow: logging to the run %s (%s)", opened.info.run_name, opened.info.run_id)

    _attempt(start, _SECONDS_TO_ANSWER, "the run goes on, and is logged at its end")


def finish_tracking(run: TrackedRun, results: TrackedResults) -> None:
    """Log all of a finished run, including the curves of steps that came from the cache."""

    def finish(client: "MlflowClient") -> None:
        opened = _open(client, run)
        run_id, now = opened.info.run_id, int(1000 * time.time())
        scores = [CurvePoint(name, value, now, 0) for name, value in results.scores.items()]
        _PointSender(client, opened).send([*CurveReader(results.curves).new_points(), *scores])
        _set_tags(client, run_id, results.tags)
        try:
            for name, text in results.texts.items():
                client.log_text(run_id, text, name)
        finally:  # artifacts may go to a store of their own, which is out of our reach
            client.set_terminated(run_id)

    _attempt(finish, 2 * _SECONDS_TO_ANSWER, "the results there are incomplete")


def fail_tracking(run_id: str, cause: str, is_stopped: bool = False) -> None:
    """Mark the MLflow run of our run `run_id` as failed or killed, unless it has ended."""

    def fail(client: "MlflowClient") -> None:
        if (run := _find(client, _RUN_TAG, run_id)) and run.info.status == "RUNNING":
            _set_tags(client, run.info.run_id, {_FAILURE_TAG: cause})
            client.set_terminated(run.info.run_id, "KILLED" if is_stopped else "FAILED")

    _attempt(fail, _SECONDS_TO_ANSWER, "the failure is not recorded there")


@contextmanager
def following_curves(folder: Path) -> Iterator[None]:
    """Send the points that training writes to `folder` as they come, from another thread."""
    if not (run_id := current_run()) or not _import_client():
        yield
        return
    stopped, is_failing = threading.Event(), threading.Event()
    arguments = folder, run_id, stopped, is_failing
    (thread := threading.Thread(target=_follow, args=arguments, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(0 if is_failing.is_set() else _SECONDS_TO_FLUSH)


def _follow(
    folder: Path, run_id: str, stopped: threading.Event, is_failing: threading.Event
) -> None:
    sender = None
    while True:
        is_last = stopped.is_set()
        try:
            if not sender and (run := _find(client := _client(), _RUN_TAG, run_id)):
                reader, sender = CurveReader(folder), _PointSender(client, run)
            if sender:
                sender.send(reader.new_points())
            is_failing.clear()
        except Exception as error:
            sender = None  # the next one asks what has arrived
            if not (is_failing.is_set() or stopped.is_set()):
                _warn(_first_cause(error), "training goes on, and its curves are sent later")
            is_failing.set()
        if is_last:
            return
        stopped.wait(_SECONDS_BETWEEN_UPDATES)


class _PointSender:
    """Sends a run the points that it lacks. MLflow itself would keep a repeated step twice."""

    def __init__(self, client: "MlflowClient", run: "Run") -> None:
        self._client, self._run_id = client, run.info.run_id
        self._unread = set(run.data.metrics)  # names that have points on the server
        self._steps = defaultdict[str, set[int]](set)

    def send(self, points: Iterable[CurvePoint]) -> None:
        from mlflow.entities import Metric

        metrics = []
        for point in points:
            steps = self._steps[name := re.sub(r"[^\w./ -]", "_", point.name)]
            if name in self._unread:
                steps.update(
                    old.step for old in self._client.get_metric_history(self._run_id, name)
                )
                self._unread.remove(name)
            if point.step not in steps:
                steps.add(point.step)
                metrics.append(Metric(name, point.value, point.milliseconds, point.step))
        self._client.log_batch(self._run_id, metrics, synchronous=True)


def _open(client: "MlflowClient", run: TrackedRun) -> "Run":
    from mlflow.entities import Param

    run_id = current_run()
    opened = _find(client, _RUN_TAG, run_id) if run_id else None
    opened = opened or _find(client, _KEY_TAG, run.key, "attributes.status != 'FINISHED'")
    if opened:
        client.update_run(opened.info.run_id, status="RUNNING")
        if _FAILURE_TAG in opened.data.tags:
            client.delete_tag(opened.info.run_id, _FAILURE_TAG)
    else:
        experiment = _experiment(client) or client.create_experiment(_experiment_name())
        tags = {_KEY_TAG: run.key, "mlflow.user": current_user()}
        opened = client.create_run(experiment, tags=tags, run_name=run_id)
    _set_tags(client, opened.info.run_id, {_RUN_TAG: run_id, **run.tags})
    # A param cannot be changed, and a resumed run may have, say, another device.
    new = [
        Param(key, _text(own)) for key, own in run.params.items() if key not in opened.data.params
    ]
    client.log_batch(opened.info.run_id, params=new, synchronous=True)
    return opened


def _find(client: "MlflowClient", tag: str, value: str, *conditions: str) -> "Run | None":
    """The newest run of the experiment that has this tag."""
    if not (experiment := _experiment(client)):
        return None
    query = " and ".join([f"tags.`{tag}` = '{value}'", *conditions])
    return next(iter(client.search_runs([experiment], query, max_results=1)), None)


def _experiment(client: "MlflowClient") -> str | None:
    experiment = client.get_experiment_by_name(_experiment_name())
    return experiment.experiment_id if experiment else None


def _experiment_name() -> str:
    return os.environ.get(EXPERIMENT_VARIABLE) or "nhg"


def _set_tags(client: "MlflowClient", run_id: str, values: Mapping[str, Any]) -> None:
    from mlflow.entities import RunTag

    tags = [RunTag(key, _text(value)) for key, value in values.items() if value is not None]
    client.log_batch(run_id, tags=tags, synchronous=True)


def _text(value: Any) -> str:
    return safe_message(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _attempt(work: Callable[["MlflowClient"], None], patience: float, consequence: str) -> None:
    """Do some work on a server that answers within `patience` seconds. A failure only warns."""
    if not _import_client():
        return
    if os.environ[URI_VARIABLE].startswith("sqlite:"):
        patience = _SECONDS_FOR_WORK  # the client makes the tables, and must not stop half-way
    try:
        fault = call_within(patience, partial(_fault_of, _experiment))
        fault = fault or call_within(_SECONDS_FOR_WORK, partial(_fault_of, work))
    except TimeoutError as error:
        fault = str(error)
    if fault:
        _warn(fault, consequence)


def _fault_of(work: Callable[["MlflowClient"], object]) -> str:
    """Why the work failed twice, or an empty string if it was done."""
    for pause in (0, 0.5):
        time.sleep(pause)
        try:
            work(_client())
            return ""
        except Exception as error:
            fault = _first_cause(error)
    return fault


def _import_client() -> bool:
    """Whether tracking is on and MLflow loads. Not in a thread, where imports can deadlock."""
    if not is_tracking():
        return False
    own = {name: value for name, value in os.environ.items() if name.startswith("MLFLOW_")}
    mask_credentials(own)
    os.environ.update(_CLIENT_DEFAULTS | own | _CLIENT_RULES)
    try:
        import mlflow  # noqa: F401
    except Exception as error:  # it reads its variables as it loads
        _warn(str(error), "nothing is logged")
        return False
    return True


def _client() -> "MlflowClient":
    from mlflow import MlflowClient

    return MlflowClient(os.environ[URI_VARIABLE])


def _first_cause(error: BaseException) -> str:
    """The innermost error's words. MLflow wraps a refused connection four times."""
    inner = error.__cause__ or error.__context__
    return _first_cause(inner) if inner else str(error) or type(error).__name__


def _warn(fault: str, consequence: str) -> None:
    words = " ".join(safe_message(fault).split())[:_LONGEST_CAUSE]
    server = safe_message(os.environ[URI_VARIABLE])
    log.warning("cannot log to MLflow at %s (%s), so %s", server, words, consequence)
