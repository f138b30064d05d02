"""Creates a schedule once, however often it is asked for.

Kubeflow's names are not unique and its schedules cannot be edited. So each of ours carries in its
description a short hash of every part of the request, which tells "the same" from "changed".
"""

import hashlib
import re
from typing import Literal

from components.places import GIVEN
from nhg_core.errors import InputError
from pipelines.cluster.cron import Cron
from pipelines.cluster.job import ClusterJob
from pipelines.cluster.schedules import (
    MARK,
    Schedule,
    delete_schedule,
    list_schedules,
    read_schedule,
)
from pipelines.cluster.server import Server, ServerError

Outcome = Literal["created", "unchanged", "replaced"]


def default_name(registry: str) -> str:
    """One schedule feeds one registry, so a second for it is most likely meant as a change."""
    words = re.findall(r"\w+", registry.rpartition("://")[2])
    return "-".join(["nhg", *words])[:100]


def ensure_schedule(
    server: Server, job: ClusterJob, cron: Cron, name: str, experiment: str, replace: bool
) -> tuple[Schedule, Outcome]:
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
            same = [e for e in list_schedules(server) if e.description == description] or same
        kept, *twins = sorted(same, key=lambda each: (each.created, each.id))
        for surplus in (*stale, *(twin for twin in twins if twin.name == name)):
            delete_schedule(server, surplus)
    except ServerError as error:
        raise InputError(f"{error}. {same[0]} exists: repeat this command to finish") from None
    return kept, "replaced" if stale else "created" if is_new else "unchanged"


def _description(job: ClusterJob, cron: Cron, experiment: str) -> str:
    places = {name: url.rstrip("/") for name, url in job.places._asdict().items()}
    sets = " ".join(places.pop(name) for name in GIVEN)  # as one: 255 characters is the limit
    parts = {
        "cron": cron.line,
        **places,
        **({"sets": sets} if sets.strip() else {}),
        "image": job.image,
        "gpus": str(job.gpus),
        "experiment": experiment,
        **({"account": job.service_account} if job.service_account else {}),
        **({"cache": "off"} if job.no_cache else {}),
        "settings": job.settings.model_dump_json(),
        "pipeline": job.specification.read_text(encoding="utf-8"),
    }
    hashes = (f"{k}={hashlib.sha256(v.encode()).hexdigest()[:8]}" for k, v in parts.items())
    return " ".join([MARK, *hashes])


def _check_replaceable(old: Schedule, description: str, replace: bool) -> None:
    if not old.description.startswith(MARK):
        raise InputError(f"the schedule {old} was not made by nhg: choose another --name")
    if not replace:
        before, after = old.description.split(), description.split()
        differing = [part for part in (*after, *before) if (part in before) != (part in after)]
        changed = dict.fromkeys(part.partition("=")[0] for part in differing)
        # The pipeline differs whenever the image or a setting does; alone, it means an upgrade.
        causes = [part for part in changed if part != "pipeline"] or ["version of nhg or kfp"]
        raise InputError(
            f"the schedule {old} exists, and differs in: {', '.join(causes)}. "
            "Add --replace to change it, or give another --name to keep both"
        )
