"""Telling the webhook and MLflow how a local run ended.

A cluster has an exit handler for this. Here the command does it, which also sees a run fail before
its first step, or get stopped.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from unittest.mock import patch

from nhg_core.provenance import RUN_VARIABLE, USER_VARIABLE, current_user, new_run_id
from nhg_core.tracking.mlflow_run import fail_tracking
from nhg_core.tracking.webhook import RunOutcome, cause_of, post_outcome


@contextmanager
def named_run() -> Iterator[str]:
    """Give a run an id, and its steps that and the user's name. MLflow learns of a failure."""
    run_id = new_run_id()
    with patch.dict(os.environ, {RUN_VARIABLE: run_id, USER_VARIABLE: current_user()}):
        try:
            yield run_id
        except BaseException as error:
            fail_tracking(run_id, cause_of(error), is_stopped=not isinstance(error, Exception))
            raise


@contextmanager
def reported_run(**addresses: str | None) -> Iterator[Callable[[RunOutcome], None]]:
    """Post exactly one message: the outcome that the yielded function gets, or else the failure.

    `addresses` are the run's `data`, `registry` and `out`.
    """
    posted: list[RunOutcome] = []

    def post(outcome: RunOutcome) -> None:
        posted.append(outcome)
        post_outcome(outcome.model_copy(update={"run_id": run_id, **addresses}))

    with named_run() as run_id:
        try:
            yield post
        except BaseException as error:
            if not posted:
                post(RunOutcome(outcome="failed", reason=cause_of(error)))
            raise
