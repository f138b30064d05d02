"""Kubeflow's recurring runs: creating, finding, pausing and deleting them.

Kubeflow's names are not unique and its schedules cannot be edited. So each of ours carries in its
description a short hash of every part of the request, which tells "the same" from "changed".
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from components.support.run_paths import GIVEN
from nhg_core.errors import InputError
from pipelines.cluster.client import Server, ServerError
from pipelines.cluster.cron import Cron, from_kubeflow
from pipelines.cluster.job import ClusterJob

MARK = "Made by nhg schedule create."  # opens the description of each of ours
_PAGE_SIZE = 100
_DIGITS = 6  # of each part's hash: Kubeflow keeps 255 characters of a description
_CAUSES = {"mlflow": "MLFLOW_TRACKING_URI or another of MLflow's variables"}

Outcome = Literal["created", "unchanged", "replaced"]


@dataclass(frozen=True)
class Schedule:
    """A recurring run on the server."""

    id: str
    name: str
    is_active: bool
    trigger: str  # as Kubeflow holds it
    description: str
    created: str

    @property
    def cron(self) -> Cron | None:
        """Its cron line, or None if its trigger is not one that nhg writes."""
        return from_kubeflow(self.trigger)

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


def read_schedule(reply: Any) -> Schedule:
    """The schedule that a reply of the server describes."""
    cron = reply.trigger and reply.trigger.cron_schedule
    period = reply.trigger and reply.trigger.periodic_schedule
    # `status` is what holds now. `mode` is what was asked for, and serves where that is missing.
    has_status = reply.status in ("ENABLED", "DISABLED")
    return Schedule(
        id=reply.recurring_run_id,
        name=reply.display_name or "",
        is_active=reply.status == "ENABLED" if has_status else reply.mode == "ENABLE",
        trigger=f"every {period.interval_second} s" if period else (cron and cron.cron) or "",
        description=reply.description or "",
        created=str(reply.created_at),
    )


def list_schedules(server: Server) -> list[Schedule]:
    """Every recurring run of the namespace, ours or not, from all pages."""
    schedules: dict[str, Schedule] = {}
    tokens = [""]
    while True:
        page = server.call(
            "list the schedules",
            server.client.list_recurring_runs,
            page_token=tokens[-1],
            page_size=_PAGE_SIZE,
            namespace=server.namespace,
        )
        schedules |= {
            item.recurring_run_id: read_schedule(item) for item in page.recurring_runs or ()
        }
        if not page.next_page_token:
            return list(schedules.values())
        if page.next_page_token in tokens:
            raise InputError(f"{server.host} repeats a page of schedules: check any proxy's cache")
        tokens.append(page.next_page_token)


def find_schedule(server: Server, name_or_id: str | None) -> Schedule:
    """The one schedule with this name or id or, given neither, the only one that nhg made."""
    schedules = list_schedules(server)
    if name_or_id is None:
        matches = [each for each in schedules if each.description.startswith(MARK)]
        problem = "nhg has made no schedule"
    else:
        matches = [each for each in schedules if each.id == name_or_id]
        matches = matches or [each for each in schedules if each.name == name_or_id]
        problem = f"there is no schedule {name_or_id}"
    if not matches:
        raise InputError(
            f"{problem} at {server.host}: check --namespace, "
            "or give a name or id from `nhg schedule list`"
        )
    if len(matches) > 1:
        wanted = "name or id" if name_or_id is None else "id"
        some = ", ".join(map(str, matches[:5])) + (", ..." if len(matches) > 5 else "")
        raise InputError(f"{len(matches)} schedules match: give the {wanted} of one of {some}")
    return matches[0]


def set_active(server: Server, schedule: Schedule, is_active: bool) -> None:
    """Resume or pause a schedule."""
    client = server.client
    method = client.enable_recurring_run if is_active else client.disable_recurring_run
    action = f"{'resume' if is_active else 'pause'} {schedule}"
    server.call(action, method, recurring_run_id=schedule.id)


def delete_schedule(server: Server, schedule: Schedule) -> None:
    """Delete a schedule, unless it is gone already."""
    method = server.client.delete_recurring_run
    try:
        server.call(f"delete {schedule}", method, recurring_run_id=schedule.id)
    except ServerError as error:
        if error.status != 404:  # gone already
            raise


def default_name(destination: str, kind: str = "nhg") -> str:
    """A schedule's default name, made from the URL of the registry or folder that it writes.

    One schedule feeds one of those, so a second for it is most likely meant as a change.
    """
    words = re.findall(r"\w+", destination.rpartition("://")[2])
    return "-".join([kind, *words])[:100]


def ensure_schedule(
    server: Server, job: ClusterJob, cron: Cron, name: str, experiment: str, replace: bool
) -> tuple[Schedule, Outcome]:
    """Create the schedule, unless the same one exists. With `replace`, replace one that differs."""
    job.check_version(server.version)
    description = _description(job, cron, experiment)
    schedules = list_schedules(server)
    same = [each for each in schedules if each.description == description]
    stale = [each for each in schedules if each.name == name and each not in same]
    for old in stale:
        _check_replaceable(old, description, replace)

    is_new = not same
    if is_new:
        # The new one comes first, so that a failure never leaves the archive without a schedule.
        parent = server.experiment(experiment)
        reply = server.create(
            "create the schedule",
            server.client.create_recurring_run,
            "recurring_run_id",
            experiment_id=parent.experiment_id,
            job_name=name,
            description=description,
            cron_expression=cron.for_kubeflow,
            max_concurrency=1,
            no_catchup=True,
            enabled=not stale or any(old.is_active for old in stale),
            **job.arguments(),
        )
        same = [read_schedule(reply)]
    try:
        if is_new:  # the same command may have run elsewhere since we looked
            now = list_schedules(server)
            same = [each for each in now if each.description == description] or same
        kept, *twins = sorted(same, key=lambda each: (each.created, each.id))
        for surplus in (*stale, *(twin for twin in twins if twin.name == name)):
            delete_schedule(server, surplus)
    except ServerError as error:
        raise InputError(f"{error}. {same[0]} exists: repeat this command to finish") from None
    return kept, "replaced" if stale else "created" if is_new else "unchanged"


def _description(job: ClusterJob, cron: Cron, experiment: str) -> str:
    paths = {name: url.rstrip("/") for name, url in job.paths._asdict().items()}
    sets = " ".join(paths.pop(name) for name in GIVEN)  # as one, to be short
    pipeline = job.specification.read_text(encoding="utf-8")
    mlflow = _mlflow_variables(pipeline)  # they may come from the shell, and be in no setting
    parts = {
        "cron": cron.line,
        **paths,
        **({"sets": sets} if sets.strip() else {}),
        "image": job.image,
        "gpus": str(job.gpus),
        "experiment": experiment,
        **({"account": job.service_account} if job.service_account else {}),
        **({"cache": "off"} if job.no_cache else {}),
        **job.other_parts(),
        "settings": job.settings.model_dump_json(),
        **({"mlflow": mlflow} if mlflow else {}),
        "pipeline": pipeline,
    }
    hashes = (f"{k}={hashlib.sha256(v.encode()).hexdigest()[:_DIGITS]}" for k, v in parts.items())
    return " ".join([MARK, *hashes])


def _mlflow_variables(pipeline: str) -> str:
    """MLflow's variables in a compiled pipeline, which gives each step the same."""
    executors = next(yaml.load_all(pipeline, yaml.CSafeLoader))["deploymentSpec"]["executors"]
    variables = next(iter(executors.values()))["container"].get("env", [])
    return " ".join(str(own) for own in variables if own["name"].startswith("MLFLOW_"))


def _check_replaceable(old: Schedule, description: str, replace: bool) -> None:
    if not old.description.startswith(MARK):
        raise InputError(f"the schedule {old} was not made by nhg: choose another --name")
    if not replace:
        hashed = re.compile(rf"\b\w+=\w{{{_DIGITS}}}")  # NHG 0.1 wrote more digits
        before, after = hashed.findall(old.description), hashed.findall(description)
        differing = [part for part in (*after, *before) if (part in before) != (part in after)]
        changed = dict.fromkeys(part.partition("=")[0] for part in differing)
        # The pipeline differs whenever the image or a setting does; alone, it means an upgrade.
        causes = [_CAUSES.get(part, part) for part in changed if part != "pipeline"]
        causes = causes or ["version of nhg or kfp"]
        raise InputError(
            f"the schedule {old} exists, and differs in: {', '.join(causes)}. "
            "Add --replace to change it, or give another --name to keep both"
        )
